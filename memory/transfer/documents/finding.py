"""Finding the files among the paths that a user gave."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gieok.memory.transfer.documents.reading import NOT_A_DOCUMENT, SUFFIXES


@dataclass(frozen=True)
class Found:
    path: Path
    size: int = 0
    cause: str | None = None  # why it cannot be read


def find(paths: Iterable[str | os.PathLike[str]]) -> list[Found]:
    """Each file once, under its real path, however many links and folders lead to it."""
    seen: set[Path] = set()
    named = [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111 (Path.expanduser raises on "~$a.docx")
    return [found for path in named for found in _visit(path, seen, named=True)]


def _visit(path: Path, seen: set[Path], *, named: bool) -> Iterator[Found]:
    try:
        status = path.stat()
        real = path.resolve()
        entries = sorted(real.iterdir()) if stat.S_ISDIR(status.st_mode) and real not in seen else None
    except OSError as error:
        yield Found(path, cause=f"It cannot be opened ({error.strerror}): check the path and its permissions.")
        return
    if real in seen:
        return
    if entries is None and not (stat.S_ISREG(status.st_mode) and (named or real.suffix.lower() in SUFFIXES)):
        yield Found(path, cause=NOT_A_DOCUMENT)
        return
    seen.add(real)
    if entries is None:
        yield Found(real, status.st_size)
    # "~$" marks the lock file that Word keeps beside an open document.
    for entry in entries or ():
        if not entry.name.startswith((".", "~$")):
            yield from _visit(entry, seen, named=False)
