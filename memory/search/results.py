"""What is asked of recall, and what it gives back."""

from dataclasses import dataclass
from datetime import datetime

from gieok.memory.language.periods import Period
from gieok.memory.records import Kind, Outcome, Role, Status
from gieok.memory.store.recalls import Why as Why


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    k: int = 10
    period: Period | None = None  # a strict filter, unlike a period read from the text
    kinds: tuple[Kind, ...] = ()
    topic: str | None = None
    session: str | None = None
    min_similarity: float | None = None
    recent: tuple[str, ...] = ()  # the last turns, oldest first, for a follow-up that cannot stand alone
    asked_after: int | None = None  # the asker's session is in the prompt already, beyond this position


@dataclass(frozen=True, kw_only=True)
class Hit:
    id: str  # of the episode, memory or document
    kind: Kind
    text: str
    refs: tuple[str, ...]  # the turn's ref, those of the turns a memory came from, or a document's path
    said_at: datetime
    score: float
    why: Why
    session: str | None = None
    role: Role | None = None
    speaker: str | None = None
    status: Status = "active"  # of a turn: superseded when all that was learned from it is
    superseded_at: datetime | None = None
    outcome: Outcome | None = None
    passing: bool = False  # it holds, or held, for its session only
    partial: bool = False  # the text is a chunk of something longer
    start: int = 0  # where in it the chunk starts
    whole: bool = False  # the question asked to see it again, so a long text is given in full
    local_only: bool = False


@dataclass(frozen=True)
class Recall:
    hits: tuple[Hit, ...]
    period: Period | None = None
