"""Memories as they reach the model: a list of quoted entries, within a budget."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest
from pathlib import PurePath
from typing import Literal

from gieok.memory.language.chunks import count_tokens
from gieok.memory.lifecycle.expire import is_stale
from gieok.memory.records import Kept, Kind
from gieok.memory.search.results import Hit, Why
from gieok.memory.settings import Settings

Mark = Literal["superseded", "passing", "success", "failure"]

ALWAYS = Why(unsought="always")
_SUPERSEDED, _PASSING, _SESSION_ONLY = "no longer true", "for this session only", "held for that session only"

OPENING, CLOSING = "Your notes:", "End of your notes."

# A JSON string cannot end early, and with these it cannot look like a new line either.
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}

# Text without spaces, such as one-line JSON, is chunked anywhere, and half a phone number would not be masked.
_CUT_VALUE = re.compile(r"\A(?=\S{25})[\w@.+-]{1,80}|(?<=\S{24})(?<![\w@.+-])[\w@.+-]{1,80}\Z")


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: str
    kind: Kind
    text: str
    date: str
    source: str
    speaker: str | None = None  # the person whom the source names
    notes: Sequence[str] = ()
    marks: Sequence[Mark] = ()  # those of the notes that code acts on
    why: str = str(ALWAYS)
    core: bool = False  # given whatever the question
    rank: int = 0  # among the hits for this question, from 1
    score: float | None = None  # None for what our own search did not find
    whole: bool = False  # asked for in full, and so outside the budget
    local_only: bool = False


def entry_for_memory(kept: Kept, now: datetime, settings: Settings) -> Entry:
    notes = [
        kept.outcome,
        kept.scope and f"applies to {kept.scope}",
        kept.passing and _PASSING,
        kept.status == "candidate" and not kept.passing and "unconfirmed",
        kept.superseded_at and f"{_SUPERSEDED} since {_date(kept.superseded_at, now)}",
        is_stale(kept, now, settings) and "may be out of date: confirm before relying on it",
    ]
    return Entry(
        id=kept.id,
        kind=kept.kind,
        text=kept.text,
        date=_date(kept.confirmed_at, now),
        source="older conversations" if kept.kind == "digest" else "user" if kept.origin == "stated" else "inferred",
        notes=tuple(note for note in notes if isinstance(note, str)),
        marks=_marks("superseded" if kept.superseded_at else None, kept.outcome),
        core=True,
    )


def entry_for_hit(hit: Hit, rank: int, kept: Kept | None, now: datetime, settings: Settings) -> Entry:
    if kept:
        entry = entry_for_memory(kept, now, settings)
        return replace(entry, text=hit.text, why=str(hit.why), core=False, rank=rank, score=hit.score)
    notes = [hit.status == "superseded" and _SUPERSEDED, hit.passing and _SESSION_ONLY, hit.partial and "excerpt"]
    speaker = f"{hit.role} ({hit.speaker})" if hit.speaker else hit.role
    return Entry(
        id=hit.id,
        kind=hit.kind,
        text=_CUT_VALUE.sub("", hit.text) if hit.partial else hit.text,
        date=_date(hit.said_at, now),
        source=speaker or PurePath(hit.refs[0]).name,
        speaker=hit.speaker if hit.role in ("user", "other") else None,
        notes=tuple(note for note in notes if note),
        marks=_marks("superseded" if hit.status == "superseded" else None, "passing" if hit.passing else None),
        why=str(hit.why),
        rank=rank,
        score=hit.score,
        whole=hit.whole,
        local_only=hit.local_only,
    )


def fit(entries: Sequence[Entry], extra: Sequence[Entry], budget: int) -> list[Entry]:
    """Every rule is given. Core facts get at most half of what is left, and hits the rest, by turns with `extra`."""
    given = [entry for entry in entries if entry.kind == "rule" and entry.core]
    room = max(budget - count_tokens(render(given)), budget // 3)
    core = _within(room // 2, [entry for entry in entries if entry.core and entry not in given])
    hits = [entry for entry in entries if entry.rank and entry not in given + core]
    by_turns = [entry for pair in zip_longest(hits, extra) for entry in pair if entry]
    return given + core + _within(room - sum(map(_cost, core)), by_turns)


def texts_in(entries: Sequence[Entry]) -> list[str]:
    """All that `render` would pass to its `mask`."""
    return [text for entry in entries for text in (entry.text, entry.source, *entry.notes)]


def speakers_in(entries: Sequence[Entry]) -> dict[str, tuple[int, int]]:
    """Where each source names a person, who must be masked even if the name is also an everyday word."""
    starts = ((entry.source, entry.speaker, entry.source.rfind(entry.speaker)) for entry in entries if entry.speaker)
    return {source: (start, start + len(speaker)) for source, speaker, start in starts}


def render(entries: Sequence[Entry], mask: Callable[[str], str] = str) -> str:
    """A plain list, since small models copy tags and JSON objects into their replies."""
    return "\n".join([OPENING, *(_line(entry, mask) for entry in entries), CLOSING])


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).translate(_ESCAPES)


def _line(entry: Entry, mask: Callable[[str], str]) -> str:
    # A superseded rule can be recalled as history, and must not read as one in force.
    kind = "former rule" if entry.kind == "rule" and "superseded" in entry.marks else entry.kind
    notes = f", {quoted('; '.join(map(mask, entry.notes)))}" if entry.notes else ""
    return f"- {kind} {entry.id}, {entry.date}, from {quoted(mask(entry.source))}{notes}: {quoted(mask(entry.text))}"


def _within(room: int, entries: Sequence[Entry]) -> list[Entry]:
    taken = []
    for entry in entries:
        if (cost := _cost(entry)) <= room:
            taken.append(entry)
            room -= cost
    return taken


def _cost(entry: Entry) -> int:
    return 0 if entry.whole else count_tokens(_line(entry, str)) + 1


def _marks(*marks: Mark | None) -> tuple[Mark, ...]:
    return tuple(mark for mark in marks if mark)


def _date(moment: datetime, now: datetime) -> str:
    return f"{moment.astimezone(now.tzinfo):%Y-%m-%d}"
