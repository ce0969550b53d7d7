"""International bank account numbers."""

import re
from collections.abc import Iterator

from presidio_analyzer.predefined_recognizers import IbanRecognizer

from gieok.memory.privacy.recognisers import START, Recogniser, digits_of
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.sieve import IBAN
from gieok.memory.privacy.spans import Span

_IBAN = re.compile(rf"{START}{IBAN}(?![A-Za-z0-9])")
_CHECK = IbanRecognizer()


class Iban(Recogniser):
    TYPES = ("IBAN",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _IBAN.finditer(text):
            # The pattern also takes in short words after the number, so try each place where it could end.
            ends = [group.end() for group in re.finditer(r"[^ -]*\d[^ -]*|[A-Z]+", match[0])]
            readings = [match[0][:end] for end in reversed(ends) if len(digits_of(match[0][:end])) >= 8 and end >= 15]
            valid = [reading for reading in readings if _CHECK.validate_result(reading.upper())]
            if valid or (readings and label_of(text, *match.span()).type == "IBAN"):
                yield Span("IBAN", match.start(), match.start() + len((valid or readings)[0]))
