"""The passages that a question is ranked over: all of a small user's, and the promising stretches of a large one's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gieok.memory.language.encoder import Vector
from gieok.memory.language.terms import terms as terms_of
from gieok.memory.search.background import Background, Space
from gieok.memory.search.bm25 import Floats, inverse_frequency, saturation
from gieok.memory.search.question import Question
from gieok.memory.search.wording import speaker_of
from gieok.memory.store import candidates
from gieok.memory.store.candidates import Statistics, Table
from gieok.memory.store.scope import Scope
from gieok.memory.store.transaction import Transaction

WHOLE_UP_TO = 6000

_MOST_TERMS = 40
_CONTEXT_SHARE = 0.5
_VERB_SHARE = 0.5
_POSTINGS = 30_000
_NEAREST = 60
_BEST_MATCHING = 100
_FEW = 1000


@dataclass(frozen=True, kw_only=True)
class Pool:
    """Each array has a row for each passage, in the order of their sessions."""

    passages: Table
    terms: tuple[str, ...]
    shares: Floats  # of each term: how much of a word of the question it is
    weights: Floats  # the same, times its IDF
    absent_weight: float  # of the terms that no passage holds
    frequencies: Floats  # of each term: the share of the user's passages that hold it
    counts: Floats  # a column for each term
    named: NDArray[np.bool_]  # the question names its speaker
    similarity: Floats  # the cosine, NaN without a vector
    closeness: Floats  # the same, less what all of the user's vectors share
    background_closeness: float  # what the closest of the unrelated sentences reach
    mean_length: float
    size: int  # how many passages the user has


def gather(tx: Transaction, question: Question, vector: Vector, background: Background, *, exact: bool) -> Pool | None:
    shares = _shares(question)
    statistics = candidates.statistics(tx, [*shares, *question.speakers])
    if statistics is None:
        return None
    frequency = dict(zip([*shares, *question.speakers], statistics.frequencies, strict=True))
    speakers = [mark for mark in question.speakers if frequency[mark]]
    # Who spoke is a signal of its own. In the text, a speaker's name is mostly the other person's greeting.
    names = {term for mark in speakers for term in terms_of(speaker_of(mark))}
    shares = {term: share for term, share in shares.items() if term not in names} or shares
    weight = {term: share * inverse_frequency(frequency[term], statistics.passages) for term, share in shares.items()}
    terms = sorted((term for term in shares if frequency[term]), key=lambda term: -weight[term])[:_MOST_TERMS]
    weights = np.array([weight[term] for term in terms])
    space, unrelated = _space(statistics, background), background.vectors

    if statistics.passages > WHOLE_UP_TO:
        candidates.plan_each_query(tx)
    if exact or statistics.passages <= WHOLE_UP_TO:
        stretches = None
        postings = candidates.postings(tx, [*terms, *speakers], [frequency[term] for term in [*terms, *speakers]])
    else:
        matching = _best_matching(tx, terms, weights, [frequency[term] for term in terms], statistics)
        stretches = {
            stretch
            for scope in _scopes(question)
            for stretch in _promising(tx, question, scope, space.direction(vector), matching)
        }
        postings = candidates.postings_within(tx, [*terms, *speakers], stretches)
    passages = candidates.passages(tx, question.scope, stretches, vector, space.centre, space.noise)
    passages = passages[np.lexsort((passages["start"], passages["position"], passages["stretch"]))]
    if not len(passages):
        return None
    counts = _counts(passages, postings, len(terms) + len(speakers))
    by_chance = space.cosines(vector, unrelated @ vector, unrelated @ space.centre, unrelated @ space.noise)
    return Pool(
        passages=passages,
        terms=tuple(terms),
        shares=np.array([shares[term] for term in terms]),
        weights=weights,
        absent_weight=sum(weight[term] for term in shares if not frequency[term]),
        frequencies=np.array([frequency[term] / statistics.passages for term in terms]),
        counts=counts[:, : len(terms)],
        named=counts[:, len(terms) :].sum(axis=1) > 0,
        similarity=passages["to_query"].astype(float),
        closeness=space.cosines(vector, passages["to_query"], passages["to_centre"], passages["to_noise"]),
        background_closeness=float(np.sort(by_chance)[-3:].mean()),
        mean_length=max(statistics.length / statistics.passages, 1),
        size=statistics.passages,
    )


def _shares(question: Question) -> dict[str, float]:
    """How much each term counts. A long compound has many terms, and is still one word."""
    shares: dict[str, float] = {}
    for words, weight in ((question.context_words, _CONTEXT_SHARE), (question.words, 1.0)):
        for word in words:
            for term in word.terms:
                shares[term] = max(
                    shares.get(term, 0), weight * (_VERB_SHARE if word.verb else 1) / len(word.terms) ** 0.5
                )
    return shares


def _space(statistics: Statistics, background: Background) -> Space:
    """Its centre is the user's mean vector, steadied by the background while there are few of the user's own."""
    total = background.vectors.sum(axis=0) + (0 if statistics.vector_sum is None else statistics.vector_sum)
    return Space(total / (len(background.vectors) + statistics.vectors), background.noise)


def _counts(passages: Table, postings: Table, terms: int) -> Floats:
    order = np.argsort(passages["number"])
    rows = order[np.searchsorted(passages["number"], postings["passage"], sorter=order).clip(max=len(order) - 1)]
    seen = passages["number"][rows] == postings["passage"]
    counts = np.zeros((len(passages), terms))
    counts[rows[seen], postings["term"][seen]] = postings["count"][seen]
    return counts


def _scopes(question: Question) -> list[Scope]:
    """A period that was read from the text is searched besides all the rest."""
    if question.period is None or question.scope.since:
        return [question.scope]
    since, before = question.period.bounds(question.now.tzinfo)
    return [question.scope, replace(question.scope, since=since, before=before)]


def _best_matching(
    tx: Transaction, terms: Sequence[str], weights: Floats, frequencies: Sequence[int], statistics: Statistics
) -> list[int]:
    """Stretches, by their best passage's BM25 over as many postings as the budget allows, rare terms first."""
    limits, left = [0] * len(terms), _POSTINGS
    for place in np.argsort(frequencies, kind="stable"):
        limits[place] = min(frequencies[place], left)
        left -= limits[place]
    postings = candidates.postings(tx, terms, limits)
    gains = weights[postings["term"]] * saturation(
        postings["count"], postings["length"] * statistics.passages / max(statistics.length, 1)
    )
    _, first, passage = np.unique(postings["passage"], return_index=True, return_inverse=True)
    best = np.argsort(-np.bincount(passage, gains), kind="stable")
    return list(dict.fromkeys(postings["stretch"][first[best]].tolist()))


def _promising(tx: Transaction, question: Question, scope: Scope, direction: Vector, matching: list[int]) -> set[int]:
    if question.browses:
        return set(candidates.latest_stretches(tx, scope, _FEW))
    exact = False
    if scope.filters != "true":
        within = candidates.latest_stretches(tx, scope, candidates.EXACT_UP_TO)
        if len(within) < _FEW:
            return set(within)
        if exact := len(within) < candidates.EXACT_UP_TO:
            allowed = set(within)
            matching = [stretch for stretch in matching if stretch in allowed]
    nearest = candidates.nearest(tx, scope.condition, scope.parameters, direction, _NEAREST, exact=exact)
    return {*matching[:_BEST_MATCHING], *(row["stretch"] for row in nearest)}
