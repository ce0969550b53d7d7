"""How many short histories leave the right memories: python -m bench.lifecycle DATA_FOLDER [--lang en]

The histories go through the graph, with whichever model is configured.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import gieok
from gieok.memory.records import Kept, new_id

Case = dict[str, Any]


class Clock:
    def __init__(self) -> None:
        self.now = datetime.now(UTC)

    def __call__(self) -> datetime:
        return self.now


def run(data: Path, lang: str | None = None) -> dict[str, float]:
    return scores([(case, passes(case, memories)) for case, memories in outcomes(read_cases(data, lang))])


def read_cases(data: Path, lang: str | None = None) -> list[Case]:
    lines = (data / "cases" / "lifecycle.jsonl").read_text(encoding="utf-8").splitlines()
    return [case for case in map(json.loads, lines) if lang in (None, case["lang"])]


def outcomes(cases: Sequence[Case]) -> Iterator[tuple[Case, list[Kept]]]:
    """Each case with what is remembered a day after its last session."""
    clock = Clock()
    # No background sweep: every case moves the one clock, which would age the other cases' users.
    with TemporaryDirectory() as home, gieok.Memory.open(home=home, clock=clock, background=False) as memory:
        graph = gieok.build_graph(memory)
        for case in cases:
            user = f"bench-{new_id()}"
            for session in case["sessions"]:
                clock.now = datetime.fromisoformat(session["at"])
                config = {"configurable": {"thread_id": new_id()}}
                for said in session["says"]:
                    graph.invoke({"messages": [("user", said)]}, config, context={"user_id": user})
                graph.invoke({"end_session": True}, config, context={"user_id": user})
            clock.now += timedelta(days=1)
            yield case, list(memory.user(user).memories())
            # A configured database outlives the run.
            memory.user(user).forget(everything=True)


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
    parser.add_argument("data", type=Path)
    parser.add_argument("--lang", choices=["ko", "en"])
    arguments = parser.parse_args()
    print(json.dumps(run(arguments.data, arguments.lang), indent=2))


if __name__ == "__main__":
    main()
