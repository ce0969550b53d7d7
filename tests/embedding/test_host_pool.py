import psycopg
import pytest
from psycopg import rows
from psycopg_pool import AsyncConnectionPool, ConnectionPool
from typer.testing import CliRunner

from gieok import SetupError, build_graph, memory_vector_store
from gieok.cli.upkeep_commands import commands
from tests.support.model import candidate, keeping
from tests.support.world import Chat, texts


def configure(connection):
    connection.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
    connection.execute("SET search_path TO shop, public")
    connection.commit()


def condition(pool):
    with pool.connection() as connection:
        found = [connection.info.transaction_status, connection.info.backend_pid]
        found += [connection.autocommit, connection.isolation_level, connection.row_factory, connection.cursor_factory]
        return [*found, connection.cursor(row_factory=rows.tuple_row).execute("SHOW search_path").fetchone()]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"autocommit": True, "row_factory": rows.dict_row, "prepare_threshold": None},
        {"row_factory": rows.namedtuple_row, "cursor_factory": psycopg.ClientCursor},
    ],
    ids=["default", "dicts", "client cursor"],
)
def test_a_hosts_one_connection_serves_everything_and_goes_back_as_it_was(model, new_database, open_memory, options):
    url = new_database("template0")
    with ConnectionPool(url, kwargs=options, min_size=1, max_size=1, configure=configure, timeout=20) as pool:
        before = condition(pool)
        model.will("extract", keeping(candidate("I keep bees")))
        with open_memory(pool=pool) as memory:
            chat = Chat(build_graph(memory), "mina")
            chat.say("I keep bees", durability="async")
            chat.end()
            assert [found.page_content for found in memory_vector_store(memory, "mina").similarity_search("bees")] == [
                "I keep bees"
            ]
            chat.say("Forget everything about bees")
            assert chat.ask("yes").startswith("Erased")
            assert not memory.sweep().errors
        assert condition(pool) == before


def test_an_async_pool_is_refused_by_name(open_memory, database_url):
    with pytest.raises(SetupError, match="ConnectionPool"):
        open_memory(pool=AsyncConnectionPool(database_url, open=False))


def test_find_user_decides_whatever_the_context_says(model, memory):
    graph = build_graph(memory, find_user=lambda config, context: config["configurable"]["account"])
    config = {"configurable": {"thread_id": "t1", "account": 42}}
    graph.invoke({"messages": [("user", "hello")]}, config, context={"user_id": "eve"})
    assert texts(memory.user("42").transcript("t1")) == ["hello", "Noted."]
    assert memory.user("eve").sessions() == []


def test_with_migration_forbidden_the_command_does_it(model, new_database, open_memory, monkeypatch):
    url = new_database("template0")
    monkeypatch.setenv("GIEOK_AUTO_MIGRATE", "false")
    monkeypatch.setenv("GIEOK_DATABASE_URL", url)
    with pytest.raises(SetupError, match="gieok migrate"):
        open_memory(database_url=url)

    assert CliRunner().invoke(commands, ["migrate"]).exit_code == 0

    assert Chat(build_graph(open_memory(database_url=url)), "mina").ask("hello") == "Noted."
