"""Where to look among more passages than can all be ranked."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from gieok.memory.language.encoder import Vector
from gieok.memory.search.bm25 import Floats, saturation
from gieok.memory.search.question import Question
from gieok.memory.store import candidates
from gieok.memory.store.scope import Scope
from gieok.memory.store.transaction import Transaction

_POSTINGS = 30_000
_NEAREST = 150
_MOST_STRETCHES = 1000
_FEW = 1000  # passages, which a filter may let through whole
_BY_WORDS_PER_NEAREST = 2


def best_matching(
    tx: Transaction, terms: Sequence[str], weights: Floats, frequencies: Sequence[int], mean_length: float
) -> list[int]:
    """Stretches, by their best passage's BM25 and all the terms that they hold. Rare terms are read first."""
    limits, left = [0] * len(terms), _POSTINGS
    for place in np.argsort(frequencies, kind="stable"):
        limits[place] = min(frequencies[place], left)
        left -= limits[place]
    postings = candidates.postings(tx, terms, limits)
    gains = weights[postings["term"]] * saturation(postings["count"], postings["length"] / mean_length)
    stretches, stretch = np.unique(postings["stretch"], return_inverse=True)
    passage = np.unique(postings["passage"], return_inverse=True)[1]
    best, counts = np.zeros(len(stretches)), np.zeros((len(stretches), len(terms)))
    np.maximum.at(best, stretch, np.bincount(passage, gains)[passage])
    np.add.at(counts, (stretch, postings["term"]), postings["count"].astype(float))
    scores = best + (saturation(counts, 1) * weights).sum(axis=1)
    ordered: list[int] = stretches[np.argsort(-scores, kind="stable")].tolist()
    return ordered


def promising(tx: Transaction, question: Question, direction: Vector, matching: list[int]) -> list[int]:
    """Best first. A period that was read from the text is searched besides all the rest."""
    scopes = [question.scope]
    if question.period and question.scope.since is None:
        since, before = question.period.bounds(question.now.tzinfo)
        during = replace(question.scope, since=since, before=before)
        scopes = [during] if question.browses else [during, question.scope]
    if question.browses:
        return list(dict.fromkeys(candidates.latest_stretches(tx, scopes[0], candidates.EXACT_UP_TO)))[:_MOST_STRETCHES]
    return _in_turn([_within(tx, scope, direction, matching) for scope in scopes])[:_MOST_STRETCHES]


def _within(tx: Transaction, scope: Scope, direction: Vector, matching: list[int]) -> list[int]:
    exact = False
    if scope.filters != "true":
        allowed = candidates.latest_stretches(tx, scope, candidates.EXACT_UP_TO)
        if len(allowed) < _FEW:
            return list(dict.fromkeys(allowed))
        if exact := len(allowed) < candidates.EXACT_UP_TO:
            matching = list(filter(set(allowed).__contains__, matching))
    rows = candidates.nearest(tx, scope.condition, scope.parameters, direction, _NEAREST, exact=exact)
    by_words = [matching[start:_MOST_STRETCHES:_BY_WORDS_PER_NEAREST] for start in range(_BY_WORDS_PER_NEAREST)]
    return _in_turn([list(dict.fromkeys(row["stretch"] for row in rows)), *by_words])


def _in_turn(lists: list[list[int]]) -> list[int]:
    return [stretch for stretch in dict.fromkeys(chain.from_iterable(zip_longest(*lists))) if stretch is not None]
