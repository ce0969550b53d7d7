"""Refit the weights of ranking and silence on the half of the data that is not held out.

python -m bench.fit_ranking DATA_FOLDER
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from bench.embedding_cache import CachedEncoder
from bench.first_day import buried, first_days
from bench.histories import FILES, Asked, History, Store, empty_store, read_histories, report
from gieok.memory import search
from gieok.memory.search.question import read_question
from gieok.memory.search.ranking import evidence
from gieok.memory.search.recall import pooled
from gieok.memory.search.results import Query
from gieok.memory.search.signals import Turns, signals
from gieok.memory.store import details
from gieok.memory.store.passages import Form

# How much each set counts, whatever its number of questions.
_RANKING_SHARES = {"locomo": 0.6, "longmemeval": 0.15, "korean": 0.2, "first_day": 0.02, "buried": 0.03}
_SILENCE_SHARES = {"locomo": 0.1, "longmemeval": 0.05, "korean": 0.4, "first_day": 0.25, "buried": 0.2}
_MISS_OVER_STRAY = 2
_RANKING_DECAY = 0.002
_SILENCE_DECAY = 0.0001
_AGAINST = {"bare_question", "closeness_when_guessing", "closeness_of_runners_up", "closeness_of_background", "bar"}
# The sets nearly always ask for the user's own words; people also ask for what the assistant or a tool said.
_CEILINGS = {"first_hand": 1.5}
_SHARPNESS = 30  # of the soft maximum over passages

Loss = tuple[float, np.ndarray]


@dataclass(frozen=True)
class Example:
    source: str
    signals: dict[str, np.ndarray]
    evidence: dict[str, np.ndarray]
    answers: np.ndarray  # whether each passage is of a turn that answers the question


def run(data: Path) -> dict[str, float]:
    sources = {name: read_histories(data, name) for name in FILES} | {"first_day": first_days(), "buried": buried(data)}
    with empty_store(CachedEncoder) as store:
        examples = [each for name in sources for history in sources[name] for each in _examples(store, name, history)]
    ranking = _fit_ranking([each for each in examples if each.answers.any()])
    # Silence loses nothing where ranking would not have found the answer anyway.
    return ranking | _fit_silence([each for each in examples if not each.answers.any() or _found(each, ranking)])


def _found(example: Example, ranking: dict[str, float]) -> bool:
    scores = sum(weight * example.signals[name] for name, weight in ranking.items())
    return bool(example.answers[np.argsort(-scores)[:10]].any())


def _examples(store: Store, source: str, history: History) -> Iterator[Example]:
    questions: list[Asked] = [asked for asked in history.questions if not asked.held_out]
    if not questions:
        return
    owner = store.owner(store.record(history))
    refs: dict[int, str | None] = {}
    for asked in questions:
        question = read_question(Query(text=asked.text), history.now)
        with pooled(owner, question, exact=True) as (tx, question, pool):
            assert pool
            refs = refs or {
                each.number: each.ref for each in details.found(tx, pool.passages[["stretch", "number"]].tolist())
            }
        answers = np.array([refs[number] in asked.evidence for number in pool.passages["number"]])
        telling = pool.passages["form"] != Form.QUESTION_TO_MEMORY
        signs = {name: value[telling] for name, value in evidence(pool, question).items()}
        if answers.any() == bool(asked.evidence):
            yield Example(source, signals(pool, question, Turns(pool)), signs, answers)


def _fit_ranking(examples: list[Example]) -> dict[str, float]:
    """The answers should take all of a softmax over the passages."""
    names = [name for name in examples[0].signals if name != "recency"]
    sizes = Counter(each.source for each in examples)

    def term(example: Example) -> Callable[[np.ndarray], Loss]:
        values = np.column_stack([example.signals[name] for name in names])
        share, target = _RANKING_SHARES[example.source] / sizes[example.source], example.answers / example.answers.sum()

        def loss(vector: np.ndarray) -> Loss:
            scores = values @ vector
            return share * (logsumexp(scores) - target @ scores), share * (softmax(scores) - target) @ values

        return loss

    return _minimise(names, [term(each) for each in examples], _RANKING_DECAY)


def _fit_silence(examples: list[Example]) -> dict[str, float]:
    """A logistic regression on each question's best passage."""
    names = list(examples[0].evidence)
    sizes = Counter((each.source, each.answers.any()) for each in examples)

    def term(example: Example) -> Callable[[np.ndarray], Loss]:
        values = np.column_stack([example.evidence[name] for name in names])
        answerable = example.answers.any()
        sign, cost = (1, _MISS_OVER_STRAY) if answerable else (-1, 1)
        share = cost * _SILENCE_SHARES[example.source] / sizes[example.source, answerable]

        def loss(vector: np.ndarray) -> Loss:
            odds = values @ vector
            best = softmax(_SHARPNESS * odds) @ values
            margin = sign * logsumexp(_SHARPNESS * odds) / _SHARPNESS
            return share * np.logaddexp(0, -margin), -share * sign * expit(-margin) * best

        return loss

    return _minimise(names, [term(each) for each in examples], _SILENCE_DECAY)


def _minimise(names: list[str], terms: list[Callable[[np.ndarray], Loss]], decay: float) -> dict[str, float]:
    """Each weight is drawn towards 1 or -1, so that a small set cannot switch a signal off."""
    even = np.array([-1.0 if name in _AGAINST else 1.0 for name in names])

    def total(vector: np.ndarray) -> Loss:
        losses, gradients = zip(*(term(vector) for term in terms), strict=True)
        drift = vector - even
        return sum(losses) + decay * drift @ drift, sum(gradients) + 2 * decay * drift

    bounds = [(None, 0) if name in _AGAINST else (0, _CEILINGS.get(name)) for name in names]
    found = minimize(total, even, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-7})
    return dict(zip(names, found.x.round(2).tolist(), strict=True))


def _refit(data: Path) -> dict[str, float]:
    fitted = run(data)
    file = Path(search.__file__).with_name("weights.toml").resolve()
    text = file.read_text(encoding="utf-8")
    for name, weight in fitted.items():
        text = re.sub(rf"(?m)^{name} = \S+", f"{name} = {weight}", text)
    file.write_text(text, encoding="utf-8")
    return fitted


if __name__ == "__main__":
    report(_refit, __doc__)
