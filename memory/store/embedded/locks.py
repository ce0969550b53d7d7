"""File locks as signs of life: the kernel drops one when its holder dies, however it dies.

These are plain `flock`s, since they have to be shared, and to be handed down to other programs.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from gieok.memory.errors import StoreError

if sys.platform != "win32":
    import fcntl

_open_locks: set["Lock"] = set()


class LockBusyError(StoreError):
    """Another process did not let go in time."""


class Lock:
    """Taken on creation. Raises LockBusyError if it cannot be had within `patience` seconds."""

    def __init__(self, path: Path, *, shared: bool = False, patience: float = 60) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        _open_locks.add(self)
        try:
            for _ in polling(patience):
                with suppress(BlockingIOError):
                    fcntl.flock(self.descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                    return
            raise LockBusyError(
                f"Another process has held {path} for {patience:.0f} seconds. Try again, and if it stays so, "
                "end the process that `lsof` shows for that file: nothing that was stored is lost by that."
            )
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self in _open_locks

    def is_on(self, path: Path) -> bool:
        """False once the locked file has been moved or removed."""
        return path.exists() and os.path.samestat(os.fstat(self.descriptor), path.stat())

    def close(self) -> None:
        """Let go. A program that was handed the descriptor goes on holding the lock."""
        with suppress(KeyError):
            _open_locks.remove(self)
            os.close(self.descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def polling(seconds: float) -> Iterator[None]:
    """Yields at once, then after ever longer pauses, until the time is up."""
    started = time.monotonic()
    yield
    while (waited := time.monotonic() - started) < seconds:
        time.sleep(min(0.005 + waited / 20, 0.25))
        yield


def is_free(path: Path, *, shared: bool = False) -> bool:
    try:
        Lock(path, shared=shared, patience=0).close()
    except LockBusyError:
        return False
    return True


def is_held(path: Path) -> bool:
    """Whether someone has the lock to themselves. Two who ask at once do not take each other for its holder."""
    return not is_free(path, shared=True)


def _close_inherited() -> None:
    """A forked child would otherwise hold its parent's locks for as long as it lives."""
    for lock in list(_open_locks):
        lock.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_close_inherited)
