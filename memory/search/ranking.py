"""The score of each passage in a pool: a weighted sum of its signals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gieok.memory.search.bm25 import Floats
from gieok.memory.search.pool import Pool
from gieok.memory.search.question import Question
from gieok.memory.search.signals import Rows, Turns, match, signals
from gieok.memory.search.weights import weights
from gieok.memory.store.passages import Form, Voice

_JUST_BELOW = 0.001
_GOOD_MATCH = 0.2


@dataclass(frozen=True)
class Ranking:
    scores: Floats
    neighbours: Rows  # a row of the adjacent turn that matched better and lifted each, or -1
    in_period: NDArray[np.bool_]


def rank(pool: Pool, question: Question) -> Ranking:
    turns = Turns(pool)
    values = signals(pool, question, turns)
    scores = np.sum([weights()[name] * value for name, value in values.items()], axis=0)
    asked = (pool.passages["form"] >= Form.QUESTION) & (pool.passages["voice"] == Voice.USER)
    if not asked.all():
        # However well the user's own question matches, it is never the best answer.
        scores[asked] = -np.logaddexp(-scores[asked], _JUST_BELOW - scores[~asked].max())
    return Ranking(scores, _lifters(turns, match(values["words"], values["meaning"])), values["period"] == 1)


def _lifters(turns: Turns, own: Floats) -> Rows:
    before, after = turns.at(own, -1), turns.at(own, 1)
    lifter = np.where(before >= after, turns.away[-1], turns.away[1])
    return np.where(np.maximum(before, after) > np.maximum(own, _GOOD_MATCH), turns.starts[lifter], -1)
