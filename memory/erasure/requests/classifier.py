"""Three linear models: whether a message asks us to erase, how much, and which of its words are the topic."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from gieok.memory.erasure.requests import features
from gieok.memory.erasure.requests.request import Scope
from gieok.memory.erasure.requests.tokens import Message

SCOPES: tuple[Scope, ...] = get_args(Scope)
# A doubtful message goes on to the chat, where the user can ask again more plainly.
_SURE = 0.1


@dataclass(frozen=True)
class Model:
    vocabulary: Mapping[str, int]
    weights: NDArray[np.float32]  # a row for each feature

    def scores(self, found: set[str]) -> NDArray[np.float32]:
        rows = sorted(self.vocabulary[feature] for feature in found if feature in self.vocabulary)
        return np.asarray(self.weights[rows].sum(axis=0))


@dataclass(frozen=True)
class Classifier:
    asks: Model
    scope: Model
    topic: Model

    def scope_of(self, message: Message) -> Scope | None:
        found = features.of_message(message)
        if not features.may_ask(found) or self.asks.scores(found).item() < _SURE:
            return None
        return SCOPES[self.scope.scores(found).argmax()]

    def topic_of(self, message: Message) -> slice | None:
        """Where in the text the likeliest topic is."""
        stretches = [(self.topic.scores(found).item(), where) for where, found in features.of_topics(message)]
        return max(stretches, key=lambda stretch: stretch[0])[1] if stretches else None


@cache
def fitted() -> Classifier:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as saved:

        def model(name: str) -> Model:
            vocabulary = saved[f"{name}_vocabulary"].tobytes().decode().split("\0")
            return Model({feature: row for row, feature in enumerate(vocabulary)}, saved[name].astype(np.float32))

        return Classifier(model("asks"), model("scope"), model("topic"))
