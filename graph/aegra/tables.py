"""Aegra's tables, in our schema and over our connection settings, so that one transaction can erase from both."""

from concurrent.futures import ThreadPoolExecutor

from aegra_api.core.migrations import get_alembic_config
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import URL
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from gieok.memory.errors import SetupError
from gieok.memory.store import aegra
from gieok.memory.store.database import Database
from gieok.memory.store.migrate import SCHEMA

# Unlike asyncpg, Aegra's own choice, psycopg takes every libpq option and the embedded server's socket.
_DRIVER = "postgresql+psycopg"


def set_up_server_tables(database: Database, *, may_migrate: bool) -> None:
    config = get_alembic_config()
    revisions = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with database.read() as tx:
        version = aegra.version(tx)
    if version == revisions[0]:
        return
    if version not in (None, *revisions):
        raise SetupError("The server's tables were made by a newer Aegra and were left untouched: upgrade Gieok.")
    if not may_migrate:
        raise SetupError("The server's tables are missing or out of date: run `gieok migrate` with the `serve` extra.")
    config.attributes["sqlalchemy.url"] = URL.create(_DRIVER, query=aegra.options_in_schema(database))
    # Alembic starts an event loop, and on the main thread it would also take over logging.
    with database.migrating(), ThreadPoolExecutor(1) as aside:
        aside.submit(command.upgrade, config, "head").result()


def server_engine(database: Database) -> AsyncEngine:
    return create_async_engine(
        f"{_DRIVER}://",
        async_creator=lambda: aegra.connect(database),
        pool_size=database.pool.max_size,
        pool_pre_ping=True,
        hide_parameters=True,
        execution_options={"schema_translate_map": {None: SCHEMA}},
    )
