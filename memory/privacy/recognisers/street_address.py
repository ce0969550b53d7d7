"""Street addresses in Latin letters. A city or a street with no house number is not an address."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.builtin_lists import words
from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.spans import Span

_NAME = r"[A-ZÀ-Þ][A-Za-zÀ-ɏ'.-]{1,24}"
_HOUSE = r"(?<![A-Za-z0-9$.,:/-])\d{1,5}[A-Za-z]?(?:-\d{1,4})?"
_END = r"(?![A-Za-z0-9])"
_SURE = "street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|terrace|crescent|parkway|pkwy|highway|hwy"
_ALSO_WORDS = "drive|dr|court|ct|place|pl|way|square|sq|close|circle|gardens|row|trail|loop|plaza|mews|alley|walk|grove"
_ENGLISH = re.compile(
    rf"(?i){_HOUSE},? (?P<name>(?:(?:[a-zà-ɏ'.-]{{1,24}}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}?)"
    rf"(?:(?P<sure>{_SURE})|{_ALSO_WORDS}){_END}(?: (?-i:[NS][EW]?|[EW]){_END})?"
)
_ENDINGS = "strasse|straße|str\\.|gasse|platz|weg|allee|straat|laan|gracht|gatan|vägen|veien|vegen|vej|gade|katu|tie"
_OPENINGS = "Rua|Rue|rue|Via|Viale|Piazza|Calle|Carrer|Avenida|Avda\\.|Av\\.|Avenue|Boulevard|ul\\.|Jalan"
_OTHERS = re.compile(
    rf"(?:{_HOUSE} )?(?<![A-Za-z])(?:[A-ZÀ-Þ][a-zà-ɏ-]{{3,24}}(?:{_ENDINGS})"
    rf"|{_NAME} (?:Straße|Strasse|utca|út|útja|u\.)) \d{{1,4}}[a-z]?{_END}"
    rf"|{_HOUSE},? (?:{_OPENINGS}) (?:[a-z]{{1,5}} ){{0,2}}{_NAME}(?: {_NAME}){{0,3}}(?:,? \d{{1,4}}{_END})?"
    rf"|(?<![A-Za-z])(?:{_OPENINGS}) (?:[a-z]{{1,5}} ){{0,2}}{_NAME}(?: {_NAME}){{0,3}},? \d{{1,4}}{_END}"
    rf"|{_HOUSE},? {_NAME}-(?:ro|daero|gil)(?: \d{{1,3}}(?:beon)?-gil)?{_END}"
    r"|(?i:\bp\.? ?o\.? box \d{1,6}|\b(?:psc|unit) \d{3,5},? box \d{1,5}|\b[adf]po a[aep] \d{5})"
)
_ANNOUNCED = re.compile(
    r"(?i:\b(?:address(?: is|:)|(?:lives?|living|resides?) at))\s{1,2}"
    rf"(?P<street>\d{{1,5}}(?: \d{{1,5}})? {_NAME}(?: (?:{_NAME}|\d{{1,5}}{_END})){{0,5}}"
    rf"|{_NAME}(?: {_NAME}){{0,3}} \d{{1,4}}{_END})"
)
_UNIT = r"(?i:(?:apt|apartment|suite|ste|unit|flat|floor|room)\.? ?#?|#)(?:\d{1,5}[A-Za-z]?|[A-Z]\d{0,3})"
_POSTCODE = r"(?:[A-Z]{2},? )?\d{4,5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d"
_APART = r"[.,]?[,\s]{1,3}"
_REST = re.compile(
    rf"(?:{_APART}{_UNIT}{_END})?(?:(?:{_APART}(?:{_NAME}|[A-Z]{{2}})){{0,5}}{_APART}(?:{_POSTCODE}){_END})?"
)
_UNIT_BEFORE = re.compile(rf"\b{_UNIT},? $")
_LOCATED = re.compile(r"(?i)(?:\b(?:at|to|on|is)|:) $")


class StreetAddress(Recogniser):
    TYPES = ("ADDRESS",)

    def find(self, text: str) -> Iterator[Span]:
        streets = [
            *(match.span() for match in _ENGLISH.finditer(text) if _is_street(text, match)),
            *(match.span() for match in _OTHERS.finditer(text)),
            *(match.span("street") for match in _ANNOUNCED.finditer(text)),
        ]
        for start, end in streets:
            unit, rest = _UNIT_BEFORE.search(text, max(0, start - 20), start), _REST.match(text, end)
            yield Span("ADDRESS", unit.start() if unit else start, rest.end() if rest else end)


def _is_street(text: str, match: re.Match[str]) -> bool:
    if set(match["name"].lower().split()) & words("not_streets"):
        return False
    capitalised = all(word[0].isupper() or word[0].isdigit() for word in match[0].split())
    return bool(match["sure"] or capitalised or _LOCATED.search(text, max(0, match.start() - 4), match.start()))
