"""Payment cards."""

import re
from collections.abc import Iterator

from presidio_analyzer.predefined_recognizers import CreditCardRecognizer

from gieok.memory.privacy.recognisers import END, START, Recogniser, digits_of
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.sieve import CARD
from gieok.memory.privacy.spans import Span

_NINETEEN = r"\d{4}(?:-\d{4}){3}-\d{3}"
_CARD = re.compile(rf"{START}(?:{_NINETEEN}|{CARD}|\d{{4}}(?:[- ]\d{{4}}){{2}}[- ]\d{{1,3}}|\d{{12,19}}){END}")
_ISSUED = re.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35|9[04])\d{14}|3[47]\d{13}")
_CELL_BEFORE = re.compile(r"(?<![\d-])\d{4} $")
_LUHN = CreditCardRecognizer()


class Card(Recogniser):
    TYPES = ("CARD",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _CARD.finditer(text):
            if _is_card(text, match):
                yield Span("CARD", *match.span())


def is_valid_card(number: str) -> bool:
    digits = digits_of(number)
    return bool(_ISSUED.fullmatch(digits) and _LUHN.validate_result(digits))


def is_table_row(number: str) -> bool:
    """Cells of a row are round, or of a size with each other, as the groups of one long number seldom are."""
    cells = number.split()
    if len(cells) < 3 or not all(cell.isdecimal() and cell[0] != "0" for cell in cells):
        return False
    values = [int(cell) for cell in cells]
    return all(value % 10 == 0 for value in values) or (len(set(values)) > 2 and max(values) < 1.6 * min(values))


def _is_card(text: str, match: re.Match[str]) -> bool:
    number, label = match[0], label_of(text, *match.span())
    if is_table_row(number):
        return False
    if label.type != "CARD":
        in_a_row = _CELL_BEFORE.search(text, max(0, match.start() - 6), match.start()) and " " in number
        return is_valid_card(number) and not label.public and not in_a_row
    if label.tight:
        return not (number.isdecimal() and number.endswith("00000")) or is_valid_card(number)
    in_groups = not number.isdecimal() and len(digits_of(number)) in (15, 16)
    return in_groups or (number[0] in "234569" and bool(_LUHN.validate_result(digits_of(number))))
