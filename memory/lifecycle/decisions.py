"""What to do about one proposal, given a mind's verdicts. Whatever the mind says, these rules hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from gieok.memory.proposals import Proposal, Relation
from gieok.memory.records import Kept

Action = Literal["added", "confirmed", "updated", "retracted", "conflicted", "outdated", "ignored"]


@dataclass(frozen=True)
class Decision:
    action: Action
    confirms: Kept | None = None
    replaces: tuple[Kept, ...] = ()
    conflicts: tuple[Kept, ...] = ()
    outdated_by: Kept | None = None

    @property
    def adds(self) -> bool:
        return self.action in ("added", "updated", "conflicted", "outdated")


def decide(proposal: Proposal, said_at: datetime, verdicts: Sequence[tuple[Kept, Relation]]) -> Decision:
    # What was wished later, for the moment only, takes nothing from a lasting memory.
    verdicts = [pair for pair in verdicts if proposal.passing or not pair[0].passing or pair[0].confirmed_at <= said_at]
    bearing = [(old, relation) for old, verdict in verdicts if (relation := _allowed(proposal, old, verdict))]
    same = next((old for old, relation in bearing if relation == "same"), None)
    replaces = tuple(old for old, relation in bearing if relation in ("update", "retract"))
    conflicts = tuple(old for old, relation in bearing if relation == "conflict")

    if proposal.origin == "inferred" and any(map(_is_vouched_for, replaces + conflicts)):
        return Decision("ignored")
    if proposal.retraction:
        older = tuple(old for old in replaces if old.confirmed_at <= said_at)
        return Decision("retracted", replaces=older) if older else Decision("ignored")
    if same:
        return Decision("confirmed", same, tuple(old for old in replaces if old.confirmed_at <= said_at))
    if newer := next((old for old in replaces if old.confirmed_at > said_at), None):
        return Decision("outdated", outdated_by=newer)
    return Decision("conflicted" if conflicts else "updated" if replaces else "added", None, replaces, conflicts)


def winner(first: Kept, second: Kept) -> Kept | None:
    """Of two memories in conflict, the one that the user has since vouched for, if either."""
    if first.origin != second.origin:
        return first if first.origin == "stated" else second
    arose = max(first.said_at, second.said_at)
    latest = max(first, second, key=lambda memory: memory.confirmed_at)
    return latest if latest.confirmed_at > arose else None


def _is_vouched_for(memory: Kept) -> bool:
    return memory.origin == "stated" or memory.pinned or (memory.kind == "rule" and memory.status == "active")


def _allowed(proposal: Proposal, old: Kept, relation: Relation) -> Relation | None:
    if proposal.passing and not old.passing:
        return None
    if old.passing and not proposal.passing:
        return "update" if relation == "same" else None if relation == "conflict" else relation
    if "experience" in (proposal.kind, old.kind):
        # What happened stays so, unless the user takes it back.
        repeats = relation == "same" and (proposal.kind, proposal.outcome) == (old.kind, old.outcome)
        return (
            relation
            if repeats or (relation == "retract" and (proposal.retraction or old.kind != "experience"))
            else None
        )
    if relation == "same" and proposal.kind == "rule" and old.kind != "rule":
        return "update"
    return relation
