"""`gieok serve` on an empty database behind PgBouncer."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from gieok.graph import aegra
from gieok.memory.store import aegra as stored
from gieok.memory.store.migrate import run_foreign
from tests.conftest import administer
from tests.server.conversations import (  # noqa: F401
    test_a_reply_streams_and_another_thread_recalls_what_was_said,
    test_forgetting_interrupts_and_the_answer_brings_the_receipt,
    test_ordinary_turns_retire_nothing_and_are_checkpointed_in_postgres,
)
from tests.server.serving import client_of, new_user, serving

pytestmark = pytest.mark.skipif(not aegra.is_installed(), reason="needs Python 3.12 and the `serve` extra")


@pytest.fixture(scope="module")
def server(quick_folder, postgres, pooled):
    administer(postgres, "CREATE DATABASE pooled TEMPLATE template0")
    direct = make_conninfo(postgres, dbname="pooled")
    with serving(quick_folder, GIEOK_DATABASE_URL=pooled(direct)) as server:
        server.database_url = direct
        yield server


@pytest.fixture
def user(server):
    return new_user(server.memory)


@pytest.fixture
def client(server, user):
    return client_of(server, user)


def test_an_older_aegras_tables_are_brought_up_to_date(new_database, open_memory, pooled):
    from aegra_api.core.migrations import get_alembic_config

    from gieok.graph.aegra import tables

    database = open_memory(database_url=pooled(new_database()))._engine.database
    steps = tables._upgrade_script(get_alembic_config(), None).split("-- Running upgrade")
    with database.migrating() as tx:
        run_foreign(tx, "--".join(steps[:4]))
        older = stored.version(tx)
    aegra.migrate(database)
    with database.read() as tx:
        assert older not in (None, stored.version(tx))
        assert stored.exist(tx)


def test_the_servers_tables_are_in_our_schema(server):
    with psycopg.connect(server.database_url) as connection:
        query = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('gieok', 'public')"
        tables = connection.execute(query).fetchall()
    assert {("gieok", "runs"), ("gieok", "alembic_version"), ("gieok", "checkpoints")} <= set(tables)
    assert {schema for schema, _ in tables} == {"gieok"}
