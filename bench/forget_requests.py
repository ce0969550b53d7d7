"""How well requests to erase are told from look-alikes: python -m bench.forget_requests DATA_FOLDER"""

import argparse
import json
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from gieok.memory.erasure.requests import read_forget_request

# The cases carry no clock, and their scope does not depend on one.
_NOW = datetime(2026, 12, 1, 12, tzinfo=UTC)


def run(data: Path) -> dict[str, float]:
    lines = (data / "cases" / "forget-requests.jsonl").read_text(encoding="utf-8").splitlines()
    scopes, topics, taken = [], [], []
    for case in map(json.loads, lines):
        request = read_forget_request(case["text"], _NOW)
        if case["scope"] is None:
            taken.append(request is not None)
        else:
            scopes.append(request is not None and request.scope == case["scope"])
        if case.get("about"):
            topics.append(request is not None and (request.about or "").casefold() == case["about"].casefold())
    return {"right_scope": mean(scopes), "exact_topic": mean(topics), "look_alikes_taken": mean(taken)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    print(json.dumps(run(parser.parse_args().data), indent=2))


if __name__ == "__main__":
    main()
