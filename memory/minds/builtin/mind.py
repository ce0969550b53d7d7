"""The built-in mind's face to the engine."""

from collections.abc import Sequence
from dataclasses import replace

from gieok.memory.language.encoder import Embedder
from gieok.memory.minds.builtin import proposing
from gieok.memory.minds.builtin.claims import Claim, claim_of
from gieok.memory.minds.builtin.judging import relation
from gieok.memory.minds.builtin.lexicon import WORDS, attributes
from gieok.memory.minds.builtin.summary import summarise
from gieok.memory.minds.protocol import Comparison, Habit, Proposal, Verdict
from gieok.memory.records import Episode, Kept, Kind


class BuiltinMind:
    """Its weights were fitted to the default encoder, and hold for no other."""

    def __init__(self, encoder: Embedder) -> None:
        self._encoder = encoder

    def propose(self, episode: Episode, earlier: Sequence[Episode]) -> list[Proposal]:
        if episode.role != "user":
            return []
        proposals = proposing.propose(self._encoder, episode.text)
        in_a_role = any(turn.role == "user" and WORDS.found("role_play", turn.text) for turn in earlier)
        return [proposal for proposal in proposals if proposal.pinned or not in_a_role]

    def describe(self, text: str, kind: Kind) -> Proposal:
        """Fill in the subject, attribute and the rest for a text that the user stores as it is."""
        return proposing.describe(self._encoder, text, kind)

    def judge(self, comparisons: Sequence[Comparison]) -> list[Verdict]:
        neighbours = {near.kept.id: near.kept for comparison in comparisons for near in comparison.neighbours}
        old = {memory: self._claim(kept) for memory, kept in neighbours.items()}
        new = [claim_of(comparison.proposal) for comparison in comparisons]
        return [
            Verdict(number, near.kept.id, found)
            for number, comparison in enumerate(comparisons)
            for near in comparison.neighbours
            if (found := relation(new[number], old[near.kept.id]))
        ]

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
