"""Asking the mind what a message asserts, and holding its proposals to the engine's own rules."""

from dataclasses import replace

from gieok.memory.engine import Owner
from gieok.memory.language.cues import asks_to_remember, is_sensitive
from gieok.memory.language.pasted import own_words
from gieok.memory.language.periods import resolve_dates
from gieok.memory.language.sentences import sentences
from gieok.memory.minds.protocol import Proposal
from gieok.memory.records import Episode
from gieok.memory.store import episodes

_EARLIER_TURNS = 2


def extract(owner: Owner, episode: Episode) -> list[Proposal]:
    with owner.read() as tx:
        earlier = [turn for turn in episodes.before(tx, episode, _EARLIER_TURNS) if not turn.local_only]
    own = own_words(episode.text)
    asked = _asked_to_remember(episode.text, own)
    said_at = owner.local(episode.said_at)
    kept: dict[str, Proposal] = {}
    for proposal in owner.mind.propose(episode, earlier):
        if _is_admissible(proposal, episode.text, own):
            pinned = proposal.pinned or any(start < proposal.end and proposal.start < end for start, end in asked)
            dated = proposal.text if proposal.kind == "rule" else resolve_dates(proposal.text, said_at)
            checked = replace(proposal, text=dated, pinned=pinned, passing=proposal.passing and not pinned)
            kept.setdefault(dated.casefold(), scrubbed(owner, checked))
    return list(kept.values())


def scrubbed(owner: Owner, proposal: Proposal) -> Proposal:
    """A model's words pass the same door as the user's."""

    def clean(text: str) -> str:
        return owner.engine.scrub(text).text

    return replace(
        proposal,
        text=clean(proposal.text),
        subject=clean(proposal.subject),
        attribute=proposal.attribute and clean(proposal.attribute)[:100],
        scope=proposal.scope and clean(proposal.scope),
        topics=tuple(map(clean, proposal.topics)),
    )


def _is_admissible(proposal: Proposal, text: str, own: list[tuple[int, int]]) -> bool:
    if not any(start <= proposal.start < proposal.end <= end for start, end in own):
        return False
    return proposal.origin == "stated" or not is_sensitive(f"{proposal.text}\n{text[proposal.start : proposal.end]}")


def _asked_to_remember(text: str, own: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each sentence that asks, with those on either side: "I'm vegan. Remember that." """
    spans = [(offset + start, offset + end) for offset, stop in own for start, end in sentences(text[offset:stop])]
    return [
        (spans[max(index - 1, 0)][0], spans[min(index + 1, len(spans) - 1)][1])
        for index, (start, end) in enumerate(spans)
        if asks_to_remember(text[start:end])
    ]
