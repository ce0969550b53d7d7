"""Importing an export of any format: check all of it, then store it a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from gieok.memory.errors import InputError
from gieok.memory.lifecycle.expire import expiring
from gieok.memory.owner import Owner
from gieok.memory.search.indexing import Progress
from gieok.memory.store import imports, work
from gieok.memory.transfer.conversations import import_conversation
from gieok.memory.transfer.facts import FactImporter
from gieok.memory.transfer.readers import gieok, mem0
from gieok.memory.transfer.readers.entries import Conversation, Fact, Skipped
from gieok.memory.transfer.readers.parts import Export, parts_of
from gieok.memory.transfer.readers.reading import Entry, Survey, entries, size_of, survey
from gieok.memory.transfer.report import ImportReport, Tally
from gieok.memory.transfer.restoring.restoring import Restorer
from gieok.memory.transfer.schema import DocumentLine, SessionLine

_BATCH = 128
_USERS_NAMED = 20
_STAYS_ERASED = (
    "What was erased here is never imported again, so that no file can undo an erasure. "
    "To have it all back, import the file under another user id or into another home."
)


def import_file(
    owner: Owner, export: Export, *, user: str | None, learn: bool, progress: Progress | None
) -> ImportReport:
    def scrub(text: str) -> str:
        return owner.engine.without_secrets(text)

    with parts_of(export) as parts:
        found = survey(parts, scrub)
        _check_user(found, user, scrub)
        tally = Tally(owner.engine, ImportReport(format=next(iter(found.formats))), progress, found.size)
        tally.advance(0)
        read = (entry for _, entry in entries(parts, scrub))
        _store(owner, _wanted(read, user if found.users else None, tally), found, tally)
    report, now = tally.report, owner.now()
    if report.format == gieok.NAME and report.added:
        report.expiring = expiring(owner, now)
    if report.erased:
        report.notices.append(_STAYS_ERASED)
    with owner.write() as tx:
        report.minable = imports.count_minable(tx)
        if learn:
            work.schedule(tx, "extract", imports.minable(tx), now)
            report.learning = True
    return report


def _check_user(found: Survey, user: str | None, scrub: Callable[[str], str]) -> None:
    if user in found.users or len(found.users) <= (1 if user is None else 0):
        return
    names = [repr(scrub(name)[:80]) for name in sorted(found.users)[:_USERS_NAMED]]
    more = f" and {len(found.users) - len(names):,} more" if len(found.users) > len(names) else ""
    fault = "The file holds several users" if user is None else "That user is not in the file, which holds"
    raise InputError(f"{fault}: {', '.join(names)}{more}. Choose one with --from-user (user= in Python).")


def _wanted(found: Iterable[Entry], user: str | None, tally: Tally) -> Iterator[Entry]:
    for entry in found:
        if isinstance(entry, Skipped):
            tally.skip(entry.cause, entry.count)
        elif user is not None and isinstance(entry, Conversation | Fact) and entry.user != user:
            tally.skip("entries of other users")
        else:
            yield entry
            continue
        tally.advance(size_of(entry))


def _store(owner: Owner, wanted: Iterator[Any], found: Survey, tally: Tally) -> None:
    # What was left out, and why, would no longer hold after an erasure; so one stops the import.
    take: Callable[[list[Any]], None]
    if tally.report.format == gieok.NAME:
        take = Restorer(owner.fenced(), tally, found.memories).take
    elif tally.report.format == mem0.NAME:
        take = FactImporter(owner.fenced(), tally, mem0.NAME, found.memories).take
    else:
        for conversation in wanted:
            import_conversation(owner, conversation, tally)
        return
    for kind, run in groupby(wanted, type):
        while batch := list(islice(run, 1 if kind in (SessionLine, DocumentLine) else _BATCH)):
            take(batch)
            tally.advance(len(batch))
