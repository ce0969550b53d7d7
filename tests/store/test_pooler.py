"""Behind PgBouncer in transaction mode, with a plain URL."""

import io
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg_pool import ConnectionPool

from gieok import Memory, Turn, build_graph, memory_vector_store
from gieok.memory.store import vector_index
from tests.store.test_database import run
from tests.support.model import candidate, keeping
from tests.support.world import Chat, tables_holding, texts

INDEXES = "SELECT indisvalid FROM pg_index WHERE indexrelid::regclass::text ~ 'passages_near_'"


@pytest.fixture
def memory(model, open_memory, pooled, database_url):
    return open_memory(database_url=pooled(database_url))


def test_the_pooler_loses_what_a_session_sets(pooled, database_url):
    with psycopg.connect(pooled(database_url), autocommit=True) as connection:
        connection.execute("SET search_path TO gieok")
        assert connection.execute("SELECT current_schema()").fetchone() == ("public",)
        with pytest.raises(psycopg.errors.InvalidSqlStatementName):
            connection.execute("SELECT 1", prepare=True)


def test_first_starts_at_once_make_every_table_in_our_schema(new_database, open_memory, pooled):
    url = new_database("template0")
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(lambda _: build_graph(open_memory(database_url=pooled(url))), range(5)))
    columns = "SELECT table_schema, table_name, column_name FROM information_schema.columns"
    query = f"{columns} WHERE table_schema IN ('gieok', 'public') ORDER BY 1, 2, 3"
    assert run(url, query) == run(new_database(), query)
    assert run(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_more_users_than_server_connections_talk_export_and_forget(model, memory, graph, database_url):
    model.always["extract"] = keeping(candidate("I work at Zorblax"))

    def live(name):
        user, chat = memory.user(name), Chat(graph, name)
        chat.say("I work at Zorblax", durability="async")
        for number in range(6):
            assert chat.ask(f"Shelf {number} is {name}'s") == "Noted."
        chat.end()
        assert texts(user.memories()) == ["I work at Zorblax"]
        found = memory_vector_store(memory, name).similarity_search("work")
        assert [document.page_content for document in found] == ["I work at Zorblax"]
        user.export(export := io.BytesIO())
        assert f"Shelf 5 is {name}'s".encode() in export.getvalue()
        assert "checkpoint_blobs" in user.verify(word="Zorblax").found
        assert user.verify(user.forget(about="Zorblax").id, word="Zorblax").clean

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(live, [f"user{number}" for number in range(6)]))
    assert not memory.sweep().errors
    assert not tables_holding(database_url, "Zorblax")


@pytest.mark.parametrize(("strategy", "left"), [("keep_latest", 1), ("delete", 0)])
def test_threads_are_pruned(graph, chat, strategy, left):
    talk = chat()
    talk.say("hello", durability="sync")
    graph.checkpointer.prune([talk.thread], strategy=strategy)
    assert len(list(graph.get_state_history(talk.config))) == left


def test_a_hosts_pool_may_lead_to_the_pooler_and_keeps_its_threshold(open_memory, pooled, database_url):
    with ConnectionPool(pooled(database_url), min_size=1, max_size=1, kwargs={"prepare_threshold": 0}) as pool:
        mina = open_memory(database_url=None, pool=pool).user("mina")
        mina.record("s", [Turn("user", "I keep bees")])
        assert texts(mina.recall("bees").hits) == ["I keep bees"]
        with pool.connection() as connection:
            assert connection.prepare_threshold == 0


def test_a_direct_connection_still_prepares_its_statements(open_memory):
    owner = open_memory(pool_size=1).user("mina")._owner
    with owner.read() as tx:
        assert [tx.value("SELECT count(*) FROM pg_prepared_statements") for _ in range(10)][-1] > 0


def test_an_index_build_gives_way_to_a_long_transaction_and_is_made_good_later(memory, database_url, monkeypatch):
    database = memory._engine.database
    with monkeypatch.context() as patch, psycopg.connect(database_url) as other:
        patch.setattr(vector_index, "_WAIT_SECONDS", 0.2)
        other.execute("LOCK gieok.passages IN ROW EXCLUSIVE MODE")
        vector_index.build(database, "mina", 8)
    assert run(database_url, INDEXES) == [(False,)]
    vector_index.build(database, "mina", 8)
    assert run(database_url, INDEXES) == [(True,)]


def test_a_backup_is_made_and_restored_through_the_pooler(memory, mina, pooled, database_url, tmp_path):
    mina.remember("Zorblax owes me money")
    mina.remember("I keep bees")
    backup = memory.backup(tmp_path)
    mina.forget(about="Zorblax")
    mina.remember("I play the oboe")
    assert Memory.restore(backup.path, database_url=pooled(database_url), replace=True).erasures == 1
    assert texts(mina.memories()) == ["I keep bees"]
