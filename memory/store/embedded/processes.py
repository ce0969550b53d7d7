"""Running Postgres programs apart from the caller, and ending those that a killed server left behind."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gieok.memory.errors import GieokError, SetupError, StoreError
from gieok.memory.store.embedded.layout import Layout
from gieok.memory.store.embedded.locks import Lock, is_held

Command = Sequence[str | Path]


def polling(seconds: float) -> Iterator[None]:
    """Yields at once, then after ever longer pauses, until the time is up."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        yield
        time.sleep(min(0.005 + waited / 20, 0.25))


def run_to_end(layout: Layout, server_lock: Lock, command: Command, typed: str = "") -> str:
    """Run a Postgres program and return what it printed."""
    done = _run(layout, [*_script("launcher.py"), *command], [server_lock], typed)
    if done.returncode:
        raise failure(layout)
    return done.stdout.decode(errors="replace")


def run_under_keeper(layout: Layout, server_lock: Lock, command: Command) -> None:
    keeper = [*_script("keeper.py"), layout.users_lock, str(server_lock.descriptor)]
    with Lock(layout.keeper_lock) as keeper_lock:
        _run(layout, [*keeper, *_script("launcher.py"), *command], [server_lock, keeper_lock], None)


def failure(layout: Layout) -> GieokError:
    """Why the program that ran last gave up."""
    log = layout.log.read_text(errors="replace")
    if "no user namespace" in log:
        return SetupError(
            "Postgres does not run as root, and this system forbids the user namespace that gets around that. Run as "
            "an ordinary user (in Docker: --user 1000 -e HOME=/data, with a volume at /data that this user owns), "
            "or set GIEOK_DATABASE_URL to a running Postgres."
        )
    cause = re.search(r"(?:FATAL|PANIC|[Ee]rror): +(?!\s|the database system is)(.+)", log)
    return StoreError(
        f"The embedded Postgres did not start ({cause[1] if cause else 'it gave no reason'}). "
        f"See {layout.log} and try again, or set GIEOK_DATABASE_URL to a running Postgres."
    )


def end_leftovers(layout: Layout) -> None:
    """With no keeper alive, end what is left: a busy backend does not notice that its server was killed."""
    for _ in polling(30):
        if not is_held(layout.server_lock):
            return
        _quit_processes_in(layout.folder)
    raise StoreError(f"Processes of an earlier Postgres still use {layout.data}. End them, then try again.")


def _quit_processes_in(folder: Path) -> None:
    """Each Postgres process works in its data folder. A recorded process id may have passed to another program."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "postgres" and Path(process.cwd()).parent == folder.resolve():
                process.send_signal(signal.SIGQUIT)


def _script(name: str) -> Command:
    return [sys.executable, "-I", "-S", Path(__file__).with_name(name)]


def _run(layout: Layout, command: Command, locks: list[Lock], typed: str | None) -> subprocess.CompletedProcess[bytes]:
    """The program gets none of the caller's terminal, pipes, working folder, PG* variables or keys."""
    loader = {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}
    with layout.log.open("wb") as log:
        return subprocess.run(
            command,
            input=(typed or "").encode(),
            stdout=log if typed is None else subprocess.PIPE,
            stderr=log,
            cwd=layout.folder,
            env={"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC", **loader},
            pass_fds=[lock.descriptor for lock in locks],
            start_new_session=True,
        )
