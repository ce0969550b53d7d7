"""The locks that all users of a database share, and how long any lock is waited for."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from psycopg import Connection
from psycopg.rows import scalar_row

from gieok.memory.errors import StoreError
from gieok.memory.forking import Lock, PerProcess

PATIENCE_SECONDS = 300.0
ADVICE = (
    "Gave up waiting for a database lock: retry once other work has finished, "
    "or end the process that holds it, which pg_locks and pg_stat_activity show."
)

_PLACES = 2  # for the write that has a user's lock, and the one that is next


class WriteQueues:
    """A user's further writes wait here, without a connection, so that one user cannot take all of the pool's."""

    def __init__(self) -> None:
        self._by_user = PerProcess(WeakValueDictionary[str, threading.Semaphore])
        self._lock = Lock()

    @contextmanager
    def place(self, user_id: str) -> Iterator[None]:
        with self._lock:
            places = self._by_user().setdefault(user_id, threading.Semaphore(_PLACES))
        if not places.acquire(timeout=PATIENCE_SECONDS):
            raise StoreError(ADVICE)
        try:
            yield
        finally:
            places.release()


def limit_on_waiting() -> str:
    return f"SET LOCAL lock_timeout TO {PATIENCE_SECONDS * 1000:.0f}"


def attempts(name: str) -> Iterator[None]:
    """Polled: waiting inside a statement holds a snapshot, for which the holder's index build or scrub would wait."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)
    raise StoreError(f"Another process has not finished its turn to {name}. {ADVICE}")


def take_for_transaction(connection: Connection[Any], name: str) -> bool:
    return _call(connection, "pg_try_advisory_xact_lock", name)


@contextmanager
def held(connection: Connection[Any], name: str) -> Iterator[None]:
    """Across transactions, and so never behind a pooler. The connection must be in autocommit."""
    for _ in attempts(name):
        if _call(connection, "pg_try_advisory_lock", name):
            break
    try:
        yield
    finally:
        if not connection.closed:
            _call(connection, "pg_advisory_unlock", name)


def _call(connection: Connection[Any], function: str, name: str) -> bool:
    cursor = connection.cursor(row_factory=scalar_row)
    return bool(cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [f"gieok {name}"]).fetchone())
