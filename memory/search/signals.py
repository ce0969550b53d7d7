"""What speaks for each passage of a pool, as named numbers of about 0 to 1. docs/recall.md describes them."""

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from gieok.memory.search.bm25 import Floats, saturation
from gieok.memory.search.pool import Pool
from gieok.memory.search.question import Question
from gieok.memory.store.passages import STRETCH_BITS, Form, Trait, Voice

Rows = NDArray[np.intp]

_WEEK = timedelta(days=7).total_seconds()
_HALF_LIFE = timedelta(days=90).total_seconds()
_USUAL_STRETCH = 15  # passages
_LONG_ENOUGH = 20  # terms
_FAINT = 0.3  # a best closeness below this is not scaled up as if it were a match
_ECHO = 0.3  # what is left of the match of an earlier question to memory, which repeats words and holds no answer


class Turns:
    """The pool's rows as turns in sessions. A memory or a document's chunk stands alone."""

    def __init__(self, pool: Pool) -> None:
        stretch, position = pool.passages["stretch"], pool.passages["position"]
        opens_stretch = _changes(stretch)
        opens_turn = opens_stretch | _changes(position)
        self.alone = pool.passages["voice"] >= Voice.MEMORY
        self.stretch_starts, self.stretch = np.flatnonzero(opens_stretch), np.cumsum(opens_stretch) - 1
        self.starts, self.turn = np.flatnonzero(opens_turn), np.cumsum(opens_turn) - 1
        session, turns = (stretch >> STRETCH_BITS)[self.starts], np.arange(len(self.starts))
        # For each step and row, the turn so many steps on in the row's session, or -1.
        self.away: dict[int, Rows] = {}
        for step in (-2, -1, 0, 1, 2):
            other = np.minimum(np.maximum(turns + step, 0), turns[-1])
            self.away[step] = np.where((other - turns == step) & (session[other] == session), other, -1)[self.turn]

    def at(self, values: Floats, *steps: int) -> Floats:
        """For each row, the sum over the turns so many steps on of the highest value in each."""
        best = values if len(self.starts) == len(values) else np.maximum.reduceat(values, self.starts)
        padded = np.concatenate([best, np.zeros_like(best[:1])])
        total: Floats = np.add.reduce([padded[self.away[step]] for step in steps])
        return total


def signals(pool: Pool, question: Question, turns: Turns) -> dict[str, Floats]:
    heard = np.where(pool.passages["form"] == Form.QUESTION_TO_MEMORY, _ECHO, 1)
    counts = pool.counts * (heard == 1)[:, None]
    words = _bm25(pool.counts, pool.passages["length"] / pool.mean_length, pool.sought.weights) * heard
    meaning = np.nan_to_num(pool.closeness) * heard
    meaning /= max(meaning.max(), _FAINT)
    # Text without a vector is judged by its words twice over.
    meaning = np.where(np.isnan(pool.closeness), words.clip(max=1), meaning)
    return {
        "words": words,
        "meaning": meaning,
        **_surroundings(pool, turns, counts, match(words, meaning)),
        **_fit(pool, question),
        **_substance(pool, question),
    }


def match(words: Floats, meaning: Floats) -> Floats:
    """How well a passage matches by itself. Squared, so that only a good match lifts its neighbours."""
    squared: Floats = ((words.clip(max=1.5) + meaning) / 2).clip(0) ** 2
    return squared


def in_period(pool: Pool, question: Question, *, slack: float = 0) -> NDArray[np.bool_]:
    said_at = pool.passages["said_at"]
    if question.period is None:
        return np.zeros(len(said_at), bool)
    since, before = question.period.bounds(question.now.tzinfo)
    inside: NDArray[np.bool_] = (said_at >= since.timestamp()) & (said_at < before.timestamp() + slack)
    return inside


def _surroundings(pool: Pool, turns: Turns, counts: Floats, own: Floats) -> dict[str, Floats]:
    asking = own * (pool.passages["form"] != Form.STATEMENT)
    nearby = turns.at(counts, -2, -1, 0, 1) > 0
    lengths = np.add.reduceat(pool.passages["length"], turns.stretch_starts) / (pool.mean_length * _USUAL_STRETCH)
    per_stretch = _USUAL_STRETCH * np.array(pool.sought.holders) / pool.size
    # A term that turns up in nearly every stretch tells them apart no better than a stop word.
    rarity = pool.sought.shares * -np.log1p(-np.exp(-per_stretch))
    stretch_words = _bm25(np.add.reduceat(counts, turns.stretch_starts), lengths.clip(0.5), rarity)
    # What stands alone has no neighbours to lift it, and is not to lose by that.
    return {
        "turn_before": np.where(turns.alone, own / 2, turns.at(own, -1)),
        "question_before": turns.at(asking, -1),
        "turns_around": np.where(turns.alone, own, turns.at(own, -2, 1, 2)),
        "nearby_words": nearby @ pool.sought.weights / max(pool.sought.weights.sum(), 1e-9),
        "stretch_words": (stretch_words / max(stretch_words.max(), 1e-9))[turns.stretch],
        "stretch_best": np.maximum.reduceat(own, turns.stretch_starts)[turns.stretch],
    }


def _fit(pool: Pool, question: Question) -> dict[str, Floats]:
    """Whether it is from whom, from when and of the sort that the question asks."""
    passages = pool.passages
    during = in_period(pool, question)
    return {
        "speaker": np.where(passages["voice"] >= Voice.MEMORY, pool.named.any(), pool.named) * 1.0,
        "period": during * 1.0,
        "week_after": (in_period(pool, question, slack=_WEEK) & ~during) * 1.0,
        "sort_of_answer": (passages["traits"] & question.wants != 0) * 1.0,
        "recency": 0.5 ** (np.abs(question.now.timestamp() - passages["said_at"]) / _HALF_LIFE),
    }


def _substance(pool: Pool, question: Question) -> dict[str, Floats]:
    """Whether it is the kind of text that holds answers. A memory is, however short."""
    passages, voice = pool.passages, pool.passages["voice"]
    second_hand = ((voice == Voice.ASSISTANT) | (voice == Voice.TOOL)) & (not question.to_assistant)
    of_self = (passages["traits"] & Trait.SELF != 0) | question.to_assistant
    length = np.log1p(passages["length"].clip(max=_LONG_ENOUGH)) / np.log1p(_LONG_ENOUGH)
    return {
        "first_hand": ~second_hand * 1.0,
        "of_self": np.select([voice == Voice.MEMORY, voice == Voice.DOCUMENT], [1, not question.personal], of_self)
        * 1.0,
        "dated": (passages["traits"] & Trait.TIME != 0) * 1.0,
        "length": np.where(voice == Voice.MEMORY, 1, length),
        "bare_question": (passages["form"] >= Form.QUESTION) * 1.0,
    }


def _bm25(counts: Floats, relative_lengths: Floats, weights: Floats) -> Floats:
    """Scaled by the question's own weights, so that a score does not depend on what else is in the pool."""
    scores: Floats = (saturation(counts, relative_lengths[:, None]) * weights).sum(axis=1)
    return scores / max(float(np.linalg.norm(weights)), 1e-9)


def _changes(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    return np.concatenate([[True], values[1:] != values[:-1]])
