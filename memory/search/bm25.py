"""The two halves of Okapi BM25."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_K1 = 0.9
_B = 0.75
_UNSEEN = 30  # passages imagined beside the user's, so that a word in the only one still counts as rare


def inverse_frequency(holding: int, passages: int) -> float:
    return math.log(1 + (passages + _UNSEEN - holding + 0.5) / (holding + 0.5))


def saturation(count: NDArray[Any], relative_length: NDArray[Any] | float) -> Floats:
    """What a term's repeats are worth: 1 for one occurrence in a passage of the mean length."""
    worth: Floats = count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * relative_length))
    return worth
