"""Passport numbers of any country, by their context word."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import END, START, Recogniser
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.spans import Span

_PASSPORT = re.compile(
    rf"{START}(?:(?P<lettered>[A-Za-z]{{1,2}}\d{{6,8}}|[A-Za-z]\d{{3}}[A-Za-z]\d{{4}})|\d{{8,9}}){END}"
)
_DATE_OR_SUM = re.compile(r"20\d\d[01]\d[0-3]\d|\d+0000")


class Passport(Recogniser):
    TYPES = ("PASSPORT",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _PASSPORT.finditer(text):
            label = label_of(text, *match.span())
            if label.type != "PASSPORT" or _DATE_OR_SUM.fullmatch(match[0]):
                continue
            if label.tight or (match["lettered"] and match[0][1].isdecimal() and len(match[0]) == 9):
                yield Span("PASSPORT", *match.span())
