"""The shape of a language's rules. Patterns are compiled when first used."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from gieok.memory.language.periods.date_terms import Term

Meaning = Callable[[re.Match[str]], Term | tuple[Term, ...]]


_NEVER = "(?!)"


@dataclass(frozen=True)
class Grammar:
    """Every field but `rules` is a pattern. Those named `before_` and `after_` are tried beside a date."""

    script: str  # text without it is not in this language
    through: str  # between the two ends of a range
    joins: str = _NEVER  # between the terms of one date
    also: str = _NEVER  # between two dates in a list
    before_date: str = _NEVER  # in both, the groups `since`, `after`, `until`, `before` and `habit` give the role
    after_date: str = _NEVER
    idioms: str = _NEVER  # date words that name no date
    # The rest are looked for in the date's sentence.
    past: str = _NEVER
    future: str = _NEVER
    present: str = _NEVER
    talk: str = _NEVER  # it is about earlier conversation, whatever its tense
    wording: str = _NEVER  # it asks about the words themselves
    timeless: str = _NEVER  # its "March" or "Monday" need not be the nearest one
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
