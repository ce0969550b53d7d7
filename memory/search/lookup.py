"""Recall as callers get it: the question scrubbed, a long answer made whole, and the use recorded."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from gieok.memory.engine import Owner
from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.language.text import storable, within_limit
from gieok.memory.records import Document, Episode, Kept, Kind
from gieok.memory.search.recall import recall
from gieok.memory.search.results import Query, Recall
from gieok.memory.search.whole import with_whole
from gieok.memory.store import documents, episodes, memories, recalls

MAX_HITS = 1000


def find(owner: Owner, query: Query) -> Recall:
    if not 1 <= query.k <= MAX_HITS:
        raise InputError(f"Give a k between 1 and {MAX_HITS:,}.")
    if not set(query.kinds) <= set(get_args(Kind)):
        raise InputError(f"Give kinds from among {', '.join(get_args(Kind))}.")
    text = owner.engine.scrub(within_limit(query.text)).text
    clean = replace(query, text=text, topic=query.topic and storable(query.topic))
    return with_whole(owner, clean, recall(owner, clean))


def look_up(owner: Owner, query: Query, *, use: bool) -> Recall:
    owner = owner.fenced()
    found = find(owner, query)
    if use:
        note_use(owner, {hit.id: str(hit.why) for hit in reversed(found.hits)}, query.asked_in or "")
    return found


def note_use(owner: Owner, whys: Mapping[str, str], session: str) -> None:
    """`owner` must have been fenced before the search."""
    now = owner.now()
    if whys and owner.profile:
        with owner.read() as tx:
            recalls.record(tx, whys, session, now, owner.profile.erasures)


def fetch(owner: Owner, item: str) -> Episode | Kept | Document:
    with owner.read() as tx:
        found = episodes.get(tx, item) or memories.get(tx, item) or documents.get(tx, item)
    if found is None:
        raise NotFoundError("Nothing has that id: see `gieok list`, `gieok sessions` or `gieok recall`.")
    return found
