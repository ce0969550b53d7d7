"""Word lists kept in TOML files, compiled on first use."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Phrasebook(NamedTuple):
    """A file of named lists of regular expressions. `{name}` in an entry stands for another list of the file.

    An apostrophe matches a curly one too; inside a character class, write it as `\\x27`.
    """

    package: str
    file: str

    def pattern(self, name: str) -> re.Pattern[str]:
        return _pattern(self, name)

    def found(self, name: str, text: str) -> bool:
        return _pattern(self, name).search(text) is not None

    def names(self) -> list[str]:
        return list(_lists(self))

    def entries(self, name: str) -> list[str]:
        return _lists(self)[name]


@cache
def _lists(book: Phrasebook) -> dict[str, list[str]]:
    return tomllib.loads(files(book.package).joinpath(book.file).read_text(encoding="utf-8"))


@cache
def _pattern(book: Phrasebook, name: str) -> re.Pattern[str]:
    # ASCII word boundaries, since a Korean particle may touch an English word.
    return re.compile(_source(book, name), re.IGNORECASE | re.ASCII | re.MULTILINE)


def _source(book: Phrasebook, name: str) -> str:
    either = "|".join(book.entries(name)).replace("'", "['’]")
    return "(?:" + re.sub(r"\{([a-z_]+)\}", lambda other: _source(book, other[1]), either) + ")"
