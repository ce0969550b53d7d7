"""Which passages have enough in common with the question to be worth showing."""

import numpy as np
from numpy.typing import NDArray

from gieok.memory.search.pool import Pool
from gieok.memory.search.question import Question
from gieok.memory.search.ranking import Ranking


def relevant(pool: Pool, question: Question, ranking: Ranking) -> NDArray[np.bool_]:
    related = pool.counts.any(axis=1) | (pool.closeness > 0.4) | ranking.in_period
    return related | (related.any() and pool.size > 50)
