"""Korean resident and foreigner registration numbers."""

import re
from collections.abc import Iterator

from presidio_analyzer.predefined_recognizers import KrFrnRecognizer, KrRrnRecognizer

from gieok.memory.privacy.builtin_lists import any_of
from gieok.memory.privacy.recognisers import END, START, Recogniser, digits_of
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.sieve import GAP, REACH
from gieok.memory.privacy.spans import Span

_NUMBER = re.compile(rf"{START}(?:\d{{6}}{GAP}?)?[1-8]\d{{6}}{END}")
_BIRTH = re.compile(r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
# Contracts put the number in brackets after a party's name. A company's has 11 as its fifth and sixth digits.
_PARTY = re.compile(rf"{any_of('korean_roles')}[\s:.\d]{{1,5}}[가-힣]{{2,4}}(?: ?\(|, )$")
# These also stand beside cards, accounts and phones, so they are no label: they only vouch for the whole shape.
_IDENTITY_CHECK = re.compile(
    r"(?i)(?:본인|실명|신원|신분|성인|명의자?) ?(?:인증|확인|조회|증명|검증)|(?<![a-z])(?:kyc|real[- ]name"
    r"|(?:identity|id|age) (?:check|verification)|(?:verify|confirm|prove)(?:ing)? (?:\w+ )?identity)"
)
_CHECKS = {"RRN": KrRrnRecognizer(), "FRN": KrFrnRecognizer()}


class ResidentNumber(Recogniser):
    TYPES = ("RRN", "FRN")

    def find(self, text: str) -> Iterator[Span]:
        for match in _NUMBER.finditer(text):
            type = "RRN" if match[0][-7] in "1234" else "FRN"
            if _is_resident_number(text, match, type):
                yield Span(type, *match.span())


def _is_resident_number(text: str, match: re.Match[str], type: str) -> bool:
    number, label = match[0], label_of(text, *match.span())
    if len(number) == 7:
        return label.type == "RRN" and re.search("뒷자리|뒤 ?자리|뒷번호", label.word) is not None
    # Numbers issued since October 2020 have no checksum, so the context word has to be enough.
    if label.type == "RRN" and number.isdecimal():
        return bool(_BIRTH.match(number)) and not number.endswith("00000")
    if label.type == "RRN":
        return label.tight or bool(_BIRTH.match(number))
    if _PARTY.search(text, max(0, match.start() - 20), match.start()) and number[4:7] != "11-":
        return bool(_BIRTH.match(number)) and not number.isdecimal()
    is_checked = _IDENTITY_CHECK.search(text, max(0, match.start() - REACH), match.end() + REACH)
    if is_checked and not label.public and not (number.isdecimal() and (number[0] == "1" or number.endswith("00000"))):
        return bool(_BIRTH.match(number))
    if label.public or (number.isdecimal() and _is_timestamp_or_barcode(number)):
        return False
    return bool(_BIRTH.match(number) and _CHECKS[type].validate_result(digits_of(number)))


def _is_timestamp_or_barcode(digits: str) -> bool:
    return digits[0] == "1" or sum(int(digit) * (1, 3)[index % 2] for index, digit in enumerate(digits)) % 10 == 0
