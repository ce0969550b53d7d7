"""Doubtful numbers: shaped like a secret, with neither checksum nor context word. They are masked but kept."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import END, START, Recogniser, digits_of
from gieok.memory.privacy.recognisers.card import is_table_row, is_valid_card
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.sieve import CARD, NUMBER_CUES, RESIDENT
from gieok.memory.privacy.spans import Span

_TELLING = re.compile(
    rf"{CARD}|{RESIDENT}|\d{{3}}-\d\d-\d{{4}}|(?=[\d-]{{12}})\d{{1,6}}(?:-\d{{1,10}}){{1,4}}|\d{{12,16}}"
    r"|[A-Z]\d{8}|[MSRGD]\d{3}[A-Z]\d{4}|[A-Z]{2}\d\d[A-Z]{0,4}\d{10,24}"
)
_NUMBER = re.compile(rf"{START}(?:{_TELLING.pattern}|[A-Z]{{0,2}}\d{{7,19}}|\d{{2,8}}(?:-\d{{2,8}}){{1,4}}){END}")
# Dates and what starts with one, timestamps, round sums, ranges, business registration numbers, ISBNs, decimals.
_ORDINARY = re.compile(
    r"(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:-.*|\d{4}|\d{6})?|(?:(?:19|20)\d\d[-/ ]{0,3})+|1[4-9]\d{8}(?:\d{3}){0,2}|\d+000"
    r"|\d+00-\d+00|\d{3}-\d\d-\d{5}|97[89]-?[\d-]{10,13}|\d+\.\d+(?: .*)?"
)


class DoubtfulNumber(Recogniser):
    TYPES = ("NUMBER",)
    SCORE = 0.3

    def find(self, text: str) -> Iterator[Span]:
        for match in _NUMBER.finditer(text):
            if is_valid_card(match[0]) or _is_doubtful(text, match):
                yield Span("NUMBER", *match.span())


def _is_doubtful(text: str, match: re.Match[str]) -> bool:
    number = match[0]
    if not 7 <= len(digits_of(number)) <= 26 or _ORDINARY.fullmatch(number) or is_table_row(number):
        return False
    label = label_of(text, *match.span())
    if _TELLING.fullmatch(number):
        return not label.public
    return label.type in NUMBER_CUES and (label.tight or len(digits_of(number)) >= 9)
