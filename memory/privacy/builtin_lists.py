"""The word lists in recognisers/words/: words apart by white space, `_` for a space within one, `#` for comments."""

import re
from functools import cache
from importlib.resources import files


@cache
def words(name: str) -> frozenset[str]:
    lines = (files(__package__) / "recognisers" / "words" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word.replace("_", " ") for line in lines for word in line.partition("#")[0].split())


def any_of(name: str) -> str:
    """A pattern for any word of the list, the longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(words(name), key=lambda word: (-len(word), word))))})"
