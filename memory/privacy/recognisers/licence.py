"""Driving licences: Korean ones, old and new, and others by their context word."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import END, START, Recogniser, digits_of
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.spans import Span

_REGION = "서울|부산|경기|강원|충북|충남|전북|전남|경북|경남|제주|대구|인천|광주|대전|울산"
_KOREAN = re.compile(rf"(?:(?:{_REGION}) ?|{START}[12]\d[- ]?)\d\d[- ]?\d{{6}}[- ]?\d\d{END}")
_OTHER = re.compile(
    rf"{START}(?:[A-Za-z]{{5}}\d{{6}}[A-Za-z0-9]{{5}}|[A-Za-z]{{0,2}}\d{{2,14}}(?:-\d{{2,7}}){{0,4}}){END}"
)
_DRIVING = re.compile(r"(?i)driv(?:ing|er'?s?'?) licen[cs]e|(?<![a-z])dl(?![a-z])|운전 ?면허")


class DrivingLicence(Recogniser):
    TYPES = ("LICENCE",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _KOREAN.finditer(text):
            if label_of(text, *match.span()).type == "LICENCE":
                yield Span("LICENCE", *match.span())
        for match in _OTHER.finditer(text):
            if len(digits_of(match[0])) < 6 or re.fullmatch(r"(?:19|20)\d\d-?(?:[01]\d-?[0-3]\d|20\d\d)", match[0]):
                continue
            label = label_of(text, *match.span())
            if (
                label.type == "LICENCE"
                and label.tight
                and _DRIVING.search(text, max(0, match.start() - 48), match.end() + 32)
            ):
                yield Span("LICENCE", *match.span())
