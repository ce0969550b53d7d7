"""The shape of a language's rules. Patterns are compiled when first used."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from gieok.memory.language.periods.terms import Term

Meaning = Callable[[re.Match[str]], Term | tuple[Term, ...]]


@dataclass(frozen=True)
class Grammar:
    """Every field but `rules` is a pattern. Those named `before_` and `after_` are tried beside a date."""

    script: str  # text without it is not in this language
    joins: str  # between the terms of one date
    through: str  # between the two ends of a range
    also: str  # between two dates in a list
    before_date: str  # in both, the groups `since`, `after`, `until`, `before` and `habit` say what the words do
    after_date: str
    past: str
    future: str
    present: str
    rules: list[tuple[str, Meaning]] = field(default_factory=list)

    def rule(self, pattern: str) -> Callable[[Meaning], Meaning]:
        def add(meaning: Meaning) -> Meaning:
            self.rules.append((pattern, meaning))
            return meaning

        return add


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    # ASCII, so that a word ends where a Korean particle starts and only 0-9 are digits.
    return re.compile(pattern, re.IGNORECASE | re.ASCII)
