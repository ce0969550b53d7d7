"""Importing an export of any format: check all of it, then store it a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

from gieok.memory.errors import InputError
from gieok.memory.lifecycle.expire import outlook
from gieok.memory.owner import Owner
from gieok.memory.search.indexing import Progress
from gieok.memory.store import imports, work
from gieok.memory.transfer.export_format import DocumentLine, Header, Line, MemoryLine, SessionLine, SubjectLine
from gieok.memory.transfer.import_report import ImportReport, Tally
from gieok.memory.transfer.merge.export_lines import ExportMerger
from gieok.memory.transfer.other_products import FactImporter, import_conversation
from gieok.memory.transfer.readers import Conversation, Fact, Skipped, gieok, mem0
from gieok.memory.transfer.readers.archives import DAMAGED, Export, Part, parts_of
from gieok.memory.transfer.readers.json_entries import UNKNOWN, JsonEntries

_BATCH = 128
_USERS_NAMED = 20
_STAYS_ERASED = (
    "What was erased here is never imported again, so that no file can undo an erasure. "
    "To have it all back, import the file under another user id or into another home."
)

_Entry = Line | Conversation | Fact | Skipped

_OPENING_BYTES = 4096


@dataclass
class _Survey:
    """What a first reading found."""

    formats: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    memories: set[str] = field(default_factory=set)  # their ids in the file
    subjects: set[str] = field(default_factory=set)
    exports: int = 0  # of Gieok's own
    size: int = 0


def import_file(
    owner: Owner, export: Export, *, user: str | None, learn: bool, progress: Progress | None
) -> ImportReport:
    without_secrets = owner.engine.without_secrets
    with parts_of(export) as parts:
        found = survey(parts, without_secrets)
        _check_user(found, user, without_secrets)
        tally = Tally(owner.engine, ImportReport(format=next(iter(found.formats))), progress, found.size)
        tally.advance(0)
        read = (entry for _, entry in entries(parts, without_secrets))
        _store(owner, _wanted(read, user if found.users else None, tally), found, tally)
    report, now = tally.report, owner.now()
    if report.format == gieok.NAME and report.added:
        report.expiring = {soon.kind: soon.count for soon in outlook(owner)}
    if report.erased:
        report.notices.append(_STAYS_ERASED)
    with owner.write() as tx:
        report.minable = imports.count_minable(tx)
        if learn:
            work.schedule(tx, "extract", imports.minable(tx), now)
            report.learning = True
    return report


def survey(parts: Sequence[Part], without_secrets: Callable[[str], str]) -> _Survey:
    found = _Survey()
    for name, entry in entries(parts, without_secrets):
        found.formats |= {name} - {""}
        found.size += _size_of(entry)
        found.exports += isinstance(entry, Header)
        if isinstance(entry, Header | Conversation | Fact) and entry.user:
            found.users.add(entry.user)
        if isinstance(entry, MemoryLine | Fact):
            found.memories.add(entry.id)
        if isinstance(entry, SubjectLine):
            found.subjects.add(entry.id)
    if not found.formats:
        raise InputError(f"No conversation or memory was found in the file. {UNKNOWN}")
    if len(found.formats) > 1 or found.exports > 1:
        raise InputError("It holds several exports: import one at a time.")
    return found


def entries(parts: Sequence[Part], without_secrets: Callable[[str], str]) -> Iterator[tuple[str, _Entry]]:
    for part in parts:
        try:
            yield from _entries_of(part)
        except InputError as error:
            cause = str(error)
        except (*DAMAGED, UnicodeDecodeError):
            cause = "It is damaged in the zip, or is not the size that the zip declares: download it again."
        except OSError as error:
            cause = f"It cannot be read ({error.strerror}): check its permissions, or download it again."
        else:
            continue
        name = repr(without_secrets(part.name[-80:])) if part.name else "the file"
        raise InputError(f"Cannot import {name}. {cause}")


def _check_user(found: _Survey, user: str | None, without_secrets: Callable[[str], str]) -> None:
    if user in found.users or len(found.users) <= (1 if user is None else 0):
        return
    names = [repr(without_secrets(name)[:80]) for name in sorted(found.users)[:_USERS_NAMED]]
    more = f" and {len(found.users) - len(names):,} more" if len(found.users) > len(names) else ""
    fault = "The file holds several users" if user is None else "That user is not in the file, which holds"
    raise InputError(f"{fault}: {', '.join(names)}{more}. Choose one with --from-user (user= in Python).")


def _wanted(found: Iterable[_Entry], user: str | None, tally: Tally) -> Iterator[_Entry]:
    for entry in found:
        if isinstance(entry, Skipped):
            tally.skip(entry.cause, entry.count)
        elif user is not None and isinstance(entry, Conversation | Fact) and entry.user != user:
            tally.skip("entries of other users")
        else:
            yield entry
            continue
        tally.advance(_size_of(entry))


def _store(owner: Owner, wanted: Iterator[Any], found: _Survey, tally: Tally) -> None:
    # What was left out, and why, would no longer hold after an erasure; so one stops the import.
    take: Callable[[list[Any]], None]
    if tally.report.format == gieok.NAME:
        take = ExportMerger(owner.fenced(), tally, found.memories, found.subjects).take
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


def _size_of(entry: _Entry) -> int:
    return len(entry.turns) if isinstance(entry, Conversation) else 1


def _entries_of(part: Part) -> Iterator[tuple[str, _Entry]]:
    with part.open() as file:
        ours = gieok.recognises(file.read(_OPENING_BYTES))
    with part.open() as file:
        yield from ((gieok.NAME, line) for line in gieok.read(file)) if ours else JsonEntries(file)
