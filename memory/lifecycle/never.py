"""The topics and words of which the owner wants no fact learned."""

from collections.abc import Sequence
from dataclasses import replace

from gieok.memory.language.cues import matter_called, private_matters
from gieok.memory.language.terms import terms
from gieok.memory.proposals import Proposal


def permitted(nevers: Sequence[str], proposal: Proposal, quote: str) -> Proposal | None:
    """A rule about such a topic is still followed, and a retraction still ends what it takes back."""
    labels = [proposal.subject, proposal.attribute or "", proposal.matter or "", *proposal.topics]
    if proposal.kind == "rule" or not is_never(nevers, "\n".join([proposal.text, quote, *labels])):
        return proposal
    return replace(proposal, never_kept=True) if proposal.retraction else None


def is_never(nevers: Sequence[str], text: str) -> bool:
    if not nevers:
        return False
    said, matters = set(terms(text)), {*private_matters(text), *text.split("\n")}
    return any(
        matter_called(word) in matters or (said.issuperset(its) if (its := terms(word)) else word in text)
        for word in nevers
    )
