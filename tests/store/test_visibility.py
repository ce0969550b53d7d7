"""The rule for what may be seen is written for Python, for SQL and for the view. All three must agree."""

from itertools import product

import pytest

from gieok import Kept, Turn, memory_vector_store
from gieok.memory.owner import Owner
from gieok.memory.records import Source, new_id
from gieok.memory.search.indexing import index_memories, prepare
from gieok.memory.search.recall import recall
from gieok.memory.search.results import Query
from gieok.memory.store import memories
from gieok.memory.store.visibility import Asker, awaits_approval


@pytest.fixture
def every_sort(mina, clock):
    """A memory for each combination of what bears on the rule, with whether its source is local-only."""
    said = mina.record("here", [Turn("user", "open"), Turn("user", "kept back")])
    sorts = product(("fact", "rule"), ("candidate", "active"), ("stated", "inferred"), (None, "here"), (False, True))
    times = dict.fromkeys(("said_at", "confirmed_at", "stored_at"), clock())
    names = ("kind", "status", "origin", "session", "passing")
    kept = {
        Kept(id=new_id(), text="kayak", **dict(zip(names, sort, strict=True)), **times): source
        for sort in sorts
        for source in said
    }
    prepared = prepare(mina._owner, ["kayak"]) * len(kept)
    with mina._owner.write() as tx:
        tx.run("UPDATE episodes SET local_only = true WHERE id = %(id)s", id=said[1].id)
        for memory, source in kept.items():
            memories.save(tx, memory)
            memories.add_source(tx, Source.whole(source, memory.id))
        index_memories(tx, list(kept), prepared)
    return {memory: source is said[1] for memory, source in kept.items()}


def test_look_ups_search_and_the_view_show_the_same(memory, every_sort):
    for session, remote in product((None, "here", "elsewhere"), (False, True)):
        expected = {
            kept.id
            for kept, local_only in every_sort.items()
            if not awaits_approval(kept)
            and (not kept.passing or (session and kept.session == session))
            and not (remote and local_only)
        }
        assert 0 < len(expected) < len(every_sort)
        owner = Owner(memory._engine, Asker("mina", session, remote=remote))
        with owner.read() as tx:
            assert memories.seen(tx, [kept.id for kept in every_sort]).keys() == expected
        assert {hit.id for hit in recall(owner, Query(text="kayak", k=100, kinds=("fact", "rule"))).hits} == expected
        if session is None:
            view = memory_vector_store(memory, "mina", include_local_only=not remote)
            assert {found.id for found in view.similarity_search("kayak", k=100)} == expected
