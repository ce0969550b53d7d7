"""What a request to erase is, and what each language's reader hands over to be judged."""

from dataclasses import dataclass, replace
from typing import Literal

from gieok.memory.language.periods import Period

Scope = Literal["last", "session", "period", "topic", "everything"]
# Only a memory can be forgotten; anything can be deleted; "drop" mostly means something else.
Verb = Literal["forget", "delete", "drop"]

# The word lists that say something of a command's object.
MARKS = ("session", "last", "said", "memory", "self", "talk", "record", "all", "mine", "pointer", "source")


@dataclass(frozen=True)
class ForgetRequest:
    scope: Scope
    about: str | None = None  # the bare words of a topic
    period: Period | None = None  # a topic may have one too
    refers_back: bool = False  # "that client", "him": `about` is no name, see `referent`


@dataclass(frozen=True)
class Target:
    """The object of a command."""

    marks: frozenset[str]
    period: Period | None = None
    topic: str = ""
    linked: bool = False  # the topic came with "about" or "관련"
    refers_back: bool = False
    stray: str = ""  # words that are in no list, yet do not stand where a topic would
    elsewhere: bool = False  # "from the slides", "보고서에서"

    @property
    def is_vague(self) -> bool:
        """After "that", "all of it" or "whatever I said", the rest of the message may say what is meant."""
        return not (self.topic or self.period or self.marks & {"session", "last", "self"})

    @property
    def names_memories(self) -> bool:
        if self.marks & {"said", "last", "session"}:
            return not self.is_vague
        if self.linked or self.period or "self" in self.marks:
            return bool(self.marks & {"talk", "record", "all", "memory"})
        return "talk" in self.marks and not self.stray

    def standing_for(self, other: "Target") -> "Target":
        return replace(other, marks=other.marks | (self.marks - {"pointer"}))


@dataclass(frozen=True)
class Command:
    verb: Verb
    target: Target
    context: str  # the rest of the message
    earnest: bool = False  # "don't remember that", "please forget that": neither an idiom nor advice
