"""The order of passages for a question with no subject, such as "what did we talk about yesterday?"."""

import numpy as np

from gieok.memory.search.pool import Pool
from gieok.memory.search.question import Question
from gieok.memory.search.ranking import Ranking
from gieok.memory.search.signals import in_period
from gieok.memory.store.passages import STRETCH_BITS, Form, Voice

_ENOUGH_TERMS = 12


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
