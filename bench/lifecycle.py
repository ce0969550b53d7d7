"""How many short histories leave the right memories.

python -m bench.lifecycle DATA_FOLDER [--lang en] [--answers FILE [--wait] | --model NAME]
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from bench.recorded import Recording, add_arguments, play_each, player
from gieok import Memory
from gieok.memory.records import Kept

Case = dict[str, Any]


def run(
    data: Path, lang: str | None = None, recording: Recording | None = None, model: str = "builtin"
) -> dict[str, float]:
    with TemporaryDirectory() as home, Memory.open(home, database_url="", model="builtin"):

        def play(case: Case) -> tuple[Case, bool]:
            with player(home, case["id"], recording, model) as someone:
                someone.live(case["sessions"])
                someone.now += timedelta(days=1)
                return case, passes(case, someone.user.memories())

        return scores(play_each(read_cases(data, lang), play, recording))


def read_cases(data: Path, lang: str | None = None) -> list[Case]:
    lines = (data / "cases" / "lifecycle.jsonl").read_text(encoding="utf-8").splitlines()
    return [case for case in map(json.loads, lines) if lang in (None, case["lang"])]


def passes(case: Case, memories: Sequence[Kept]) -> bool:
    return (
        all(any(_satisfies(memory, check) for memory in memories) for check in case["must"])
        and not any(_violates(memory, check) for memory in memories for check in case["must_not"])
        and len(memories) <= case.get("at_most", len(memories))
    )


def scores(results: Sequence[tuple[Case, bool]]) -> dict[str, float]:
    groups = defaultdict(list)
    for case, passed in results:
        for group in ("all", case["lang"], case["ability"], f"{case['ability']}_{case['lang']}"):
            groups[group].append(passed)
    return {group: float(mean(groups[group])) for group in sorted(groups, key=lambda name: (len(name) > 3, name))}


def _satisfies(memory: Kept, check: dict[str, Any]) -> bool:
    return (
        _contains(memory, check["any"])
        and check.get("kind", memory.kind) == memory.kind
        and check.get("outcome", memory.outcome) == memory.outcome
    )


def _violates(memory: Kept, check: dict[str, Any]) -> bool:
    return _contains(memory, check["any"]) and not _contains(memory, check.get("unless", []))


def _contains(memory: Kept, words: Sequence[str]) -> bool:
    return any(word.casefold() in memory.text.casefold() for word in words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--lang", choices=["ko", "en"])
    parser.add_argument("--model", default="builtin", help="a chat model that can be reached, as GIEOK_MODEL names it")
    given = parser.parse_args()
    recording = Recording(given.answers, wait=given.wait) if given.answers else None
    print(json.dumps(run(given.data, given.lang, recording, given.model), indent=2))


if __name__ == "__main__":
    main()
