"""Starting a server that is not running, from whatever state its folder is in."""

import os
import re
import shutil
from pathlib import Path

from gieok.memory.errors import SetupError, StoreError
from gieok.memory.store.embedded import processes, settings
from gieok.memory.store.embedded.address import DATABASE, ROLE, SOCKET
from gieok.memory.store.embedded.layout import Layout
from gieok.memory.store.embedded.locks import Lock
from gieok.memory.store.embedded.programs import Programs, cached_programs, given_programs

_INITDB_OPTIONS = (
    f"--username={ROLE}",
    "--auth-local=trust",  # Only the owner can reach the socket.
    "--auth-host=reject",
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--data-checksums",
)
_PGVECTOR_VERSION = "SELECT default_version FROM pg_available_extensions WHERE name = 'vector'\n"


def start(layout: Layout, binaries: Path | None) -> None:
    """Launch the server, without waiting for it to answer. The caller holds the turn, and no keeper is alive."""
    programs = given_programs(binaries) if binaries else cached_programs()
    processes.end_leftovers(layout)
    with Lock(layout.server_lock) as lock:
        is_new = not layout.data.exists()
        data = layout.unfinished_data if is_new else layout.data
        if is_new:
            shutil.rmtree(data, ignore_errors=True)
            processes.run_to_end(layout, lock, [programs.folder / "initdb", "-D", data, *_INITDB_OPTIONS])
        else:
            _check_major(data, programs)
            _clear_traces(layout)
        if binaries:
            _check_pgvector(layout, lock, data, programs)
        if is_new:
            _put_in_place(layout)
        processes.run_under_keeper(layout, lock, [programs.folder / "postgres", "-D", layout.data, *settings.ARGUMENTS])


def _check_major(data: Path, programs: Programs) -> None:
    stamp = data / "PG_VERSION"
    major = stamp.read_text(errors="replace").strip() if stamp.exists() else ""
    if not major.isdecimal():
        raise StoreError(f"{data} is not a whole Postgres data folder. Restore it, or move it away to start afresh.")
    if int(major) != programs.major:
        raise SetupError(
            f"{data} was written by PostgreSQL {major}, but {programs.folder} holds PostgreSQL {programs.major}. "
            f"Set GIEOK_POSTGRES_BIN to the bin folder of PostgreSQL {major} with pgvector."
        )


def _clear_traces(layout: Layout) -> None:
    """Postgres would take a zombie, or a stranger with the recorded id, for a live server. The lock knows better."""
    (layout.data / "postmaster.pid").unlink(missing_ok=True)
    (layout.folder / f"{SOCKET}.lock").unlink(missing_ok=True)
    layout.data.chmod(0o700)  # A copy or a restored backup may have lost the mode that Postgres insists on.


def _check_pgvector(layout: Layout, lock: Lock, data: Path, programs: Programs) -> None:
    """Only Postgres knows where it looks for extensions. Asking early keeps unfit programs from shaping a new home."""
    command: processes.Command = [programs.folder / "postgres", "--single", "-D", data, *settings.ARGUMENTS, DATABASE]
    version = re.search(r'= "(\d+)\.(\d+)', processes.run_to_end(layout, lock, command, _PGVECTOR_VERSION))
    if not version or (int(version[1]), int(version[2])) < (0, 8):
        raise SetupError(
            f"The Postgres in {programs.folder} lacks pgvector 0.8 or later. Install it (on Debian or Ubuntu, "
            f"postgresql-{programs.major}-pgvector), or unset GIEOK_POSTGRES_BIN to have both downloaded."
        )


def _put_in_place(layout: Layout) -> None:
    """The new name must be on the disk before any memory is: an unfinished data folder gets thrown away."""
    layout.unfinished_data.rename(layout.data)
    folder = os.open(layout.folder, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
