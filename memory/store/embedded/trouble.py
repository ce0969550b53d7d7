"""Two troubles of the machine that Postgres reports as something else, or dies of before it can."""

import shutil
from pathlib import Path

from gieok.memory.store.embedded.layout import Layout

# Postgres stops dead when it cannot make its next WAL file, of this size.
WAL_FILE_BYTES = 16 * 2**20


def trouble_in(home: Path) -> str | None:
    """What is wrong with this home's surroundings, and what to do about it."""
    return _lost_programs(home) or full_disk(home)


def full_disk(home: Path, needed: int = WAL_FILE_BYTES) -> str | None:
    try:
        return disk_is_full(home) if shutil.disk_usage(home).free < needed else None
    except OSError:
        return None


def disk_is_full(place: Path | str) -> str:
    return f"The disk that holds {place} is full: free some space, then try again."


def _lost_programs(home: Path) -> str | None:
    """A server outlives its programs, but each new connection then fails to load pgvector."""
    layout = Layout(home / "postgres")
    try:
        command = (layout.data / "postmaster.opts").read_text(errors="surrogateescape")
    except OSError:
        return None
    program = Path(command.partition(' "')[0])
    if program.exists() or not (layout.data / "postmaster.pid").exists():
        return None
    return (
        f"The folder {program.parents[1]} was deleted from the cache or moved while Postgres ran from it. "
        "Your memory is safe: close every program that uses this home, and the next start sets it up again."
    )
