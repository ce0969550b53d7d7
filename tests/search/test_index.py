import json
import random
from dataclasses import replace
from datetime import timedelta

import pytest

from gieok import Turn, memory_vector_store
from gieok.memory.errors import ModelError, SetupError
from gieok.memory.search import pool, vectors
from gieok.memory.search.indexing import index_episodes, prepare
from gieok.memory.search.recall import recall
from gieok.memory.search.results import Query
from gieok.memory.search.vectors import reembed
from gieok.memory.store import candidates, vector_index
from tests.search.helpers import WordHashes, sql, tell
from tests.support.world import tables_holding, texts

WORDS = [
    "anchor",
    "barley",
    "candle",
    "dune",
    "ember",
    "fjord",
    "garnet",
    "heron",
    "iris",
    "juniper",
    "kelp",
    "lichen",
    "marrow",
    "nettle",
    "otter",
]


def statistics(user):
    (totals,) = sql(
        user, "SELECT passages, length, vectors, vector_sum::text FROM passage_statistics WHERE user_id = %(user)s"
    )
    return {
        **totals,
        "vector_sum": pytest.approx(json.loads(totals["vector_sum"]), abs=1e-4),
        "terms": sql(user, "SELECT term, passages FROM term_statistics WHERE user_id = %(user)s ORDER BY term"),
        "postings": sql(user, "SELECT term, count FROM postings WHERE user_id = %(user)s ORDER BY term, count"),
    }


def chatter(count, seed=0):
    chance = random.Random(seed)
    return [f"{' '.join(chance.sample(WORDS, 5))} item{number}." for number in range(count)]


def test_a_plain_delete_leaves_the_index_as_if_it_had_never_been_told(memory, mina, database_url, tmp_path):
    joon = memory.user("joon")
    for user in (mina, joon):
        tell(user, "The otter swims at dawn")
    tell(mina, "The quokka swims too", session="gone")
    mina.remember("Owns a quokka")
    (tmp_path / "notes.txt").write_text("A quokka is no otter.")
    mina.add(tmp_path / "notes.txt")
    assert {"passages", "postings", "term_statistics"} <= tables_holding(database_url, "quokka")

    for deletion in ("sessions WHERE id = 'gone'", "memories", "documents"):
        sql(mina, f"DELETE FROM {deletion}")
    assert not {"passages", "postings", "term_statistics"} & tables_holding(database_url, "quokka")
    after, never = statistics(mina), statistics(joon)
    assert after.pop("vector_sum").expected == never.pop("vector_sum")
    assert after == never

    sql(mina, "DELETE FROM episodes")
    assert sql(mina, "SELECT user_id FROM passage_statistics UNION SELECT user_id FROM term_statistics") == []


def test_indexing_again_replaces_and_needs_no_vector(mina):
    (episode,) = tell(mina, "The quokka met the otter")
    prepared = prepare(mina._owner, ["The otter"], embed=False)
    with mina._owner.write() as tx:
        tx.run("UPDATE episodes SET text = 'The otter'")
        index_episodes(tx, [replace(episode, text="The otter")], prepared)
    assert mina.recall("quokka").hits == ()
    assert [(hit.text, hit.why.similarity) for hit in mina.recall("otter").hits] == [("The otter", None)]


def test_an_edited_document_is_embedded_only_where_it_changed(open_memory, tmp_path):
    embeddings, file, lines = WordHashes(), tmp_path / "log.txt", chatter(800)
    mina = open_memory(embeddings=embeddings).user("mina")
    file.write_text("\n".join(lines))
    mina.add(file)
    first, embeddings.seen = len(embeddings.seen), []
    file.write_text("\n".join([*lines[:100], "a zeppelin landed.", *lines[101:]]))
    mina.add(file)
    assert 0 < len(embeddings.seen) <= first / 4
    assert "zeppelin" in mina.recall("zeppelin").hits[0].text
    hits = mina.recall("otter kelp").hits
    assert len(hits) == 10
    assert all(hit.partial and file.read_text().startswith(hit.text, hit.start) for hit in hits)
    assert sql(mina, "SELECT term FROM postings WHERE term = 'item100'") == []


def test_another_embedder_is_refused_until_a_resumable_reembed_has_run(open_memory):
    first, second = open_memory(embeddings=WordHashes(48)), open_memory(embeddings=(new := WordHashes(32, 64)))
    first.user("mina").record("s", [Turn("user", text) for text in chatter(100)])
    with pytest.raises(SetupError, match="gieok reembed"):
        open_memory(embeddings=WordHashes(32))
    with pytest.raises(ModelError):
        reembed(second._engine)
    with pytest.raises(SetupError, match="not finished"):
        open_memory(embeddings=WordHashes(32))

    new.fail_after = None
    assert reembed(second._engine) == 36
    assert second.user("mina").recall(chatter(100)[7]).hits[0].why.similarity == pytest.approx(1, abs=0.01)
    assert statistics(second.user("mina"))["vectors"] == 100
    for refused in (lambda user: user.recall("otter"), lambda user: tell(user, "otter")):
        with pytest.raises(SetupError, match="gieok reembed"):
            refused(first.user("mina"))


def test_a_large_user_gets_an_index_by_recording_and_the_hits_of_exact_search(open_memory, monkeypatch, clock):
    monkeypatch.setattr(pool, "WHOLE_UP_TO", 50)
    monkeypatch.setattr(pool, "_FEW", 20)
    monkeypatch.setattr(candidates, "EXACT_UP_TO", 100)
    monkeypatch.setattr(vectors, "_CHECK_EVERY", 50)
    memory = open_memory(embeddings=WordHashes())
    mina, lines = memory.user("mina's 100%"), chatter(300)
    tell(memory.user("joon"), lines[0])
    for day in range(30):
        mina.record(f"s{day}", [Turn("user", text, clock.now - timedelta(days=day)) for text in lines[day::30]])
    with mina._owner.read() as tx:
        assert vector_index.key_if_built(tx)

    queries = [Query(text=lines[0]), Query(text="otter kelp last week"), Query(text="otter", session="s3")]
    for query in [*queries, Query(text="heron", kinds=("episode",)), Query(text="what did we discuss yesterday?")]:
        fast, exact = (texts(recall(mina._owner, query, exact=flag).hits) for flag in (False, True))
        assert fast == exact != []


def test_a_change_of_dimension_under_the_same_name_is_named_as_such(open_memory):
    memory = open_memory(embeddings=(embeddings := WordHashes(32)))
    mina = memory.user("mina")
    kept = mina.remember("I keep an otter")
    embeddings.size = 48
    for refused in (
        lambda: mina.remember("I keep a heron"),
        lambda: mina.correct(kept.id, "I keep two otters"),
        lambda: memory_vector_store(memory, "mina").similarity_search("otter"),
    ):
        with pytest.raises(SetupError, match="gieok reembed"):
            refused()
