"""Histories of a few turns, in which statistics say nothing yet, and the same turns among many."""

import random
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.histories import Asked, History, read_histories
from gieok import Turn

_NOW = datetime(2026, 3, 10, tzinfo=UTC)
_SIZES = (1, 1, 3, 8)
_UNANSWERABLE = 2  # of each sort, in each history


def first_days() -> list[History]:
    """Every second thing and unrelated question is held out, and never meets the others in one history."""
    cases = _cases()
    chance = random.Random(0)
    histories = []
    for half in (0, 1):
        things, unrelated = cases["things"][half::2], cases["unrelated"][half::2]
        for thing in things:
            for number, size in enumerate(_SIZES):
                language = number % 2 if size == 1 else chance.randrange(2)
                others = chance.sample([other for other in things if other is not thing], len(things) - 1)
                told = [each["told"][language] for each in (thing, *others[: size - 1])]
                untold = [text for other in others[size - 1 :] for text in other["asked"]]
                unanswerable = chance.sample(unrelated, _UNANSWERABLE) + chance.sample(untold, _UNANSWERABLE)
                questions = [Asked(text, frozenset({"0"}), half == 1) for text in thing["asked"]]
                questions += [Asked(text, frozenset(), half == 1) for text in unanswerable]
                at = _NOW - timedelta(days=3)
                sessions = {f"s{place}": [Turn("user", text, at, ref=str(place))] for place, text in enumerate(told)}
                histories.append(History(f"first-day-{len(histories)}", _NOW, sessions, questions))
    return histories


def buried(data: Path) -> list[History]:
    """The same things, told in the midst of long histories that are about something else."""
    cases, histories = _cases(), []
    for name, language in (("locomo", 0), ("longmemeval", 0), ("korean", 1)):
        for half, history in enumerate((read_histories(data, name) * 2)[:2]):
            sessions = dict(history.sessions)
            questions = [Asked(text, frozenset(), half == 1) for text in cases["unrelated"][half::2]]
            for number, thing in enumerate(cases["things"][half::2]):
                ref = f"thing-{number}"
                sessions[ref] = [Turn("user", thing["told"][language], history.turns[0].at, ref=ref)]
                questions += [Asked(text, frozenset({ref}), half == 1) for text in thing["asked"]]
            histories.append(History(f"buried-{name}-{half}", history.now, sessions, questions))
    return histories


def _cases() -> dict[str, list]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
