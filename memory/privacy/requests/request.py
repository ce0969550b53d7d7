"""What a request to erase is, and the decision, the same in both languages, whether a command is one."""

from dataclasses import dataclass
from typing import Literal

from gieok.memory.language.periods import Period
from gieok.memory.privacy.requests.words import Words

Scope = Literal["last", "session", "period", "topic", "everything"]
# Only a memory can be forgotten; anything can be deleted; "drop" and "don't keep" mostly mean something else.
Verb = Literal["forget", "delete", "drop"]

# The word lists that say something of a command's object, in the order in which their words are claimed.
MARKS = ("session", "last", "said", "memory", "self", "talk", "record", "all", "mine", "pointer")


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
    topic: str = ""  # the words that no list knows
    linked: bool = False  # the topic came with "about" or "관련"
    refers_back: bool = False
    elsewhere: bool = False  # "from the slides", "보고서에서"

    @property
    def only_points(self) -> bool:
        return not self.topic and not self.period and self.marks <= {"pointer", "memory", "all"}


@dataclass(frozen=True)
class Command:
    verb: Verb
    target: Target
    context: str  # the rest of the message
    earnest: bool = False  # "don't remember that", "please forget that": a bare "that" is meant literally


def decide(command: Command, words: Words) -> ForgetRequest | None:
    target = command.target
    if not _is_about_memory(command, words):
        return None
    if "last" in target.marks:
        return ForgetRequest("last")
    if target.topic:
        return ForgetRequest("topic", target.topic, target.period, target.refers_back)
    if target.period and "session" not in target.marks:
        return ForgetRequest("period", period=target.period)
    scope = _scope(command, words)
    return ForgetRequest(scope) if scope else None


def _is_about_memory(command: Command, words: Words) -> bool:
    target, marks = command.target, command.target.marks
    if target.elsewhere or words.has("not_memories", target.topic):
        return False
    names_a_thing = not target.linked and words.has("thing", target.topic)
    if "memory" in marks:
        return command.verb == "forget" or "pointer" in marks or not (names_a_thing and "mine" not in marks)
    moves_on = words.has("moving_on", command.context)
    if command.verb == "forget":
        if not target.topic:
            return not moves_on or bool(marks & {"talk", "self", "session"}) or words.has("regret", command.context)
        if marks & {"said", "talk", "all", "last"}:
            return not moves_on or {"all", "said"} <= marks
        return not (moves_on or names_a_thing)
    if names_a_thing:
        return False
    if command.verb == "drop":
        return bool(marks & {"said", "session", "self"}) and not (moves_on or words.has("thing", command.context))
    return _deletes_a_memory(command, words)


def _deletes_a_memory(command: Command, words: Words) -> bool:
    target, marks = command.target, command.target.marks
    if marks & {"said", "self"} or {"session", "talk"} <= marks:
        return True
    if words.has("thing", command.context):
        return False
    if not target.topic:
        return not target.period or bool(marks & {"talk", "record", "all"})
    if "talk" in marks or (target.linked and marks & {"all", "record"}):
        return True
    if {"all", "record"} <= marks and target.refers_back:
        return True
    return "mine" in marks and words.has("personal", target.topic)


def _scope(command: Command, words: Words) -> Scope | None:
    marks = command.target.marks
    if "session" in marks:
        return "session"
    if "self" in marks:
        return "everything"
    if "pointer" in marks and not marks & {"talk", "mine"}:
        meant = command.earnest or marks & {"memory", "said"} or words.has("regret", command.context)
        return ("session" if "all" in marks else "last") if meant else None
    if "all" in marks:
        return "everything" if len(marks) > 1 or command.verb == "forget" else None
    if "talk" in marks:
        return "last" if "pointer" in marks else "everything" if {"mine", "record"} <= marks else "session"
    if "said" in marks:
        return "last"
    if "memory" in marks or {"mine", "record"} <= marks:
        return "everything"
    return "last" if command.earnest or (not marks and words.has("regret", command.context)) else None
