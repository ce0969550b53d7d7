"""Embedding what was left for later: a reply, what an erasure has rewritten, or a digest that has grown."""

from contextlib import suppress

from gieok.memory.errors import ErasedMeanwhileError
from gieok.memory.lifecycle.jobs import retried_on_failure
from gieok.memory.owner import Owner
from gieok.memory.records import Document, Episode, Kept
from gieok.memory.search.indexing import index_document, index_episodes, index_memories, prepare, prepare_document
from gieok.memory.store import documents, episodes, memories, work
from gieok.memory.store.transaction import Transaction

_AT_ONCE = 8


def reindex(owner: Owner, item: str) -> None:
    with owner.read() as tx:
        found = _find(tx, item)
    with retried_on_failure(owner, "index", item):
        if isinstance(found, Document):
            chunks = prepare_document(owner, found)
        elif found:
            prepared = prepare(owner, [found.text], embed=isinstance(found, Kept) or owner.engine.embedding.sees(found))
    with owner.write() as tx:
        current = _find(tx, item)
        # If its text has changed meanwhile, the job stays.
        if (current and current.text) == (found and found.text) and work.finish(tx, "index", [item]):
            match current:
                case Document():
                    index_document(tx, current, chunks)
                case Episode():
                    index_episodes(tx, [current], prepared)
                case Kept():
                    index_memories(tx, [current], prepared)


def reindex_some(owner: Owner) -> None:
    """Do it now if there is little. Much, or what needs a remote embedder, is left to the sweep."""
    now = owner.now()
    with owner.read() as tx:
        due = [job.item for job in work.due(tx, now) if job.task == "index"]
    if len(due) <= _AT_ONCE and owner.engine.embeddings is None:
        with suppress(ErasedMeanwhileError):
            for item in due:
                reindex(owner.fenced(), item)


def _find(tx: Transaction, item: str) -> Episode | Kept | Document | None:
    return episodes.get(tx, item) or memories.get(tx, item) or documents.get(tx, item)
