"""Three linear models and their features: whether a message asks us to erase, how much, and about which topic."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import combinations, groupby
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from gieok.memory.erasure.requests.request_words import VERBS, Message, Token

Scope = Literal["last", "session", "period", "topic", "everything"]

SCOPES: tuple[Scope, ...] = get_args(Scope)
# A doubtful message goes on to the chat, where the user can ask again more plainly.
_SURE = 0.1

_LONGEST_TOPIC = 6
_FRAME = 5
_ASKING = ("commands", "refuses", "wishes")
_SHAPES = (*_ASKING, "wonders", "reports", "names", "elsewhere", "points")
_EDGE = Token("|", "|", "|", 0, 0)
_TOPIC_TAGS = ("word", "name", "NN", "NP", "NR", "SL", "SN", "SH", "XPN", "XSN", "XR", "MM", "W_")
_PRONOUNS = ("him", "her", "them")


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
        found = message_features(message)
        if not _may_ask(found) or self.asks.scores(found).item() < _SURE:
            return None
        return SCOPES[self.scope.scores(found).argmax()]

    def topic_of(self, message: Message) -> slice | None:
        """Where in the text the likeliest topic is."""
        stretches = [(self.topic.scores(found).item(), where) for where, found in topic_features(message)]
        return max(stretches, key=lambda stretch: stretch[0])[1] if stretches else None


@cache
def fitted() -> Classifier:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as saved:

        def model(name: str) -> Model:
            vocabulary = saved[f"{name}_vocabulary"].tobytes().decode().split("\0")
            return Model({feature: row for row, feature in enumerate(vocabulary)}, saved[name].astype(np.float32))

        return Classifier(model("asks"), model("scope"), model("topic"))


def message_features(message: Message) -> set[str]:
    forms = ["|", *(token.form for token in message.tokens), "|"]
    shape = ["|", *_shape(message.tokens), "|"]
    content = [token for token in message.tokens if not token.tag.startswith(("J", "E", "XS", "VCP"))]
    signs = sorted(_signs(message, " ".join(shape)))
    return {
        "bias",
        *_runs("form", forms, 2),
        *_runs("shape", shape, 3),
        *_runs("content", ["|", *_shape(content), "|"], 3),
        *(f"sign {sign}" for sign in signs),
        *(f"both {one} {other}" for one, other in combinations(signs, 2)),
        *(feature for verb in VERBS for feature in _around(verb, message)),
    }


def topic_features(message: Message) -> Iterator[tuple[slice, set[str]]]:
    """Each stretch of the text that could be the topic, with its features."""
    has_name = any(token.tag == "name" for token in message.tokens)
    for first, end in _topic_spans(message):
        if has_name and message.tokens[first].form in _PRONOUNS:
            continue
        yield slice(message.tokens[first].start, message.tokens[end - 1].end), _stretch_features(message, first, end)


def _may_ask(found: set[str]) -> bool:
    """Whatever else a message scores for, it needs a verb that erases or the shape of a request."""
    return not found.isdisjoint(("sign asks", "sign forget", "sign delete", "sign gone", "sign fresh_start"))


def _topic_spans(message: Message) -> Iterator[tuple[int, int]]:
    tokens = message.tokens
    for first, opening in enumerate(tokens):
        if not (_is_nominal(opening) or opening.kind == "MAG") or _is_mid_name(tokens, first):
            continue
        for last in range(first, min(first + _LONGEST_TOPIC, len(tokens))):
            if tokens[last].tag == "SF":
                break
            # A name that the analyser misreads still ends before 관련.
            if _is_nominal(tokens[last]) or (not message.words.spaced and _is_before_link(tokens, last)):
                yield first, last + 1


def _stretch_features(message: Message, first: int, end: int) -> set[str]:
    inside = message.tokens[first:end]
    before, after = [*reversed(message.tokens[:first]), _EDGE], [*message.tokens[end:], _EDGE]
    left, right = _shape(before), _shape(after)
    return {
        *_openings("left", left, 3),
        *_openings("right", right, 3),
        *_openings("left form", [token.form for token in before], 2),
        *_openings("right form", [token.form for token in after], 2),
        *(f"holds {what}" for token in inside for what in (token.kind, token.tag, token.form)),
        *(f"near left {kind}" for kind in left[:4]),
        *(f"near right {kind}" for kind in right[:5]),
        f"between {left[0]} {right[0]}",
        f"is {' '.join(_shape(inside))}",
        f"length {len(inside)}",
        f"first {inside[0].form}",
        f"last {inside[-1].form}",
        f"suffix {inside[-1].form[-2:]}",
        f"next suffix {after[0].form[-2:]}",
        f"starts {before[0].tag} {inside[0].tag} {before[0].end == inside[0].start}",
        f"ends {inside[-1].tag} {after[0].tag} {inside[-1].end == after[0].start}",
    }


def _signs(message: Message, shape: str) -> set[str]:
    """The kinds of word and the shapes of sentence that a message has, and the telling ones that it lacks."""
    found = {name for name in _SHAPES if message.words.pattern(f"(?<![^ ])<{name}>(?![^ ])").search(shape)}
    found |= message.kinds | ({"asks"} if found & set(_ASKING) else set())
    return found | {f"no-{sign}" for sign in ("asks", "names", "time", "memory", "thing") if sign not in found}


def _around(verb: str, message: Message) -> Iterator[str]:
    """The words that make a verb a request stand after it in Korean, and before it in English."""
    tokens = message.tokens
    for at in (at for at, token in enumerate(tokens) if token.kind == verb):
        before, after = _shape([*reversed(tokens[:at]), _EDGE]), _shape([*tokens[at + 1 :], _EDGE])
        frame, target = (before, after) if message.words.spaced else (after, before)
        for name in ("verb", verb):
            yield from _openings(f"{name} frame", frame, _FRAME)
            yield from _openings(f"{name} target", target, 3)
            yield from (f"{name} in frame {kind}" for kind in frame[:_FRAME])
            yield from (f"{name} in target {kind}" for kind in target[:8])


def _is_mid_name(tokens: Sequence[Token], at: int) -> bool:
    """The analyser may cut a name that it does not know into pieces, and 전 직장 is not 직장."""
    before = tokens[at - 1] if at else _EDGE
    return before.kind == "전" or (before.end == tokens[at].start and before.kind in ("word", "MM"))


def _is_before_link(tokens: Sequence[Token], at: int) -> bool:
    return [token.kind == "link" for token in tokens[at : at + 2]] == [False, True]


def _is_nominal(token: Token) -> bool:
    return token.form in (*_PRONOUNS, "where") or (
        token.tag.startswith(_TOPIC_TAGS) and token.kind not in ("link", "please")
    )


def _shape(tokens: Sequence[Token]) -> list[str]:
    return [kind for kind, _ in groupby(token.kind for token in tokens)]


def _runs(name: str, items: list[str], longest: int) -> Iterator[str]:
    for start in range(len(items)):
        yield from _openings(name, items[start:], longest)


def _openings(name: str, items: list[str], longest: int) -> Iterator[str]:
    return (f"{name} {' '.join(items[:length])}" for length in range(1, min(longest, len(items)) + 1))
