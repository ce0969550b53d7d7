"""Refit the reader of requests to erase to its training files: python -m bench.fit_forget_requests [--check]

With --check, nothing is written, and the figures of a five-fold cross-validation are printed.

In a training file, a line `[scope]` or `[none]` labels the messages under it, which ` | ` or a line break separates.
Braces mark a topic. In a file of templates, `[<slot>]` lists what `<slot>` may stand for, `<slot:other>` also puts
`<other>` in place of the @ in it, `~` is nothing, `_` a space, and `+` joins a Korean particle or ending to its word.
"""

import argparse
import json
import random
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from gieok.memory.erasure.requests import candidate, request_classifier
from gieok.memory.erasure.requests.request_classifier import SCOPES, Classifier, Model, message_features, topic_features
from gieok.memory.erasure.requests.request_words import Message

FOLDER = Path(request_classifier.__file__).resolve().parent

_FOLDS = 5
_FILLINGS = {"none": 900, "topic": 300, "last": 150, "session": 150, "period": 150, "everything": 150}
# Templates show that a request needs both its form and its object, but they are less varied than written messages.
_TEMPLATE_WEIGHT = 0.15


class Example(NamedTuple):
    message: Message | None  # None if a guard refuses it
    label: str
    topic: str
    weight: float


def sections(path: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            section = found.setdefault(line[1:-1], [])
        elif line and not line.startswith("#"):
            section += line.split(" | ")
    return found


def example(marked: str, label: str, weight: float) -> Example:
    topic = re.search("{(.*)}", marked)
    return Example(candidate(re.sub("[{}]", "", marked)), label, topic[1] if topic and label == "topic" else "", weight)


def written() -> Iterator[Example]:
    for path in sorted(FOLDER.glob("training/*_messages.txt")):
        yield from (example(text, label, 1) for label, texts in sections(path).items() for text in texts)


def from_templates() -> Iterator[Example]:
    chance = random.Random(0)
    for path in sorted(FOLDER.glob("training/*_templates.txt")):
        slots = sections(path)
        for label, count in _FILLINGS.items():
            for template in chance.choices(slots[label], k=count):
                yield example(_joined(_filled(template, slots, chance)), label, _TEMPLATE_WEIGHT)


def _filled(template: str, slots: dict[str, list[str]], chance: random.Random) -> str:
    def filling(slot: re.Match[str]) -> str:
        return _filled(chance.choice(slots[f"<{slot[1]}>"]).replace("@", f"<{slot[2]}>"), slots, chance)

    return re.sub("<([^:>]+)(?::([^>]+))?>", filling, template)


def _joined(text: str) -> str:
    def particle(found: re.Match[str]) -> str:
        ends_in_vowel = (ord(found[1][0]) - ord("가")) % 28 == 0
        return found[1] + ({"은": "는", "을": "를"}[found[2]] if ends_in_vowel else found[2])

    text = re.sub(r"([가-힣]}?)\+([은을])", particle, text).translate(str.maketrans("_", " ", "~+"))
    return re.sub(" +(?=[.,!?])", "", text)


def fit(examples: Sequence[Example]) -> Classifier:
    asks, scopes, topics = [], [], []
    for message, label, topic, weight in examples:
        if message is None:
            continue
        found = message_features(message)
        asks.append((found, int(label != "none"), weight))
        if label != "none":
            scopes.append((found, SCOPES.index(label), weight))
        if topic:
            rows = [(seen, int(message.text[where] == topic), weight) for where, seen in topic_features(message)]
            topics += rows if any(is_topic for _, is_topic, _ in rows) else []
    return Classifier(_model(asks), _model(scopes), _model(topics))


def _model(rows: Sequence[tuple[set[str], int, float]]) -> Model:
    found, labels, weights = zip(*rows, strict=True)
    counter = CountVectorizer(analyzer=sorted, min_df=2)
    machine = LinearSVC(C=0.1, fit_intercept=False, random_state=0).fit(counter.fit_transform(found), labels, weights)
    return Model(counter.vocabulary_, machine.coef_.T.astype(np.float32))


def save(fitted: Classifier) -> None:
    arrays = {}
    for name, model in vars(fitted).items():
        arrays[name] = model.weights.astype(np.float16)
        vocabulary = "\0".join(sorted(model.vocabulary, key=model.vocabulary.get))
        arrays[f"{name}_vocabulary"] = np.frombuffer(vocabulary.encode(), np.uint8)
    draft = FOLDER / "draft.npz"
    np.savez_compressed(draft, **arrays)
    draft.replace(FOLDER / "weights.npz")


def held_out(messages: Sequence[Example], filled: Sequence[Example]) -> Iterator[tuple[Example, str, str]]:
    """The scope and topic of each message, as read by a classifier that was fitted without it."""
    folds = [zlib.crc32(each.message.text.encode()) % _FOLDS if each.message else 0 for each in messages]
    for fold in range(_FOLDS):
        fitted = fit([*filled, *(each for each, its in zip(messages, folds, strict=True) if its != fold)])
        for each in (each for each, its in zip(messages, folds, strict=True) if its == fold):
            scope = each.message and fitted.scope_of(each.message)
            where = fitted.topic_of(each.message) if scope == "topic" else None
            yield each, scope or "none", each.message.text[where] if where else ""


def check(messages: Sequence[Example], filled: Sequence[Example]) -> dict[str, float]:
    results = list(held_out(messages, filled))
    return {
        "messages": len(results),
        "right_scope": mean(scope == each.label for each, scope, _ in results if each.label != "none"),
        "exact_topic": mean(topic == each.topic for each, scope, topic in results if scope == each.label == "topic"),
        "look_alikes_taken": mean(scope != "none" for each, scope, _ in results if each.label == "none"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if parser.parse_args().check:
        print(json.dumps(check(list(written()), list(from_templates())), indent=2))
    else:
        save(fit([*written(), *from_templates()]))


if __name__ == "__main__":
    main()
