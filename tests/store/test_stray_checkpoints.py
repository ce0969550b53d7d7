"""Behind a pooler, release 0.1.0 kept its checkpoints in `public`, perhaps beside those of a host's own graph."""

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

from gieok import build_graph
from tests.store.test_upgrade import database_url, run  # noqa: F401
from tests.support.world import Chat, tables_holding, texts

TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


@pytest.fixture
def url(database_url):  # noqa: F811
    for table in (*TABLES, "checkpoint_migrations"):
        run(database_url, f"ALTER TABLE gieok.{table} SET SCHEMA public")
    run(database_url, "UPDATE gieok.users SET erasures = 0")
    return database_url


def rows(url, schema):
    return [sorted(run(url, f"SELECT t::text FROM {schema}.{table} AS t")) for table in TABLES]


def host_says(url, thread, text):
    with psycopg.connect(url, autocommit=True, options="-c search_path=public") as connection:
        builder = StateGraph(MessagesState).add_node("shop", lambda _: {}).add_edge(START, "shop")
        graph = builder.compile(checkpointer=PostgresSaver(connection))
        graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})


def test_they_move_whole_and_their_threads_go_on(model, url, open_memory):
    before = rows(url, "public")
    memory = open_memory()
    assert rows(url, "gieok") == before
    assert rows(url, "public") == [[], [], []]
    chat = Chat(build_graph(memory), "mina", "talk")
    earlier = texts(chat.messages)
    chat.say("Here I am again")
    assert earlier
    assert texts(chat.messages) == [*earlier, "Here I am again", "Noted."]


def test_forget_reaches_them_though_no_graph_is_built(url, open_memory):
    mina = open_memory().user("mina")
    assert "checkpoint_blobs" in mina.verify(word="Bluefinch").found
    assert mina.verify(mina.forget(everything=True).id, word="Bluefinch").clean
    assert not tables_holding(url, "Bluefinch")


def test_those_that_an_erasure_missed_are_dropped(model, url, open_memory):
    run(url, "UPDATE gieok.users SET erasures = 1 WHERE user_id = 'mina'")
    memory = open_memory()
    assert rows(url, "public") == [[], [], []]
    assert run(url, "SELECT DISTINCT thread_id FROM gieok.checkpoints") == [("대화",)]
    before = texts(memory.user("mina").transcript("talk"))
    Chat(build_graph(memory), "mina", "talk").say("Here I am again")
    assert texts(memory.user("mina").transcript("talk")) == [*before, "Here I am again", "Noted."]


def test_a_hosts_rows_stay_even_under_one_of_our_thread_ids(url, open_memory):
    ours = rows(url, "public")
    run(url, "INSERT INTO gieok.threads VALUES ('same', 'mina', false), ('hosted', 'mina', true)")
    for thread in ("same", "hosted", "unrelated"):
        host_says(url, thread, "Two loaves, please")
    hosts = [sorted(set(both) - set(own)) for both, own in zip(rows(url, "public"), ours, strict=True)]
    open_memory().user("mina").forget(everything=True)
    assert all(hosts)
    assert rows(url, "public") == hosts
