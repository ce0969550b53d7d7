"""Whether a preference is given when a request should respect it, with no chat model.

python -m bench.preferences DATA_FOLDER
"""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from bench.histories import report
from bench.lives import read
from bench.recorded import Json, player
from gieok import Memory

_CROWD = 150


def run(data: Path, users: slice = slice(None)) -> dict[str, float]:
    personas = [line["text"] for line in read(data, "personas") if line["lang"] == "en"]
    figures = {}
    with TemporaryDirectory() as home, Memory.open(home, database_url="", model="builtin"):
        for name, crowd in (("among_20", 0), ("among_170", _CROWD)):
            given = [
                found
                for number, user in list(enumerate(read(data, "preferences")))[users]
                for found in _given(home, user, personas[number * crowd % (len(personas) - _CROWD) :][:crowd])
            ]
            figures[name] = mean(given)
    return figures


def _given(home: str, user: Json, others: list[str]) -> list[bool]:
    with player(home, user["id"], None) as someone:
        for text in others:
            someone.user.remember(text, pin=False)
        someone.live([{"at": someone.now.isoformat(), "says": [pair["preference"]]} for pair in user["pairs"]])
        return [_is_in(pair["preference"], someone.ask(pair["question"])["recalled"]) for pair in user["pairs"]]


def _is_in(preference: str, recalled: list[Json]) -> bool:
    """Whole, or as facts that hold at least half of it."""
    parts = {text for entry in recalled if (text := entry["text"].rstrip(".").casefold()) in preference.casefold()}
    return 2 * sum(map(len, parts)) >= len(preference)


if __name__ == "__main__":
    report(run, __doc__)
