"""Recall: read the question, gather a pool, rank it, show what is relevant, and record the use."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from typing import get_args

import numpy as np

from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.language.encoder import Vector, unit
from gieok.memory.language.text import storable, within_limit
from gieok.memory.owner import Owner
from gieok.memory.records import Document, Episode, Kept, Kind
from gieok.memory.search.baseline import baseline
from gieok.memory.search.hits import Candidate, Merger
from gieok.memory.search.pool import Pool, gather
from gieok.memory.search.question import Question, read_question
from gieok.memory.search.ranking import Ranking, browse, rank
from gieok.memory.search.results import Hit, Query, Recall, Why
from gieok.memory.search.signals import Rows
from gieok.memory.search.silence import relevant
from gieok.memory.search.vectors import refuse_mismatch
from gieok.memory.search.whole import with_whole
from gieok.memory.store import candidates, details, documents, embedder, episodes, memories, recalls
from gieok.memory.store.transaction import Transaction

MAX_HITS = 1000

_SPARE = 10  # passages read beyond k, since some merge and some are shifted by what is read


def find(owner: Owner, query: Query) -> Recall:
    if not 1 <= query.k <= MAX_HITS:
        raise InputError(f"Give a k between 1 and {MAX_HITS:,}.")
    if not set(query.kinds) <= set(get_args(Kind)):
        raise InputError(f"Give kinds from among {', '.join(get_args(Kind))}.")
    text = owner.engine.without_secrets(within_limit(query.text))
    clean = replace(query, text=text, topic=query.topic and storable(query.topic))
    return with_whole(owner, clean, recall(owner, clean))


def look_up(owner: Owner, query: Query, *, use: bool) -> Recall:
    owner = owner.fenced()
    found = find(owner, query)
    if use:
        note_use(owner, {hit.id: hit.why for hit in reversed(found.hits)})
    return found


def note_use(owner: Owner, whys: Mapping[str, Why]) -> None:
    """`owner` must have been fenced before the search."""
    now = owner.now()
    if whys and owner.profile and not owner.asker.incognito:
        with owner.read() as tx:
            recalls.record(
                tx,
                {item: str(why) for item, why in whys.items()},
                owner.asker.session or "",
                now,
                owner.profile.erasures,
            )


def fetch(owner: Owner, item: str) -> Episode | Kept | Document:
    with owner.read() as tx:
        found = episodes.get(tx, item) or memories.get(tx, item) or documents.get(tx, item)
    if found is None:
        raise NotFoundError("Nothing has that id: see `gieok list`, `gieok sessions` or `gieok recall`.")
    return found


def recall(owner: Owner, query: Query, *, exact: bool = False) -> Recall:
    """Writes nothing. `exact` ranks every passage of even a large user, which is slow."""
    question = read_question(query, owner.now())
    if question.small_talk and query.min_similarity is None:
        return Recall((), question.period)
    with pooled(owner, question, exact=exact) as (tx, pool):
        if pool is None:
            return Recall((), question.period)
        ranking = browse(pool, question) if question.browses else rank(pool, question)
        if query.min_similarity is not None and not question.browses:
            shown = pool.similarity >= query.min_similarity
        else:
            shown = np.isfinite(ranking.scores) if question.browses else relevant(pool, question, ranking)
        order = np.lexsort((-pool.passages["said_at"], -ranking.scores))
        hits = _best(tx, question, pool, ranking, order[shown[order]], query.k)
    return Recall(tuple(_in_zone(hit, question) for hit in hits), question.period)


@contextmanager
def pooled(owner: Owner, question: Question, *, exact: bool = False) -> Iterator[tuple[Transaction, Pool | None]]:
    """The question's pool, and the transaction that read it."""
    vector = _vector(owner, question)
    unrelated = baseline(owner.embedder, len(vector))
    # Indexing an item again renumbers its passages, which must not happen between two of these reads.
    with owner.snapshot() as tx:
        refuse_mismatch(embedder.maker(tx), owner.embedder.name, len(vector))
        candidates.hold_to_indexes(tx)
        yield tx, gather(tx, question, vector, unrelated, exact=exact)


def _vector(owner: Owner, question: Question) -> Vector:
    own = owner.embedder.embed_query(question.text or question.scope.topic or "?")
    if not question.context:
        return own
    return unit(own * (1 if question.words else 0.3) + owner.embedder.embed_query(question.context))


def _best(tx: Transaction, question: Question, pool: Pool, ranking: Ranking, order: Rows, k: int) -> list[Hit]:
    if not len(order):
        return []
    count = k + _SPARE
    while True:
        read = _candidates(tx, question, pool, ranking, order[:count])
        links = details.links(tx, {each.found.episode for each in read if each.found.episode})
        memories = {link.memory for link in links} | {each.found.memory for each in read if each.found.memory}
        hits = Merger(read, links, details.learned(tx, question.scope, memories), question.now).hits()
        if len(hits) >= k or count >= len(order):
            return hits[:k]
        count *= 3


def _candidates(tx: Transaction, question: Question, pool: Pool, ranking: Ranking, rows: Rows) -> list[Candidate]:
    wanted = list({*rows.tolist(), *ranking.neighbours[rows].tolist()} - {-1})
    keys = pool.passages[wanted][["stretch", "number"]].tolist()
    by_number = {found.number: found for found in details.found(tx, keys)}
    found = {row: by_number[number] for row, (_, number) in zip(wanted, keys, strict=True)}
    read = []
    for row in rows.tolist():
        held = frozenset(compress(pool.sought.terms, pool.counts[row].tolist()))
        similarity, lifter = float(pool.similarity[row]), found.get(int(ranking.neighbours[row]))
        why = Why(
            words=_matched_words(question, held),
            similarity=None if question.browses or math.isnan(similarity) else min(similarity, 1),
            period=question.period if ranking.in_period[row] else None,
            neighbour=lifter.episode if lifter else None,
            latest=question.browses and question.period is None,
        )
        read.append(Candidate(found[row], float(ranking.scores[row]), why, held))
    return read


def _matched_words(question: Question, held: frozenset[str]) -> tuple[str, ...]:
    """A word is named whole when most of it matched, and otherwise by the parts that did."""
    named: list[str] = []
    for word in (*question.words, *question.context_words):
        parts = [term for term in word.terms if term in held]
        named += [word.form] if 2 * len(parts) > len(word.terms) else parts
    return tuple(dict.fromkeys(named))


def _in_zone(hit: Hit, question: Question) -> Hit:
    zone = question.now.tzinfo
    ended = hit.superseded_at and hit.superseded_at.astimezone(zone)
    return replace(hit, said_at=hit.said_at.astimezone(zone), superseded_at=ended)
