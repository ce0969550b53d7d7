"""The server's own connections to our database."""

import asyncio

from psycopg import AsyncConnection
from psycopg.conninfo import conninfo_to_dict

from gieok.memory.store.database import Database
from gieok.memory.store.migrate import SCHEMA


async def connect(database: Database) -> AsyncConnection:
    # Asking for the embedded server's address also starts it again, if it has died.
    conninfo = await asyncio.to_thread(_conninfo, database)
    return await AsyncConnection.connect(conninfo, client_encoding="utf8", connect_timeout=10)


def options_in_schema(database: Database) -> dict[str, str]:
    """The libpq options of a connection whose unqualified tables are made in our schema."""
    options = {name: str(value) for name, value in conninfo_to_dict(_conninfo(database)).items()}
    return {**options, "options": f"{options.get('options', '')} -c search_path={SCHEMA}"}


def _conninfo(database: Database) -> str:
    conninfo = database.pool.conninfo
    return conninfo() if callable(conninfo) else conninfo
