"""Storing the conversations of other products as sessions."""

from collections.abc import Iterator
from dataclasses import replace

from gieok.memory.language.text import MAX_CHARACTERS
from gieok.memory.lifecycle.record import record
from gieok.memory.owner import Owner
from gieok.memory.records import Turn
from gieok.memory.store import episodes
from gieok.memory.transfer.readers.entries import Conversation
from gieok.memory.transfer.report import Tally

_TURNS_AT_ONCE = 128


def import_conversation(owner: Owner, conversation: Conversation, tally: Tally) -> None:
    for skipped in conversation.left_out:
        tally.skip(skipped.cause, skipped.count)
    turns = list(_dated(conversation, tally))
    for first in range(0, len(turns), _TURNS_AT_ONCE):
        batch = turns[first : first + _TURNS_AT_ONCE]
        _store(owner, conversation.session, [part for turn in batch for part in _parts(turn, tally)], tally)
        tally.advance(len(batch))


def _dated(conversation: Conversation, tally: Tally) -> Iterator[Turn]:
    at = conversation.started_at or next((turn.at for turn in conversation.turns if turn.at), None)
    for turn in conversation.turns:
        tally.report.undated += turn.at is None
        at = turn.at or at
        yield replace(turn, at=at)


def _parts(turn: Turn, tally: Tally) -> Iterator[Turn]:
    """Secrets go first, since a cut through one would hide both halves from the recognisers."""
    text = tally.scrub(turn.text)
    start, number = 0, 1
    while start < len(text):
        end = _cut(text, start)
        if text[start:end].strip():
            yield replace(turn, text=text[start:end], ref=turn.ref if number == 1 else f"{turn.ref}#{number}")
            number += 1
        start = end


def _cut(text: str, start: int) -> int:
    limit = start + MAX_CHARACTERS
    if len(text) <= limit:
        return len(text)
    breaks = (text.rfind(gap, limit - MAX_CHARACTERS // 10, limit) + 1 for gap in ("\n", " "))
    return next(filter(None, breaks), limit)


def _store(owner: Owner, session: str, turns: list[Turn], tally: Tally) -> None:
    refs = [turn.ref for turn in turns if turn.ref]
    with owner.read() as tx:
        known = episodes.with_refs(tx, session, refs).keys()
        erased = episodes.erased_refs(tx, session, refs) - known
    new = [turn for turn in turns if turn.ref not in known and turn.ref not in erased]
    added = len(record(owner, session, new, imported=True)) if new else 0
    tally.report.added.update(["episode"] * added)
    tally.report.erased += len(erased)
    tally.report.already_there += len(turns) - len(erased) - added
