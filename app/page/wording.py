"""The page's words, dates and counts in one language."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "ko")

_ACCEPTED = re.compile(r"\s*(en|ko)(?:-[\w-]*)?\s*(?:;\s*q=([01](?:\.\d*)?))?\s*", re.IGNORECASE)


def language_of(chosen: str | None, accept_language: str) -> str:
    if chosen in LANGUAGES:
        return chosen
    ranges = filter(None, map(_ACCEPTED.fullmatch, accept_language.split(",")))
    offers = [(float(found[2] or 1), found[1].lower()) for found in ranges]
    return max((offer for offer in offers if offer[0]), key=lambda offer: offer[0], default=(1, "en"))[1]


@dataclass(frozen=True)
class Wording:
    language: str
    zone: tzinfo | None = None

    def __call__(self, key: str, **values: object) -> str:
        """`key` is a table and a name in the phrase file, such as "kept.title"."""
        table, name = key.split(".")
        template: str = phrases(self.language)[table][name]
        return template.format(**values)

    def has(self, table: str, name: str) -> bool:
        return name in phrases(self.language)[table]

    def label(self, table: str, name: str) -> str:
        """For names that the engine coins, which may be more than the phrase file knows."""
        return str(phrases(self.language)[table].get(name, name))

    def counted(self, count: int, noun: str) -> str:
        forms: list[str] = phrases(self.language)["counted"].get(noun, ["{noun} {count}"])
        return forms[0 if count == 1 else -1].format(noun=noun, count=f"{count:,}")

    def tally(self, counts: Mapping[str, int]) -> str:
        return ", ".join(self.counted(count, noun) for noun, count in counts.items() if count)

    def by_label(self, table: str, counts: Mapping[str, int]) -> str:
        return ", ".join(f"{self.label(table, name)} {count:,}" for name, count in counts.items())

    def day(self, when: date) -> str:
        when = when.astimezone(self.zone) if isinstance(when, datetime) else when
        month = phrases(self.language)["dates"]["months"][when.month - 1]
        return self("dates.day", year=when.year, month=month, day=when.day)

    def minute(self, when: datetime) -> str:
        return f"{self.day(when)} {when.astimezone(self.zone):%H:%M}"


@cache
def phrases(language: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "phrases" / f"{language}.toml").read_text(encoding="utf-8"))
