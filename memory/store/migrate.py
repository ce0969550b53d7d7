"""Numbered migrations: each is a folder of SQL files under `migrations/`, and may have a backfill in `backfills.py`.

A migration's SQL is one transaction, and so is each batch of its backfill. Every such step takes the lock and reads
afresh what is left, so any number of processes can share the work, or take it up after one was killed.
"""

import re
from pathlib import Path
from typing import Any

from psycopg import Connection, errors, sql
from psycopg.rows import dict_row, scalar_row
from psycopg.types.json import Jsonb

from gieok.memory.errors import SetupError
from gieok.memory.store import locks
from gieok.memory.store.backfills import BACKFILLS
from gieok.memory.store.transaction import Transaction

SCHEMA = "gieok"
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9]*"))

_OLDEST_PGVECTOR = (0, 8)


def is_current(connection: Connection[Any]) -> bool:
    version = _version(connection)
    return version == len(MIGRATIONS) and not _is_backfilling(connection, version)


def migrate(connection: Connection[Any]) -> None:
    """Bring the schema up to date. The connection must be in autocommit."""
    while not is_current(connection):
        for _ in locks.attempts("migrate"):
            with connection.transaction():
                # At a stricter level, it might not see what the lock's last holder committed.
                connection.execute(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {locks.limit_on_waiting()}")
                if locks.take_for_transaction(connection, "migrate"):
                    _step(connection)
                    break


def run_foreign(tx: Transaction, script: str) -> None:
    """Run a library's migration inside our transaction, outside which nothing would keep its tables in our schema."""
    script = re.sub(r"^(BEGIN|COMMIT);$|(?<= INDEX) CONCURRENTLY", "", script, flags=re.MULTILINE)
    tx.cursor.connection.execute(script.encode(), prepare=False)


def search_path(connection: Connection[Any]) -> str:
    """Our schema, then pgvector's, wherever the operator installed it."""
    installed = "FROM pg_extension WHERE extname = 'vector'"
    version = _value(connection, f"SELECT extversion {installed}")
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise SetupError(
            f"pgvector {version} is too old: install 0.8 or later, then run ALTER EXTENSION vector UPDATE."
        )
    return f"{SCHEMA}, {_value(connection, f'SELECT extnamespace::regnamespace::text {installed}')}"


def _step(connection: Connection[Any]) -> None:
    version = _version(connection)
    if version == 0:
        _create_schema(connection)
    connection.execute("SELECT set_config('search_path', %s, true)", [search_path(connection)])
    if _is_backfilling(connection, version):
        _backfill_batch(connection, version)
    elif version < len(MIGRATIONS):
        _apply(connection, version + 1)


def _apply(connection: Connection[Any], number: int) -> None:
    for file in sorted(MIGRATIONS[number - 1].glob("*.sql")):
        connection.execute(file.read_bytes())
    # Recorded before the backfill, so that an older release already refuses to open the store.
    connection.execute("INSERT INTO migrations VALUES (%s)", [number])
    if number in BACKFILLS:
        connection.execute("INSERT INTO backfills VALUES (%s)", [number])


def _backfill_batch(connection: Connection[Any], number: int) -> None:
    after = _value(connection, "SELECT reached FROM backfills WHERE number = %s", number)
    reached = BACKFILLS[number](connection.cursor(row_factory=dict_row), after)
    if reached is None:
        connection.execute("DELETE FROM backfills WHERE number = %s", [number])
    else:
        connection.execute("UPDATE backfills SET reached = %s WHERE number = %s", [Jsonb(reached), number])


def _is_backfilling(connection: Connection[Any], number: int) -> bool:
    query = f"SELECT 1 FROM {SCHEMA}.backfills WHERE number = %s"
    return number in BACKFILLS and bool(_value(connection, query, number))


def _version(connection: Connection[Any]) -> int:
    # Unlike to_regclass, a query of the catalogue sees what another process has just committed.
    if not _value(connection, "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'migrations'", SCHEMA):
        return 0
    version: int = _value(connection, f"SELECT coalesce(max(number), 0) FROM {SCHEMA}.migrations")
    if version > len(MIGRATIONS):
        raise SetupError(
            f"This database was written by a newer Gieok (schema {version}; this one knows {len(MIGRATIONS)}) "
            "and was left untouched: upgrade Gieok."
        )
    return version


def _create_schema(connection: Connection[Any]) -> None:
    if _value(connection, "SHOW server_encoding") != "UTF8":
        raise SetupError("The database's encoding is not UTF8: create one with ENCODING 'UTF8' and point Gieok to it.")
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (errors.FeatureNotSupported, errors.UndefinedFile, errors.InsufficientPrivilege):
        raise SetupError(
            "The database lacks pgvector: install 0.8 or later, and run CREATE EXTENSION vector as its administrator."
        ) from None
    # IF NOT EXISTS would still ask for the right to create schemas, which an operator may withhold.
    if not _value(connection, "SELECT 1 FROM pg_namespace WHERE nspname = %s", SCHEMA):
        connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(SCHEMA)))
    connection.execute(f"CREATE TABLE {SCHEMA}.migrations (number integer PRIMARY KEY)")


def _value(connection: Connection[Any], query: str, *parameters: object) -> Any:
    return connection.cursor(row_factory=scalar_row).execute(query, parameters).fetchone()
