"""Locks that span the whole database and outlast a transaction."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import Connection
from psycopg.rows import scalar_row


@contextmanager
def held(connection: Connection[Any], name: str) -> Iterator[None]:
    """The connection must be in autocommit."""
    cursor, key = connection.cursor(row_factory=scalar_row), [f"gieok {name}"]
    # Polled: waiting inside a statement holds a snapshot, for which the holder's index build or scrub would wait.
    while not cursor.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", key).fetchone():
        time.sleep(0.05)
    try:
        yield
    finally:
        if not connection.closed:
            cursor.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", key)
