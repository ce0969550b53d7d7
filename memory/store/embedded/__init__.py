"""A private Postgres in the home folder, for people who have set up no database. All users of a home share it."""

import errno
import logging
import os
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from gieok.memory.errors import SetupError, StoreError
from gieok.memory.store.embedded import processes
from gieok.memory.store.embedded.layout import Layout, conninfo_for, is_answering
from gieok.memory.store.embedded.locks import Lock, is_free, is_held, polling
from gieok.memory.store.embedded.programs import cached_programs, given_programs
from gieok.memory.store.embedded.trouble import disk_is_full, trouble_in

_log = logging.getLogger(__name__)

_PATIENCE = 120  # Seconds; recovery after a crash replays the WAL before the server answers.
_STOP_SECONDS = 40  # More than the keeper takes at its slowest.


class EmbeddedServer:
    """The private Postgres of a home. It runs while any process has such an object attached.

    `binaries` is a folder of installed Postgres programs. Without it they are downloaded, once.
    """

    def __init__(self, home: Path, binaries: Path | None = None) -> None:
        self.folder = home.expanduser().absolute() / "postgres"
        self._layout = Layout(self.folder)
        self._binaries = binaries.expanduser().absolute() if binaries else None
        self._hold: Lock | None = None
        self._leaving = False
        # By process id, since a fork may copy a mutex while another thread has it.
        self._mutexes: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)

    def attach(self) -> str:
        """Count as a user, see that the server runs, and return its libpq connection string. Call it at will."""
        if sys.platform == "win32":
            raise SetupError(
                "The embedded Postgres needs Linux, macOS or WSL. "
                "Set GIEOK_DATABASE_URL to a running Postgres with pgvector 0.8 or later."
            )
        with self._mutexes[os.getpid()]:
            try:
                return self._serve(self._hold) if self._hold and self._hold.is_open else self._join()
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise StoreError(disk_is_full(self.folder.parent)) from error
                raise SetupError(
                    f"Cannot use {error.filename or self.folder} ({error.strerror}). "
                    "Put that right, or choose another home on a local disk that you can write to."
                ) from error

    def detach(self) -> None:
        """Stop counting as a user. For the last one, this returns when the server has stopped."""
        self._leaving = True  # Another thread may be waiting in `attach`, for a server that will never answer.
        with self._mutexes[os.getpid()]:
            hold, self._hold, self._leaving = self._hold, None, False
            if hold is None or not hold.is_open:
                return
            try:
                # A home that was removed or moved cannot be watched; its keeper stops the server all the same.
                with hold, suppress(FileNotFoundError), Lock(self._layout.turn_lock, patience=_STOP_SECONDS):
                    hold.close()
                    self._await_stop_if_last()
            except StoreError as error:
                # The caller's work is done, and must not look as if it had failed.
                _log.warning("The embedded Postgres may still be running. %s", error)

    def is_in_use(self) -> bool:
        """Whether anything is attached to this home."""
        users = self._layout.users_lock
        return users.exists() and not is_free(users) and not is_held(users)

    def _join(self) -> str:
        self._layout.make_private()
        hold = Lock(self._layout.users_lock, shared=True, patience=_STOP_SECONDS)
        try:
            conninfo = self._serve(hold)
        except BaseException:
            hold.close()
            raise
        self._hold = hold
        return conninfo

    def _serve(self, hold: Lock) -> str:
        """While the hold lasts, no keeper can begin to stop a server."""
        if not hold.is_on(self._layout.users_lock):
            raise StoreError(f"{self.folder} was moved or removed while in use. Restart this program.")
        conninfo = conninfo_for(self.folder)
        if is_answering(conninfo) and is_held(self._layout.keeper_lock):
            return conninfo
        # Before the turn, which nobody should have to wait a download for.
        programs = given_programs(self._binaries) if self._binaries else cached_programs()
        with Lock(self._layout.turn_lock, patience=2 * _PATIENCE):
            if not self._comes_up(conninfo):
                processes.start(self._layout, programs)
                if not self._comes_up(conninfo):
                    raise processes.failure(self._layout)
        return conninfo

    def _comes_up(self, conninfo: str) -> bool:
        """Wait for a server that is starting or recovering. False if there is none, or it gave up."""
        for _ in polling(_PATIENCE):
            if not is_held(self._layout.keeper_lock):
                return False
            if is_answering(conninfo):
                return True
            if self._leaving:
                break
        raise StoreError(
            trouble_in(self.folder.parent)
            or f"The embedded Postgres in {self.folder} does not answer. "
            "Close every program that uses this home, then try again."
        )

    def _await_stop_if_last(self) -> None:
        for _ in polling(_STOP_SECONDS):
            taken = not is_free(self._layout.users_lock)
            # If it is the keeper who has taken it, this waits until the server has stopped.
            Lock(self._layout.users_lock, shared=True, patience=_STOP_SECONDS).close()
            if not is_held(self._layout.keeper_lock):
                processes.end_leftovers(self._layout)
                return
            if taken:
                return
