"""File locks as signs of life: the kernel drops one when its holder dies, however it dies.

These are plain `flock`s, since they have to be shared, and to be handed down to other programs.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

if sys.platform != "win32":
    import fcntl

_open_locks: set["Lock"] = set()


class Lock:
    """Taken on creation. With `wait=False`, raises BlockingIOError if it cannot be had at once."""

    def __init__(self, path: Path, *, shared: bool = False, wait: bool = True) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        _open_locks.add(self)
        try:
            fcntl.flock(self.descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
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


def is_free(path: Path, *, shared: bool = False) -> bool:
    try:
        Lock(path, shared=shared, wait=False).close()
    except BlockingIOError:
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
