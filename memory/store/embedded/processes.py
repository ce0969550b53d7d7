"""The server's processes: starting them from whatever state the folder is in, and ending those left behind."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gieok.memory.errors import GieokError, SetupError, StoreError
from gieok.memory.store.embedded import seal
from gieok.memory.store.embedded.layout import DATABASE, PORT, ROLE, SOCKET, Layout
from gieok.memory.store.embedded.locks import Lock, is_held, polling
from gieok.memory.store.embedded.programs import Programs
from gieok.memory.store.embedded.trouble import disk_is_full, full_disk

# They go on the command line, so an existing home follows each new release.
_SETTINGS = {
    # The socket is the only way in. Its folder is relative to the data folder, so the home's path never matters.
    "listen_addresses": "",
    "unix_socket_directories": "..",
    "unix_socket_permissions": "0700",
    "port": PORT,
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    # A recycled WAL file keeps its old bytes, erased text included.
    "wal_recycle": "off",
    "max_wal_size": "512MB",
    # Even the first line of an ERROR can quote a value, and a crash is reported at LOG with its statement.
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_statement": "none",
    "log_parameter_max_length": "0",
    # These are ceilings: pages are taken only as they are used.
    "shared_buffers": "512MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "512MB",
    "autovacuum_work_mem": "64MB",
    # A parallel index build puts its memory in /dev/shm, which has 64 MB in a container.
    "max_parallel_maintenance_workers": "0",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
}
if sys.platform == "darwin":
    # A plain fsync on macOS stops at the drive's cache.
    _SETTINGS["wal_sync_method"] = "fsync_writethrough"

_ARGUMENTS = tuple(f"--{name}={value}" for name, value in _SETTINGS.items())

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
# Postgres needs each of these, and many ways of copying leave out a folder that is empty.
_OFTEN_EMPTY = """
    pg_commit_ts pg_dynshmem pg_logical/mappings pg_logical/snapshots pg_multixact/members pg_multixact/offsets
    pg_notify pg_replslot pg_serial pg_snapshots pg_stat pg_stat_tmp pg_subtrans pg_tblspc pg_twophase
    pg_wal/archive_status pg_wal/summaries
