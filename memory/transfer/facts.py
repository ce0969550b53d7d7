"""Storing the memories of other products as facts."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from gieok.memory.owner import Owner
from gieok.memory.records import Kept
from gieok.memory.store import memories
from gieok.memory.store.transaction import Transaction
from gieok.memory.transfer.readers.entries import Fact
from gieok.memory.transfer.report import Tally
from gieok.memory.transfer.restoring.fates import Fates
from gieok.memory.transfer.restoring.memories import MemoryRestorer
from gieok.memory.transfer.schema import MemoryLine, Quoted


class FactImporter:
    def __init__(self, owner: Owner, tally: Tally, origin: str, ids: Collection[str]) -> None:
        self._owner, self._tally = owner, tally
        self._restorer = MemoryRestorer(owner, tally, Fates(), {derived_id(origin, name) for name in ids})

    def take(self, facts: Sequence[Fact]) -> None:
        now = self._owner.now()
        # An expiry date is the last day on which the memory holds.
        current = [fact for fact in facts if not fact.expires_at or fact.expires_at + timedelta(days=1) > now]
        self._tally.skip("memories past their expiration date", len(facts) - len(current))
        lines = [self._line(fact, now) for fact in current]
        with self._owner.read() as tx:
            stored = {kept.id: kept for kept in memories.with_ids(tx, [line.id for line in lines])}
            revised = {
                index: _latest(tx, stored[line.id])
                for index, line in enumerate(lines)
                if line.id in stored and current[index].updated_at
            }
        replaces = {}
        for index, old in revised.items():
            if old.text != lines[index].text and old.confirmed_at < lines[index].confirmed_at:
                lines[index] = _revision(lines[index])
                replaces[lines[index].id] = old.id
        self._restorer.take(lines, replaces)

    def _line(self, fact: Fact, now: datetime) -> MemoryLine:
        said_at = fact.created_at or fact.updated_at or now
        confirmed_at = max(said_at, fact.updated_at or said_at)
        self._tally.report.undated += not (fact.created_at or fact.updated_at)
        text = self._tally.scrub(fact.text)
        return MemoryLine(
            id=derived_id(fact.origin, fact.id),
            kind="fact",
            text=text,
            said_at=said_at,
            confirmed_at=confirmed_at,
            stored_at=now,
            status="active",
            origin="stated" if fact.stated else "inferred",
            subject="user",
            topics=fact.topics,
            importance=0.5,
            session=fact.origin,
            passing=False,
            changeable=fact.expires_at is not None,
            pinned=False,
            imported=True,
            sources=[Quoted(quote=text, said_at=confirmed_at, session=fact.origin, start=0, end=0)],
        )


def derived_id(*names: str) -> str:
    """The same in every import, so that its tombstone is found. It must never depend on the text."""
    return hashlib.sha256("\0".join(names).encode()).hexdigest()[:15]


def _latest(tx: Transaction, kept: Kept) -> Kept:
    """The last in its line of succession that is still here."""
    seen = {kept.id}
    while kept.superseded_by and kept.superseded_by not in seen and (later := memories.get(tx, kept.superseded_by)):
        kept = later
        seen.add(kept.id)
    return kept


def _revision(line: MemoryLine) -> MemoryLine:
    """A later dump has reworded it, so it is a new memory that supersedes the old."""
    name = derived_id(line.id, str(line.confirmed_at.timestamp()))
    return line.model_copy(update={"id": name, "said_at": line.confirmed_at})
