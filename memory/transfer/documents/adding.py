"""Storing files as documents, and changing only what changed."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from gieok.memory.errors import InputError
from gieok.memory.owner import Owner
from gieok.memory.records import Document, new_id
from gieok.memory.search.indexing import Progress, index_document, prepare_document
from gieok.memory.store import documents
from gieok.memory.store.documents import DocumentOverview
from gieok.memory.transfer.documents.finding import Found, find
from gieok.memory.transfer.documents.reading import read

MAX_PATH_BYTES = 2000  # what Postgres can index, with room for the user id


@dataclass(frozen=True, kw_only=True)
class AddedFile:
    id: str
    path: str
    local_only: bool
    dropped: tuple[str, ...]  # the type of each secret removed
    pages_without_text: int  # of a PDF that is scanned in part


@dataclass(frozen=True)
class SkippedFile:
    path: str
    cause: str


@dataclass(frozen=True)
class AddReport:
    added: list[AddedFile] = field(default_factory=list)
    updated: list[AddedFile] = field(default_factory=list)
    unchanged: list[AddedFile] = field(default_factory=list)
    skipped: list[SkippedFile] = field(default_factory=list)


def add(
    owner: Owner,
    paths: Sequence[str | os.PathLike[str]],
    *,
    local_only: bool,
    allow_remote: bool,
    progress: Progress | None,
) -> AddReport:
    if not paths or not all(isinstance(path, str | os.PathLike) and path and "\0" not in str(path) for path in paths):
        raise InputError("Give one or more paths of files or folders, each as an argument of its own.")
    if local_only and allow_remote:
        raise InputError("A document is either local-only or allowed to remote models: choose one.")
    mark = local_only if local_only or allow_remote else None
    files, report = find(paths), AddReport()
    done, total = 0, sum(file.size for file in files)

    def within_file(part: int, whole: int) -> None:
        if progress:
            progress(done + file.size * part // whole, total)

    for file in files:
        try:
            _add_file(owner, file, mark, report, within_file)
        except InputError as error:
            report.skipped.append(SkippedFile(owner.engine.without_secrets(str(file.path)), str(error)))
        within_file(1, 1)
        done += file.size
    return report


def list_documents(owner: Owner) -> list[DocumentOverview]:
    with owner.read() as tx:
        return documents.listing(tx)


def _add_file(owner: Owner, file: Found, mark: bool | None, report: AddReport, progress: Progress) -> None:
    if file.cause:
        raise InputError(file.cause)
    content = read(file.path)
    scrubbed = owner.engine.remove_secrets(content.text)
    old, new = _store(owner, _stored_path(owner, file.path), scrubbed.text, mark, progress)
    added = AddedFile(
        id=new.id,
        path=new.path,
        local_only=new.local_only,
        dropped=scrubbed.dropped,
        pages_without_text=content.pages_without_text,
    )
    (report.added if old is None else report.unchanged if old == new else report.updated).append(added)


def _store(
    owner: Owner, path: str, text: str, mark: bool | None, progress: Progress
) -> tuple[Document | None, Document]:
    """Returns the document before and after. With no `mark`, one that is local-only stays so, also when renamed."""
    now = owner.now()
    while True:
        with owner.read() as tx:
            old = documents.at_path(tx, path)
            marked = old.local_only if old else documents.has_local_only_copy(tx, text)
        new = Document(id=old.id if old else new_id(), path=path, text=text, added_at=now)
        new = replace(old if old and old.text == text else new, local_only=marked if mark is None else mark)
        if new == old:
            return old, new
        prepared = prepare_document(owner, new, progress)
        with owner.write() as tx:
            # Another process may have added, marked or erased it while it was embedded.
            if documents.at_path(tx, path) == old:
                documents.save(tx, new)
                index_document(tx, new, prepared)
                return old, new


def _stored_path(owner: Owner, path: Path) -> str:
    stored = owner.engine.without_secrets(str(path))
    if len(stored.encode()) > MAX_PATH_BYTES:
        raise InputError(f"Its path is longer than {MAX_PATH_BYTES:,} bytes: move it to a shorter one.")
    if stored == unicodedata.normalize("NFC", str(path)):
        return stored
    # Two names that differed only in a secret must not replace each other.
    with owner.write() as tx:
        tag = documents.tag(tx, os.fsencode(path))
    return str(PurePath(stored).with_stem(f"{PurePath(stored).stem} ({tag})"))
