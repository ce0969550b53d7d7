"""Whether the answer to a question about someone's year reaches the model.

python -m bench.lives DATA_FOLDER [--answers FILE [--wait]] [--buried-in DATA_FOLDER] [--misses]
"""

import json
import sys
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from bench.recorded import Json, Player, Recording, add_arguments, play_each, player
from gieok import Memory, Turn
from gieok.memory.language.phrases import phrase

_ENDED, _CHANGED = ([phrase(mark, like) for like in "a가"] for mark in ("superseded", "changed"))
_ABOUT_A_LIFE = ("person", "plan", "profile")


def run(data: Path, recording: Recording | None, buried_in: Path | None, *, misses: bool = False) -> dict[str, float]:
    requests = read(buried_in, "requests") if buried_in else []
    with TemporaryDirectory() as home, Memory.open(home, database_url="", model="builtin"):

        def play(life: Json) -> list[tuple[str, float]]:
            with player(home, life["id"], recording) as someone:
                _bury(someone, life, requests)
                someone.live(life["sessions"])
                found = list(_costs(someone, life)) if recording else []
                someone.now = datetime.fromisoformat(life["now"])
                for question in life["questions"]:
                    scored = dict(_scores(question, someone.ask(question["text"]), quotes=not recording))
                    if misses and not scored.get("given", True):
                        print(life["id"], json.dumps(question, ensure_ascii=False), file=sys.stderr)
                    found += scored.items()
                return found

        figures = defaultdict(list)
        for name, value in (pair for life in play_each(read(data, "lives"), play, recording) for pair in life):
            figures[name].append(value)
    unanswered = {"unanswered_calls": recording.unanswered.total()} if recording else {}
    return {name: round(mean(figures[name]), 3) for name in sorted(figures)} | unanswered


def read(data: Path, name: str) -> list[Json]:
    return list(map(json.loads, (data / "everyday" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()))


def _bury(someone: Player, life: Json, requests: Sequence[Json]) -> None:
    first, last = datetime.fromisoformat(life["sessions"][0]["at"]), datetime.fromisoformat(life["now"])
    for number, chat in enumerate(requests):
        someone.now = first + (last - first) * number / len(requests)
        someone.user.record(f"request-{number}", [Turn("user", said) for said in chat["says"]])


def _costs(someone: Player, life: Json) -> Iterator[tuple[str, float]]:
    """No sweep runs, so the summary that each turn beyond the window would make due is added."""
    turns = [len(session["says"]) for session in life["sessions"]]
    summaries = sum(max(count - someone.memory._engine.settings.window, 0) for count in turns)
    yield (
        "calls_beyond_the_reply",
        (sum(sent.purpose != "reply" for sent in someone.model.requests) + summaries) / sum(turns),
    )
    prompts = [json.dumps(sent.messages, ensure_ascii=False) for sent in someone.model.sent("reply")]
    yield "prompt_repeats_the_last", mean(_shared_start(*pair) for pair in pairwise(prompts))


def _shared_start(before: str, prompt: str) -> float:
    return sum(takewhile(bool, map(str.__eq__, before, prompt))) / len(prompt)


def _scores(question: Json, output: Json, *, quotes: bool) -> Iterator[tuple[str, float]]:
    kind, items = question["type"], [(entry["text"], " ".join(entry["notes"])) for entry in output["recalled"]]
    if kind != "unknown":
        given = _holds(question, items)
        groups = ["given", f"given_{kind}", *["given_person_plan_profile"] * (kind in _ABOUT_A_LIFE)]
        yield from ((group, given) for group in groups)
        if question.get("stale"):
            yield "outdated_unmarked_and_alone", not given and any(_is_stale(question, *item) for item in items)
    if quotes and kind != "implicit":
        lines = [(line, line) for line in output["messages"][-1].text.splitlines() if line.startswith("- ")]
        few = len(lines) <= (25 if kind in ("list", "profile") else 5)
        sound = few and _holds(question, lines) and not any(_is_stale(question, *line) for line in lines)
        yield "answered", not lines if kind == "unknown" else sound


def _holds(question: Json, items: Sequence[tuple[str, str]]) -> bool:
    texts = [text for text, notes in items if question["type"] == "past" or not _has(notes, _ENDED)]
    return all(any(_has(text, group) for text in texts) for group in question["need"])


def _is_stale(question: Json, text: str, notes: str) -> bool:
    unmarked = not _has(notes, [*_ENDED, *_CHANGED])
    return unmarked and _has(text, question.get("stale", ())) and not _holds(question, [(text, notes)])


def _has(text: str, strings: Sequence[str]) -> bool:
    return any(string.casefold() in text.casefold() for string in strings)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--buried-in", type=Path, help="first record the chats of that folder's requests.jsonl")
    parser.add_argument("--misses", action="store_true")
    given = parser.parse_args()
    recording = Recording(given.answers, wait=given.wait) if given.answers else None
    print(json.dumps(run(given.data, recording, given.buried_in, misses=given.misses), indent=2))


if __name__ == "__main__":
    main()
