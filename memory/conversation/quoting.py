"""The reply when there is no chat model: what was recalled, with its dates."""

from collections.abc import Sequence

from gieok.memory.language.cues import asks_about_past, is_question
from gieok.memory.language.phrases import phrase
from gieok.memory.search.context import SESSION_ONLY, SUPERSEDED, Entry

_QUOTES = 5
_MARKS = {SUPERSEDED: "superseded", SESSION_ONLY: "passing", "success": "success", "failure": "failure"}


def quoting_reply(message: str, entries: Sequence[Entry]) -> str:
    hits = sorted((entry for entry in entries if entry.rank), key=lambda entry: entry.rank)
    if hits:
        quotes = hits[:1] if hits[0].whole else hits[:_QUOTES]
        return "\n".join([phrase("recalled", message), *(_quote(entry, message) for entry in quotes)])
    if asks_about_past(message):
        return phrase("not_remembered", message)
    return phrase("cannot_answer" if is_question(message) else "heard", message)


def _quote(entry: Entry, message: str) -> str:
    marks = [phrase(name, message) for start, name in _MARKS.items() if any(n.startswith(start) for n in entry.notes)]
    source = (
        []
        if entry.source == "user"
        else [phrase("assistant", message) if entry.source == "assistant" else entry.source]
    )
    return f"- {entry.text} ({', '.join([entry.date, *source, *marks])})"
