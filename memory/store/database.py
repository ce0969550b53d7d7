"""The connection pool, and transactions on it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import psycopg
from pgvector.psycopg.halfvec import HalfVector, HalfVectorBinaryDumper
from psycopg import Connection, errors, sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row, scalar_row
from psycopg_pool import ConnectionPool

from gieok.memory.errors import ErasedMeanwhileError, SetupError, StoreError
from gieok.memory.store import migrate, users
from gieok.memory.store.transaction import Transaction, held
from gieok.memory.store.visibility import NOBODY, Asker

_WAIT_SECONDS = 10

# The pool warns of each dead connection that it replaces, which is no news to someone in a chat.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class Database:
    def __init__(
        self, pool: ConnectionPool[Connection[Any]], *, may_migrate: bool = True, home: Path | None = None
    ) -> None:
        self.pool = pool
        self.home = home  # of the embedded server, if it is that
        with self.connection() as connection:
            self.location = str(home or f"{connection.info.host}:{connection.info.port}/{connection.info.dbname}")
            if not migrate.is_current(connection):
                if not may_migrate:
                    raise SetupError("The database's schema is missing or out of date: run `gieok migrate`.")
                migrate.migrate(connection)
            self.search_path = migrate.search_path(connection)
        # At a stricter level, a write would not see what was committed while it waited for the user's lock.
        # The path is local, so that it holds behind a pooler and leaves a host's connections as they were.
        self._begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path TO {self.search_path}"
        with self.connection(self._begin) as connection:
            oid = connection.cursor(row_factory=scalar_row).execute("SELECT 'halfvec'::regtype::oid").fetchone()
        # pgvector's own registration makes new classes each time, and would change a host's connections for good.
        self._halfvec = type("Dumper", (HalfVectorBinaryDumper,), {"oid": oid})

    @classmethod
    def connect(
        cls, conninfo: Callable[[], str], *, size: int, may_migrate: bool = True, home: Path | None = None
    ) -> Self:
        _probe(conninfo())
        pool = ConnectionPool(
            conninfo,
            kwargs={"autocommit": True, "client_encoding": "utf8", "connect_timeout": _WAIT_SECONDS},
            min_size=1,
            max_size=size,
            timeout=_WAIT_SECONDS,
            # Its back-off doubles without limit; giving up early lets the next request start afresh.
            reconnect_timeout=_WAIT_SECONDS / 2,
            open=True,
        )
        try:
            return cls(pool, may_migrate=may_migrate, home=home)
        except BaseException:
            pool.close()
            raise

    def read(self, asker: Asker = NOBODY) -> AbstractContextManager[Transaction]:
        """A transaction that takes no lock."""
        return self._transaction(self._begin, asker)

    def snapshot(self, asker: Asker) -> AbstractContextManager[Transaction]:
        """A read whose statements all see the same moment."""
        return self._transaction(self._begin.replace("READ COMMITTED", "REPEATABLE READ"), asker)

    @contextmanager
    def write(self, asker: Asker, *, durable: bool = True) -> Iterator[Transaction]:
        """A transaction that excludes the user's other writes. Never call a model inside it.

        Unless `durable`, it does not wait for the disk: for what would simply be done again after a crash.
        """
        opening = self._begin if durable else f"{self._begin}; SET LOCAL synchronous_commit TO off"
        with self._transaction(opening, asker) as tx:
            users.lock(tx)
            yield tx

    @contextmanager
    def connection(self, opening: str = "") -> Iterator[Connection[Any]]:
        """A live connection in autocommit, on which `opening` has run and so proved it alive."""
        try:
            # The pool's own `check` costs a round trip, and sleeps between the dead connections that a restart leaves.
            for others in range(self.pool.max_size, -1, -1):
                with self._borrowed() as connection:
                    try:
                        connection.execute(sql.SQL(opening), prepare=False)
                    except psycopg.OperationalError:
                        if others:
                            continue
                        raise
                    yield connection
                    return
        except errors.InsufficientPrivilege as error:
            raise SetupError(f"The database role lacks a right ({_first_line(error)}): ask for a GRANT.") from None
        except psycopg.OperationalError as error:
            raise StoreError(f"The database failed ({_first_line(error)}): check that it runs, then retry.") from None

    @contextmanager
    def in_schema(self) -> Iterator[Connection[Any]]:
        """For statements that cannot run inside a transaction."""
        with self.connection() as connection:
            found = connection.cursor(row_factory=scalar_row).execute("SHOW search_path").fetchone()
            connection.execute(sql.SQL("SET search_path TO " + self.search_path), prepare=False)
            try:
                yield connection
            finally:
                if not connection.closed:
                    connection.execute("SELECT set_config('search_path', %s, false)", [found])

    @contextmanager
    def migrating(self) -> Iterator[Connection[Any]]:
        with self.in_schema() as connection, held(connection, "migrate"):
            yield connection

    @contextmanager
    def _transaction(self, opening: str, asker: Asker) -> Iterator[Transaction]:
        with self.connection(opening) as connection, connection.cursor(row_factory=dict_row, binary=True) as cursor:
            cursor.adapters.register_dumper(HalfVector, self._halfvec)
            yield Transaction(cursor, asker)
            connection.commit()

    @contextmanager
    def _borrowed(self) -> Iterator[Connection[Any]]:
        """Handed back as it was found, since the pool may be a host's."""
        connection = self.pool.getconn()
        found = connection.autocommit, connection.cursor_factory
        try:
            if not connection.closed:
                connection.autocommit, connection.cursor_factory = True, psycopg.Cursor
            yield connection
        finally:
            # A broken connection can do neither, and the pool replaces it.
            with suppress(psycopg.Error):
                if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    connection.rollback()
                connection.autocommit, connection.cursor_factory = found
            self.pool.putconn(connection)


@dataclass(frozen=True)
class UserStore:
    """The database, bound to one asker."""

    database: Database
    asker: Asker
    clock: Callable[[], datetime]
    erasures: int | None = None  # the fence: writes fail once the user's count differs

    def read(self) -> AbstractContextManager[Transaction]:
        return self.database.read(self.asker)

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Transaction]:
        with self.database.write(self.asker, durable=durable) as tx:
            if self.erasures is not None and users.profile(tx).erasures != self.erasures:
                raise ErasedMeanwhileError
            yield tx


def _probe(conninfo: str) -> None:
    """Connect once directly: the pool would only report a timeout, and not its cause."""
    try:
        conninfo_to_dict(conninfo)
    except psycopg.ProgrammingError:
        # libpq's message would quote the password.
        raise SetupError("GIEOK_DATABASE_URL should look like postgresql://user:password@host:5432/database.") from None
    try:
        psycopg.connect(conninfo, connect_timeout=_WAIT_SECONDS).close()
    except psycopg.OperationalError as error:
        raise StoreError(
            f"Cannot reach the database ({_first_line(error)}): "
            "check GIEOK_DATABASE_URL, or unset it to use the built-in server."
        ) from None


def _first_line(error: psycopg.Error) -> str:
    return " ".join(str(error).partition("\n")[0].split())
