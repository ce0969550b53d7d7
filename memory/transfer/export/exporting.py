"""Writing an export from one snapshot, to a file that appears only when whole."""

import io
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

from gieok.memory.errors import InputError
from gieok.memory.owner import Owner
from gieok.memory.search.indexing import Progress
from gieok.memory.store import exports
from gieok.memory.transfer.export import jsonl, markdown
from gieok.memory.transfer.export.snapshot import Snapshot

Format = Literal["jsonl", "markdown"]
Target = str | os.PathLike[str] | IO[Any]

_WRITERS = {"jsonl": jsonl.lines, "markdown": markdown.lines}


@dataclass(frozen=True)
class ExportReport:
    format: Format
    written: dict[str, int]  # how many of each kind


def export(owner: Owner, target: Target, format: Format, progress: Progress | None) -> ExportReport:
    if format not in _WRITERS:
        raise InputError("Give a format of jsonl or markdown.")
    now = owner.now()
    with _writing(target) as write, owner.snapshot() as tx:
        snapshot = Snapshot(tx, now, Counter(), progress, exports.size(tx))
        with closing(_WRITERS[format](snapshot)) as lines:
            for line in lines:
                write(line + "\n")
    if progress:
        progress(snapshot.total, snapshot.total)
    return ExportReport(format, snapshot.kinds())


@contextmanager
def _writing(target: Target) -> Iterator[Callable[[str], object]]:
    if isinstance(target, str | os.PathLike):
        try:
            with _replacing(Path(os.path.expanduser(target))) as file:  # noqa: PTH111
                yield lambda text: file.write(text.encode())
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"The export cannot be written ({error.strerror}): give another path.") from None
    elif not hasattr(target, "write"):
        raise InputError("Give a path to export to, or a file that is open for writing.")
    elif isinstance(target, io.TextIOBase) or hasattr(target, "encoding"):
        yield target.write
    else:
        yield lambda text: target.write(text.encode())


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    # A pipe or a device must not be replaced by a file.
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            yield stream
        return
    real = Path(os.path.realpath(path))
    descriptor, partial = tempfile.mkstemp(prefix=".gieok-export-", dir=real.parent)  # its mode is 0600
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(real)
    finally:
        Path(partial).unlink(missing_ok=True)
