"""What is asked of recall, and what it gives back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from gieok.memory.language.periods import Period
from gieok.memory.records import Kind, Outcome, Role, Status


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
class Why:
    """The reasons for a hit."""

    words: tuple[str, ...] = ()
    similarity: float | None = None
    period: Period | None = None
    neighbour: str | None = None  # the id of the nearby turn that lifted it
    replaces: str | None = None  # the id of the outdated turn that matched, and led here
    latest: bool = False  # nothing was sought, so the latest was shown
    unsought: Literal["always", "read"] | None = None  # no search found it: it is always given, or a model read it

    def __str__(self) -> str:
        reasons = [
            self.words and f"words: {', '.join(self.words)}",
            self.similarity is not None and f"similarity {self.similarity:.2f}",
            self.period and f"said in {self.period.first} to {self.period.last}",
            self.neighbour and f"next to {self.neighbour}",
            self.replaces and f"replaces what was said in {self.replaces}",
            self.latest and "among the latest",
            self.unsought and {"always": "always given", "read": "read whole by the model"}[self.unsought],
        ]
        return "; ".join(reason for reason in reasons if isinstance(reason, str) and reason)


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
