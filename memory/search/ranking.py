"""The order of a pool's passages: by a weighted sum of signals, or for a question with no subject by session."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from gieok.memory.search.bm25 import Floats
from gieok.memory.search.pool import Pool
from gieok.memory.search.question import Question
from gieok.memory.search.signals import Rows, Turns, in_period, match, signals
from gieok.memory.store.passages import STRETCH_BITS, Form, Voice

_JUST_BELOW = 0.001
_GOOD_MATCH = 0.2

_ENOUGH_TERMS = 12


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


@cache
def weights() -> dict[str, float]:
    tables = tomllib.loads(files("gieok.memory.search").joinpath("weights.toml").read_text(encoding="utf-8"))
    return {name: weight for table in tables.values() for name, weight in table.items()}


def browse(pool: Pool, question: Question) -> Ranking:
    """The most telling turns of each session of the period in turn, or with no period those of the latest sessions."""
    passages = pool.passages
    during = in_period(pool, question)
    telling = (
        passages["length"].clip(max=_ENOUGH_TERMS) / _ENOUGH_TERMS
        + np.isin(passages["voice"], (Voice.USER, Voice.OTHER, Voice.MEMORY))
        + pool.named
        - 2 * (passages["form"] == Form.QUESTION_TO_MEMORY)
    )
    if question.period:
        telling[~during] = -np.inf
    session = passages["stretch"] >> STRETCH_BITS
    order = np.lexsort((-telling, session))
    _, starts, group = np.unique(session[order], return_index=True, return_inverse=True)
    place, age = np.empty(len(order)), np.empty(len(order))
    place[order] = np.arange(len(order)) - starts[group]
    latest = np.maximum.reduceat(passages["said_at"][order], starts)
    age[order] = np.unique(-latest, return_inverse=True)[1][group]
    scores = telling - (place / 4 if question.period else place / 8 + age)
    return Ranking(scores, np.full(len(order), -1), during)


def _lifters(turns: Turns, own: Floats) -> Rows:
    before, after = turns.at(own, -1), turns.at(own, 1)
    lifter = np.where(before >= after, turns.away[-1], turns.away[1])
    return np.where(np.maximum(before, after) > np.maximum(own, _GOOD_MATCH), turns.starts[lifter], -1)
