"""Numbered migrations: each is a folder of SQL files under `migrations/`, applied whole or not at all."""

from pathlib import Path
from typing import Any

from psycopg import Connection, errors, sql
from psycopg.rows import scalar_row

from gieok.memory.errors import SetupError
from gieok.memory.store.transaction import held

SCHEMA = "gieok"

_MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9]*"))
_OLDEST_PGVECTOR = (0, 8)


def is_current(connection: Connection[Any]) -> bool:
    return _version(connection) == len(_MIGRATIONS)


def migrate(connection: Connection[Any]) -> None:
    """Bring the schema up to date. The connection must be in autocommit."""
    with held(connection, "migrate"):
        for number, folder in list(enumerate(_MIGRATIONS, 1))[_version(connection) :]:
            with connection.transaction():
                if number == 1:
                    _create_schema(connection)
                connection.execute("SELECT set_config('search_path', %s, true)", [search_path(connection)])
                for file in sorted(folder.glob("*.sql")):
                    connection.execute(file.read_bytes())
                connection.execute("INSERT INTO migrations VALUES (%s)", [number])


def search_path(connection: Connection[Any]) -> str:
    """Our schema, then pgvector's, wherever the operator installed it."""
    installed = "FROM pg_extension WHERE extname = 'vector'"
    version = _value(connection, f"SELECT extversion {installed}")
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise SetupError(
            f"pgvector {version} is too old: install 0.8 or later, then run ALTER EXTENSION vector UPDATE."
        )
    return f"{SCHEMA}, {_value(connection, f'SELECT extnamespace::regnamespace::text {installed}')}"


def _version(connection: Connection[Any]) -> int:
    # Unlike to_regclass, a query of the catalogue sees what another process has just committed.
    if not _value(connection, "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'migrations'", SCHEMA):
        return 0
    version: int = _value(connection, f"SELECT coalesce(max(number), 0) FROM {SCHEMA}.migrations")
    if version > len(_MIGRATIONS):
        raise SetupError(
            f"This database was written by a newer Gieok (schema {version}; this one knows {len(_MIGRATIONS)}) "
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
