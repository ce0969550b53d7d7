"""The export as Markdown, for reading."""

import re
from collections.abc import Generator, Iterable, Iterator
from datetime import datetime

from gieok.memory.store import exports
from gieok.memory.store.transaction import Row
from gieok.memory.transfer.export.snapshot import MEMORY_KINDS, Snapshot

_HEADINGS = {"rule": "Rules", "fact": "Facts", "experience": "Experiences", "digest": "Digests"}
_MARKS = {
    "pinned": "pinned",
    "imported": "imported",
    "local_only": "local-only",
    "passing": "for its session only",
    "retired": "on an abandoned branch",
    "redacted": "partly erased",
}
_TAG = re.compile("<(?=[A-Za-z/!?])")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def lines(snapshot: Snapshot) -> Generator[str, None, None]:
    tx = snapshot.tx
    yield f"# The memory of {_inline(tx.user_id)}\n"
    yield f"Exported on {snapshot.now:%Y-%m-%d at %H:%M %Z}. To import it again, export it as JSON Lines instead."
    for kind in MEMORY_KINDS:
        yield from _section(_HEADINGS[kind], _memories(snapshot, exports.memories(tx, kind, superseded=False)))
    history = (row for kind in MEMORY_KINDS for row in exports.memories(tx, kind, superseded=True))
    yield from _section("No longer current", _memories(snapshot, history))
    conflicts = snapshot.counting("conflict", exports.conflicts(tx))
    yield from _section("Open conflicts", (f"- `{row['newer']}` against `{row['older']}`" for row in conflicts))
    words = snapshot.counting("word", exports.words(tx))
    listed = (f"- {_inline(row['word'])}: {'hidden' if row['hidden'] else 'allowed'}" for row in words)
    yield from _section("Word lists", listed)
    yield from _section("Conversations", _conversations(snapshot))
    yield from _section("Documents", _documents(snapshot))


def _section(heading: str, body: Iterator[str]) -> Iterator[str]:
    if (first := next(body, None)) is not None:
        yield f"\n## {heading}\n"
        yield first
        yield from body


def _memories(snapshot: Snapshot, rows: Iterable[Row]) -> Iterator[str]:
    for row in snapshot.counting("memory", rows):
        details = _details(
            row,
            f"`{row['id']}`",
            f"said {_time(snapshot, row['said_at'])}",
            row["confirmed_at"] > row["said_at"] and f"confirmed {_time(snapshot, row['confirmed_at'])}",
            row["superseded_at"] and f"held until {_time(snapshot, row['superseded_at'])}",
            row["superseded_by"] and f"replaced by `{row['superseded_by']}`",
            row["status"] == "candidate" and "unconfirmed",
            row["origin"],
            row["outcome"],
            row["scope"] and f"for {row['scope']}",
            row["topics"] and f"about {' and '.join(row['topics'])}",
        )
        yield f"- {_inline(row['text'])}\n  - {details}"
        # A digest's text is its sources.
        for source in row["sources"] if row["kind"] != "digest" else ():
            place = f" in {_inline(source['session'])}" if source["session"] else ""
            yield f'  - From "{_inline(source["quote"])}", {_time(snapshot, source["said_at"])}{place}'


def _conversations(snapshot: Snapshot) -> Iterator[str]:
    for session in snapshot.counting("session", exports.sessions(snapshot.tx)):
        yield f"### {_details(session, _time(snapshot, session['started_at']), session['id'])}\n"
        if session["summary"]:
            yield f"**Summary**\n\n{_quoted(session['summary'])}\n"
        for row in snapshot.counting("episode", exports.episodes(snapshot.tx, session["id"])):
            details = _details(row, _time(snapshot, row["said_at"]), f"`{row['id']}`")
            yield f"**{_inline(row['speaker'] or row['role'])}**, {details}\n\n{_quoted(row['text'])}\n"


def _documents(snapshot: Snapshot) -> Iterator[str]:
    for row in snapshot.counting("document", exports.documents(snapshot.tx)):
        details = _details(row, f"Added {_time(snapshot, row['added_at'])}", f"`{row['id']}`")
        yield f"### {_inline(row['path'])}\n\n{details}\n\n{_quoted(row['text'])}\n"


def _details(row: Row, *first: object) -> str:
    marks = [words for flag, words in _MARKS.items() if row.get(flag)]
    return _inline(", ".join(str(detail) for detail in (*first, *marks) if detail))


def _time(snapshot: Snapshot, moment: datetime) -> str:
    return f"{moment.astimezone(snapshot.now.tzinfo):%Y-%m-%d %H:%M}"


def _inline(text: str) -> str:
    return _inert(" ".join(text.split()))


def _quoted(text: str) -> str:
    """Inside a quote, its headings and open code fences cannot spill into the rest."""
    return "\n".join(f"> {_inert(line)}" if line else ">" for line in text.splitlines())


def _inert(text: str) -> str:
    """A viewer must not run its HTML or fetch its images."""
    return _TAG.sub("&lt;", _CONTROL.sub("\ufffd", text)).replace("![", "!\\[")
