"""The built-in mind's face to the engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from gieok.memory.language.cues import role_play_start
from gieok.memory.language.encoder import Embedder
from gieok.memory.minds.builtin import proposing
from gieok.memory.minds.builtin.claims import Claim, claim_of
from gieok.memory.minds.builtin.judging import relations
from gieok.memory.minds.builtin.lexicon import WORDS, attributes
from gieok.memory.minds.builtin.summary import summarise
from gieok.memory.proposals import Comparison, Habit, Known, Proposal, Verdict
from gieok.memory.records import Episode, Kept, Kind


class BuiltinMind:
    """Its weights were fitted to the default encoder, and hold for no other."""

    def __init__(self, encoder: Embedder) -> None:
        self._encoder = encoder

    def propose(self, episode: Episode, earlier: Sequence[Episode], known: Known | None = None) -> list[Proposal]:
        if episode.role != "user":
            return []
        proposals = proposing.propose(self._encoder, episode.text)
        said = [turn.text for turn in earlier if turn.role == "user"]
        return [found for found in proposals if found.pinned or not _is_made_up(found, episode.text, said)]

    def describe(self, text: str, kind: Kind) -> Proposal:
        return proposing.describe(self._encoder, text, kind)

    def judge(self, comparisons: Sequence[Comparison]) -> list[Verdict]:
        # Clauses of one message were weighed against each other when they were proposed.
        stored = [[near.kept for near in each.neighbours if not near.same_message] for each in comparisons]
        claim = cache(self._claim)
        verdicts = []
        for number, comparison in enumerate(comparisons):
            found = relations(claim_of(comparison.proposal), {kept.id: claim(kept) for kept in stored[number]})
            verdicts += [Verdict(number, memory, relation) for memory, relation in found.items()]
        return verdicts

    def summarise(self, summary: str, episodes: Sequence[Episode]) -> str:
        return summarise(summary, episodes)

    def find_habits(self, feedback: Sequence[Episode], rules: Sequence[Kept]) -> list[Habit]:
        """None: wording a rule that nobody said takes a chat model."""
        return []

    def _claim(self, kept: Kept) -> Claim:
        """An imported memory has no attribute, and one from a chat model may have its own name for it."""
        if kept.attribute in attributes() or kept.kind not in ("fact", "rule"):
            return claim_of(kept)
        described = self.describe(kept.text, kept.kind)
        subject = described.subject if kept.subject == "user" else kept.subject
        return claim_of(replace(kept, attribute=described.attribute, subject=subject))


def _is_made_up(proposal: Proposal, message: str, said_before: Sequence[str]) -> bool:
    """Said in a role, or of a character whom the last message brought in."""
    if role_play_start([*said_before, message]) not in (None, len(said_before)):
        return True
    of_a_character = any(WORDS.found("character", text) for text in said_before[-2:])
    return of_a_character and proposal.kind == "fact" and not WORDS.found("first_person", proposal.text)
