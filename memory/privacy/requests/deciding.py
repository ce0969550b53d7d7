"""Whether a command is about our memory, and how much of it. The same in both languages."""

from gieok.memory.privacy.requests.request import Command, ForgetRequest, Scope
from gieok.memory.privacy.requests.words import Words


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
    if target.elsewhere or words.has("not_memories", f"{target.topic} {target.stray}"):
        return False
    names_a_thing = words.has("thing", target.stray if target.linked else f"{target.topic} {target.stray}")
    if "memory" in marks:
        return command.verb == "forget" or not names_a_thing or "mine" in marks
    if command.verb == "forget":
        return _forgets_a_memory(command, words, names_a_thing)
    if names_a_thing and not (marks & {"session"} or {"said", "mine"} <= marks):
        return False
    if command.verb == "drop":
        busy = words.has("moving_on", command.context) or words.has("thing", command.context)
        ours = marks & {"said", "self"} or {"session", "talk"} <= marks or {"last", "mine"} <= marks
        return bool(ours) and not busy
    return _deletes_a_memory(command, words)


def _forgets_a_memory(command: Command, words: Words, names_a_thing: bool) -> bool:
    target, marks = command.target, command.target.marks
    if words.has("moving_on", command.context):
        plainly_ours = marks & {"self", "session"} or {"all", "said"} <= marks or (target.period and "talk" in marks)
        return bool(plainly_ours) or words.has("regret", command.context)
    if not target.topic or marks & {"said", "talk", "all", "last"}:
        return True
    return not names_a_thing and bool("mine" in marks or command.earnest or target.refers_back or target.linked)


def _deletes_a_memory(command: Command, words: Words) -> bool:
    target, marks = command.target, command.target.marks
    if marks & {"said", "self"} or {"session", "talk"} <= marks:
        return True
    if words.has("regret", command.context) and not target.topic:
        return True
    if words.has("thing", command.context) or words.has("moving_on", command.context):
        return False
    if not target.topic:
        return bool(marks & {"talk", "record", "all"}) or not (target.period or target.stray)
    if "talk" in marks or ((target.linked or target.refers_back) and marks & {"all", "record"}):
        return True
    return ("mine" in marks or command.earnest) and words.has("personal", target.topic)


def _scope(command: Command, words: Words) -> Scope | None:
    """For an object with neither topic nor period. Words that were not understood never widen it."""
    marks = command.target.marks
    if "session" in marks:
        return "session" if command.verb == "forget" or marks != {"session"} else None
    if "self" in marks:
        return None if command.target.stray and len(marks) == 1 and not command.earnest else "everything"
    if "all" in marks and words.has("fresh_start", command.context):
        return "everything"
    if "all" in marks and "pointer" not in marks:
        return "everything" if _means_all(command) else None
    if command.target.stray:
        return "everything" if "memory" in marks and words.has("fresh_start", command.context) else None
    return _unquantified_scope(command, words)


def _unquantified_scope(command: Command, words: Words) -> Scope | None:
    marks = command.target.marks
    if "pointer" in marks and not marks & {"talk", "mine"}:
        meant = command.earnest or marks & {"memory", "said"} or words.has("regret", command.context)
        return ("session" if "all" in marks else "last") if meant else None
    if "talk" in marks:
        return "last" if "pointer" in marks else "everything" if {"mine", "record"} <= marks else "session"
    if "memory" in marks or {"mine", "record"} <= marks:
        return "last" if marks & {"said", "source"} and not {"mine", "record"} <= marks else "everything"
    return "last" if "said" in marks or (not marks and words.has("regret", command.context)) else None


def _means_all(command: Command) -> bool:
    marks = command.target.marks
    if "memory" in marks:
        return True
    return not command.target.stray and (command.verb == "forget" or bool(marks & {"said", "talk", "record"}))
