"""A transaction bound to whoever is asking, and the locks that outlast one."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from psycopg import Connection, Cursor
from psycopg.abc import QueryNoTemplate
from psycopg.rows import scalar_row

from gieok.memory.store.visibility import Asker

Row = dict[str, Any]
T = TypeVar("T")


class Transaction:
    """Runs SQL with named parameters, among which are always the asker's, such as `%(user)s`."""

    def __init__(self, cursor: Cursor[Row], asker: Asker) -> None:
        self.cursor = cursor
        self.user_id = asker.user_id
        self._bound = asker.parameters

    def run(self, query: QueryNoTemplate, **parameters: Any) -> int:
        """Returns how many rows it touched."""
        return self.cursor.execute(query, {**parameters, **self._bound}).rowcount

    def run_many(self, query: QueryNoTemplate, rows: Iterable[Mapping[str, Any]]) -> None:
        self.cursor.executemany(query, [{**row, **self._bound} for row in rows])

    def rows(self, query: QueryNoTemplate, **parameters: Any) -> list[Row]:
        self.run(query, **parameters)
        return self.cursor.fetchall()

    def records(self, make: Callable[..., T], query: QueryNoTemplate, **parameters: Any) -> list[T]:
        return [make(**row) for row in self.rows(query, **parameters)]

    def column(self, query: QueryNoTemplate, **parameters: Any) -> list[Any]:
        return [next(iter(row.values())) for row in self.rows(query, **parameters)]

    def value(self, query: QueryNoTemplate, **parameters: Any) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(query, **parameters)), None)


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
