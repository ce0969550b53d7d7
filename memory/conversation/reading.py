"""What a chat model gets when it looks into the memory by itself."""

from dataclasses import replace

from langchain_text_splitters import RecursiveCharacterTextSplitter

from gieok.memory.engine import Owner
from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.lifecycle.consolidate import awaits_approval
from gieok.memory.records import Document, Episode, Kept
from gieok.memory.search.context import Entry, entry_for_hit, entry_for_memory
from gieok.memory.search.lookup import fetch, look_up, note_use
from gieok.memory.search.results import Hit, Query, Why
from gieok.memory.store import memories

_HITS = 6
_PART = 30_000  # characters


def search_again(owner: Owner, session: str, text: str, *, local_only: bool = True) -> list[Entry]:
    query = Query(text=text, k=_HITS, asked_in=session, local_only=local_only and owner.engine.chats_locally)
    hits, now = look_up(owner, query, use=not owner.incognito).hits, owner.now()
    with owner.read() as tx:
        kept = {memory.id: memory for memory in memories.with_ids(tx, [hit.id for hit in hits])}
    return [entry_for_hit(hit, rank, kept.get(hit.id), now, owner.settings) for rank, hit in enumerate(hits, 1)]


def read_whole(owner: Owner, session: str, item: str, part: int) -> Entry:
    found, now = fetch(owner, owner.engine.scrub(item).text), owner.now()
    if _is_withheld(owner, session, found):
        raise NotFoundError("Nothing that you may read has that id.")
    if not owner.incognito:
        note_use(owner, {found.id: "read whole by the model"}, session)
    if isinstance(found, Kept):
        return entry_for_memory(found, now, owner.settings)
    parts = _parts(found.text)
    if not 1 <= part <= len(parts):
        raise InputError(f"Give a part between 1 and {len(parts)}.")
    text = parts[part - 1] + (f"\n(part {part} of {len(parts)})" if len(parts) > 1 else "")
    if isinstance(found, Document):
        hit = Hit(
            id=found.id, kind="document", text=text, refs=(found.path,), said_at=found.added_at, score=0, why=Why()
        )
    else:
        hit = Hit(
            id=found.id, kind="episode", text=text, refs=(), said_at=found.said_at, score=0, why=Why(), role=found.role
        )
    return entry_for_hit(replace(hit, local_only=found.local_only), 1, None, now, owner.settings)


def _is_withheld(owner: Owner, session: str, found: Episode | Kept | Document) -> bool:
    if isinstance(found, Kept):
        return awaits_approval(found) or (found.passing and found.session != session)
    return found.local_only and not owner.engine.chats_locally


def _parts(text: str) -> list[str]:
    # Cut between paragraphs where it can be, so that no name or number is halved before it is masked.
    return RecursiveCharacterTextSplitter(chunk_size=_PART, chunk_overlap=0).split_text(text) or [""]
