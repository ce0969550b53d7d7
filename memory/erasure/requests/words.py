"""Patterns built from the word lists beside this file."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_PLAIN = str.maketrans("‘’“”\u00a0\u3000\t？！，：", "''\"\"   ?!,:")


@dataclass(frozen=True)
class Words:
    name: str
    spaced: bool  # whether words are always set apart by spaces

    def pattern(self, template: str) -> re.Pattern[str]:
        """The template, with each <name> standing for any entry of that list."""
        return _compile(self, template)

    @property
    def lists(self) -> dict[str, list[str]]:
        return _lists(self.name)

    def whole(self, name: str) -> re.Pattern[str]:
        return self.pattern(rf"(?<!\w)<{name}>(?!\w)" if self.spaced else f"<{name}>")

    def has(self, name: str, text: str) -> bool:
        return self.whole(name).search(text) is not None


ENGLISH = Words("english", spaced=True)
KOREAN = Words("korean", spaced=False)
NAMES = Words("names", spaced=True)


def plain(text: str) -> str:
    """With composed Hangul, straight quotes and single spaces."""
    return re.sub(" +", " ", unicodedata.normalize("NFC", text).translate(_PLAIN)).strip()


@cache
def _lists(name: str) -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _compile(words: Words, template: str) -> re.Pattern[str]:
    def alternatives(slot: re.Match[str]) -> str:
        entries = "|".join(sorted(_lists(words.name)[slot[1]], key=len, reverse=True))
        return f"(?:{entries if words.spaced else entries.replace(' ', ' ?')})"

    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", alternatives, template), re.IGNORECASE)
