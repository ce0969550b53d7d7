import asyncio

import psycopg
import pytest
from langchain_core.documents import Document
from langchain_postgres import PGVectorStore
from langchain_postgres.v2.hybrid_search_config import HybridSearchConfig
from sqlalchemy.exc import ProgrammingError

from gieok import InputError, MemoryRetriever, Turn, memory_vector_store
from tests.support.world import texts


def contents(documents):
    return [document.page_content for document in documents]


@pytest.fixture
def juns(memory):
    return memory.user("jun").remember("I keep bees in Busan")


@pytest.fixture
def store(memory, mina, juns):
    mina.correct(mina.remember("I keep wasps").id, "I keep bees")
    mina.remember("Answer in short sentences", kind="rule")
    return memory_vector_store(memory, "mina")


def test_the_vector_store_searches_current_memories(store):
    assert isinstance(store, PGVectorStore)
    assert contents(store.similarity_search("beekeeping")) == ["I keep bees", "Answer in short sentences"]
    assert contents(store.similarity_search("bees", filter={"kind": "rule"})) == ["Answer in short sentences"]
    assert contents(store.max_marginal_relevance_search("bees", k=1)) == ["I keep bees"]
    assert contents(asyncio.run(store.as_retriever(search_kwargs={"k": 1}).ainvoke("bees"))) == ["I keep bees"]


def test_no_argument_reaches_another_user(store, juns, database_url):
    assert store.get_by_ids([juns.id]) == []
    assert store.similarity_search("bees", filter={"id": juns.id}) == []
    assert len(store.similarity_search("bees", k=99, filter={"$or": [{"kind": "fact"}, {"$not": {"id": ""}}]})) == 2
    assert len(store.get()["ids"]) == 2
    with pytest.raises(ProgrammingError, match="user_id"):
        store.similarity_search("bees", filter={"user_id": "jun"})
    with pytest.raises(InputError, match="MemoryRetriever"):
        store.as_retriever(search_kwargs={"hybrid_search_config": HybridSearchConfig()}).invoke("bees")
    with psycopg.connect(database_url) as connection:
        assert connection.execute("SELECT * FROM gieok.current_memories").fetchall() == []


def test_the_vector_store_cannot_write(store, mina):
    before = texts(mina.memories())
    for write in (
        lambda: store.add_texts(["x"]),
        lambda: asyncio.run(store.aadd_documents([Document("x")])),
        lambda: store.delete([mina.memories()[0].id]),
        lambda: store.drop_vector_index("memories_by_date"),
    ):
        with pytest.raises(InputError, match="read-only"):
            write()
    assert texts(mina.memories()) == before


def test_a_memory_from_a_local_only_message_is_handed_out_only_when_asked(memory, mina, database_url):
    mina.record("s1", [Turn("user", "I am allergic to shellfish.")], learn=True)
    mina.end_session("s1")
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE gieok.episodes SET local_only = true")
    assert memory_vector_store(memory, "mina").similarity_search("shellfish") == []
    assert len(memory_vector_store(memory, "mina", include_local_only=True).similarity_search("shellfish")) == 1


def test_the_retriever_gives_the_hybrid_search_without_local_only_text(memory, mina, juns, tmp_path):
    mina.record("s1", [Turn("user", "The bees swarmed on Tuesday")])
    (tmp_path / "bees.txt").write_text("The bees are kept behind the quince tree.")
    mina.add(tmp_path / "bees.txt", local_only=True)
    retriever = MemoryRetriever(memory=memory, user_id="mina")

    assert contents(retriever.invoke("bees")) == ["The bees swarmed on Tuesday"]
    assert contents(asyncio.run(retriever.ainvoke("bees", k=1))) == ["The bees swarmed on Tuesday"]
    everything = MemoryRetriever(memory=memory, user_id="mina", include_local_only=True).invoke("bees")
    assert contents(everything) == texts(mina.recall("bees").hits)
    assert len(everything) == 2