"""
_RUN_SECONDS = 120

_Command = Sequence[str | Path]


def start(layout: Layout, programs: Programs) -> None:
    """Launch the server, without waiting for it to answer. The caller holds the turn, and no keeper is alive."""
    end_leftovers(layout)
    with Lock(layout.server_lock) as lock:
        is_new = not layout.data.exists()
        data = layout.unfinished_data if is_new else layout.data
        if is_new:
            shutil.rmtree(data, ignore_errors=True)
            _run_to_end(layout, lock, [programs.folder / "initdb", "-D", data, *_INITDB_OPTIONS])
        else:
            _check_major(data, programs)
            _refuse_torn_copy(layout)
            _clear_traces(layout)
            seal.mark_running(layout.folder)
        if programs.given:
            _check_pgvector(layout, lock, data, programs)
        if is_new:
            _put_in_place(layout)
            seal.mark_running(layout.folder)
        _run_under_keeper(layout, lock, [programs.folder / "postgres", "-D", layout.data, *_ARGUMENTS])


def failure(layout: Layout) -> GieokError:
    """Why the program that ran last gave up."""
    log = layout.log.read_text(errors="replace")
    if "no user namespace" in log:
        return SetupError(
            "Postgres does not run as root, and this system forbids the user namespace that gets around that. Run as "
            "an ordinary user (in Docker: --user 1000 -e HOME=/data, with a volume at /data that this user owns), "
            "or set GIEOK_DATABASE_URL to a running Postgres."
        )
    if "No space left on device" in log or full_disk(layout.folder):
        return StoreError(disk_is_full(layout.folder.parent))
    cause = re.search(r"(?:FATAL|PANIC|[Ee]rror): +(?!\s|the database system is)(.+)", log)
    return StoreError(
        f"The embedded Postgres did not start ({cause[1] if cause else 'it gave no reason'}). "
        f"See {layout.log} and try again, or set GIEOK_DATABASE_URL to a running Postgres."
    )


def end_leftovers(layout: Layout) -> None:
    """With no keeper alive, end what is left: a busy backend does not notice that its server was killed."""
    for stop in (signal.SIGQUIT, signal.SIGKILL):
        for _ in polling(5):
            if not is_held(layout.server_lock):
                return
            _signal_processes_in(layout.folder, stop)
    raise StoreError(f"Processes of an earlier Postgres still use {layout.data}. End them, then try again.")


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


def _refuse_torn_copy(layout: Layout) -> None:
    if seal.is_torn(layout.folder):
        raise StoreError(
            f"{layout.folder.parent} was copied while it was in use, or only in part, so messages may be missing. "
            "Copy it again with every program closed, or use `gieok backup`. "
            f"To open it as it is, delete {layout.folder / seal.SEAL}."
        )


def _clear_traces(layout: Layout) -> None:
    """Postgres would take a zombie, or a stranger with the recorded id, for a live server. The lock knows better."""
    (layout.data / "postmaster.pid").unlink(missing_ok=True)
    (layout.folder / f"{SOCKET}.lock").unlink(missing_ok=True)
    layout.data.chmod(0o700)  # A copy or a restored backup may have lost the mode that Postgres insists on.
    for name in _OFTEN_EMPTY.split():
        (layout.data / name).mkdir(mode=0o700, parents=True, exist_ok=True)


def _check_pgvector(layout: Layout, lock: Lock, data: Path, programs: Programs) -> None:
    """Only Postgres knows where it looks for extensions. Asking early keeps unfit programs from shaping a new home."""
    command: _Command = [programs.folder / "postgres", "--single", "-D", data, *_ARGUMENTS, DATABASE]
    version = re.search(r'= "(\d+)\.(\d+)', _run_to_end(layout, lock, command, _PGVECTOR_VERSION))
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


def _run_to_end(layout: Layout, server_lock: Lock, command: _Command, typed: str = "") -> str:
    """Run a Postgres program and return what it printed."""
    done = _run(layout, [*_script("launcher.py"), *command], [server_lock], typed)
    if done.returncode:
        raise failure(layout)
    return done.stdout.decode(errors="replace")


def _run_under_keeper(layout: Layout, server_lock: Lock, command: _Command) -> None:
    keeper = [*_script("keeper.py"), layout.users_lock, str(server_lock.descriptor)]
    with Lock(layout.keeper_lock) as keeper_lock:
        _run(layout, [*keeper, *_script("launcher.py"), *command], [server_lock, keeper_lock], None)


def _signal_processes_in(folder: Path, stop: signal.Signals) -> None:
    """Each Postgres process works in its data folder. A recorded process id may have passed to another program."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "postgres" and Path(process.cwd()).parent == folder.resolve():
                process.send_signal(stop)


def _script(name: str) -> _Command:
    return [sys.executable, "-I", "-S", Path(__file__).with_name(name)]


def _run(layout: Layout, command: _Command, locks: list[Lock], typed: str | None) -> subprocess.CompletedProcess[bytes]:
    """The program gets none of the caller's terminal, pipes, working folder, PG* variables or keys."""
    loader = {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}
    with layout.log.open("wb") as log, suppress(subprocess.TimeoutExpired):
        return subprocess.run(
            command,
            input=(typed or "").encode(),
            stdout=log if typed is None else subprocess.PIPE,
            stderr=log,
            cwd=layout.folder,
            env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC", **loader},
            pass_fds=[lock.descriptor for lock in locks],
            start_new_session=True,
            timeout=_RUN_SECONDS,
        )
    raise StoreError(
        f"Setting up Postgres in {layout.folder} took over {_RUN_SECONDS} seconds. "
        "Check that the home is on a local disk that works, then try again."
    )
