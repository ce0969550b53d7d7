"""Telling a copy of a stopped home from a copy of a running one. As a script: `seal.py FOLDER` after the server's end.

A slow copy can pair old tables with a newer WAL, and Postgres opens that without complaint and without its latest rows.
So the seal says which data folder it was made for, and, while that is at rest, what its files look like.
"""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

SEAL = "seal"

# The database `postgres` always has the number 5.
_STORED_IN = ("base/5", "global", "pg_wal", "pg_xact")
_PAGE = 8192


def is_torn(folder: Path) -> bool:
    """Whether this is a copy, and not of one moment at which the server was stopped."""
    try:
        original, _, fingerprint = (folder / SEAL).read_text(errors="replace").partition(" ")
    except FileNotFoundError:
        return False
    # A move, a crash and a file system's snapshot all keep the inode, and Postgres recovers from those by itself.
    return original != _inode(folder) and fingerprint != _fingerprint(folder)


def mark_running(folder: Path) -> None:
    _write(folder, _inode(folder))


def _mark_stopped(folder: Path) -> None:
    _write(folder, f"{_inode(folder)} {_fingerprint(folder)}")


def _inode(folder: Path) -> str:
    return str((folder / "data" / "PG_VERSION").stat().st_ino)


def _fingerprint(folder: Path) -> str:
    """Each file's name, size and last page, where new rows go. Reading them whole would hold up every stop."""
    digest, data = hashlib.sha256(), folder / "data"
    for place in (data / name for name in _STORED_IN):
        # A file manager leaves dot files wherever it looks.
        for path in sorted(place.glob("[!.]*"), key=str):
            with suppress(IsADirectoryError), path.open("rb", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(size - _PAGE, 0))
                digest.update(f"{path.name} {size}".encode() + file.read())
    return digest.hexdigest()


def _write(folder: Path, text: str) -> None:
    draft = folder / f"{SEAL}.unfinished"
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / SEAL)


if __name__ == "__main__":
    # With the home gone or the disk full, the seal goes on saying "running", which troubles only a copy.
    with suppress(OSError):
        _mark_stopped(Path(sys.argv[1]))
