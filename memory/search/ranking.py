"""The score of each passage in a pool: a weighted sum of named signals."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from gieok.memory.search.bm25 import Floats, saturation
from gieok.memory.search.pool import Pool
from gieok.memory.search.question import Question
from gieok.memory.search.weights import weights
from gieok.memory.store.passages import STRETCH_BITS, Form, Voice

Rows = NDArray[np.intp]

_SLACK = timedelta(days=7).total_seconds()
_HALF_LIFE = timedelta(days=90).total_seconds()


@dataclass(frozen=True)
class Ranking:
    scores: Floats
    neighbours: Rows  # the row of the nearby turn that lifted each, or -1
    in_period: NDArray[np.bool_]


def rank(pool: Pool, question: Question) -> Ranking:
    values, neighbours = signals(pool, question)
    scores = np.sum([weights()[name] * value for name, value in values.items()], axis=0)
    return Ranking(scores, neighbours, values["period"] == 1)


def signals(pool: Pool, question: Question) -> tuple[dict[str, Floats], Rows]:
    passages = pool.passages
    heard = np.where(passages["form"] == Form.QUESTION_TO_MEMORY, 0.3, 1)
    relative = (passages["length"] / pool.mean_length)[:, None]
    words = _scaled((saturation(pool.counts, relative) * pool.weights).sum(axis=1) * heard)
    meaning = _scaled(np.nan_to_num(pool.closeness) * heard)
    own = (words + meaning) / 2
    new_turn = _changes(passages["stretch"]) | _changes(passages["position"])
    turn = np.cumsum(new_turn) - 1
    best = np.maximum.reduceat(own, np.flatnonzero(new_turn))
    session = (passages["stretch"] >> STRETCH_BITS)[new_turn]
    alone = passages["voice"] >= Voice.MEMORY

    def near(step: int, values: Floats) -> Floats:
        other = (np.arange(len(best)) + step).clip(0, len(best) - 1)
        valid = (session[other] == session) & (other - np.arange(len(best)) == step)
        return np.where(alone, own / 2, np.where(valid, values[other], 0)[turn])

    asks = (passages["form"][new_turn] > 0) * 1.0
    starts = np.flatnonzero(_changes(passages["stretch"]))
    stretch = np.cumsum(_changes(passages["stretch"])) - 1
    values = {
        "words": words,
        "meaning": meaning,
        "before": near(-1, best),
        "answer": near(-1, best * asks),
        "after": near(1, best),
        "two_away": near(-2, best) + near(2, best),
        "stretch_words": _scaled((saturation(np.add.reduceat(pool.counts, starts), 1) * pool.weights).sum(axis=1))[
            stretch
        ],
        "stretch_best": np.maximum.reduceat(own, starts)[stretch],
        "speaker": pool.named * 1.0,
        "period": closeness_to_period(pool, question),
        "length": np.log1p(passages["length"].clip(max=40)),
        "own_words": np.isin(passages["voice"], (Voice.USER, Voice.MEMORY)) * 1.0,
        "question": (passages["form"] >= Form.QUESTION) * 1.0,
        "opening": (passages["position"] <= 2) * 1.0,
        "recency": 0.5 ** ((question.now.timestamp() - passages["said_at"]).clip(0) / _HALF_LIFE),
    }
    return values, np.full(len(passages), -1)


def _scaled(values: Floats) -> Floats:
    return values / max(values.max(), 1e-9)


def _changes(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    return np.concatenate([[True], values[1:] != values[:-1]])


def closeness_to_period(pool: Pool, question: Question) -> Floats:
    said_at = pool.passages["said_at"]
    if question.period is None:
        return np.zeros(len(said_at))
    since, before = (bound.timestamp() for bound in question.period.bounds(question.now.tzinfo))
    return np.select([said_at < since, said_at < before, said_at < before + _SLACK], [0, 1, 0.7], 0)
