"""How many questions' periods are read exactly: python -m bench.periods DATA_FOLDER"""

import argparse
import json
from datetime import date, datetime
from pathlib import Path
from statistics import mean, median
from time import process_time

from gieok.memory.language.periods import Period, read_period

_REPEATS = 20


def run(data: Path) -> dict[str, float]:
    lines = (data / "cases" / "periods.jsonl").read_text(encoding="utf-8").splitlines()
    named, unnamed, times = [], [], []
    for case in map(json.loads, lines):
        now = datetime.fromisoformat(case["now"])
        found = read_period(case["text"], now)
        if case["from"]:
            named.append(found == Period(date.fromisoformat(case["from"]), date.fromisoformat(case["to"])))
        else:
            unnamed.append(found is None)
        times.append(_milliseconds(case["text"], now))
    return {
        "right": mean(named + unnamed),
        "right_with_period": mean(named),
        "right_without_period": mean(unnamed),
        "median_cpu_ms": median(times),
    }


def _milliseconds(text: str, now: datetime) -> float:
    start = process_time()
    for _ in range(_REPEATS):
        read_period(text, now)
    return (process_time() - start) * 1000 / _REPEATS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    print(json.dumps(run(parser.parse_args().data), indent=2))


if __name__ == "__main__":
    main()
