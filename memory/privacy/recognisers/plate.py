"""Number plates: Korean ones by their shape, others by their context word."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import END, START, Recogniser
from gieok.memory.privacy.spans import Span

_REGION = "서울|부산|대구|인천|광주|대전|울산|세종|경기|강원|충북|충남|전북|전남|경북|경남|제주"
_LETTERS = "가나다라마거너더러머버서어저고노도로모보소오조구누두루무부수우주바사아자배허하호"
_KOREAN = re.compile(
    rf"(?:(?:{_REGION}) ?|{START})\d{{2,3}} ?(?P<letter>[{_LETTERS}])"
    rf"(?P<gap> ?)\d{{4}}{END}(?! ?(?:[원억만년명개]|달러|%)(?![가-힣]{{2}}))"
)
# These letters are also particles or counters: "10조 5000억", "12가 3000", "52주 1200".
_AMBIGUOUS = "가나도로고조주배호부구"
_VEHICLE = re.compile("차|번호|택시|버스|트럭|운전|주행|견인|단속|블랙박스|(?i:plate|car|vehicle)")
_LABELLED = re.compile(
    r"(?i)(?:(?:licen[cs]e|number|my|car|registration) plate|plate (?:number|no\.?)|car reg(?:istration)?)"
    rf"(?: number)?(?: is| was|:)? "
    rf"(?P<plate>(?=[a-z -]{{0,5}}\d)[a-z0-9]{{2,8}}(?:[- ](?:[a-z]?\d{{2,4}}|(?-i:[A-Z]{{2,3}})))?){END}"
)


class Plate(Recogniser):
    TYPES = ("PLATE",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _KOREAN.finditer(text):
            sure = match["letter"] not in _AMBIGUOUS or (not match["gap"] and match["letter"] != "조")
            if sure or _VEHICLE.search(text, max(0, match.start() - 30), match.end() + 20):
                yield Span("PLATE", *match.span())
        for match in _LABELLED.finditer(text):
            if len(match["plate"]) >= 5:
                yield Span("PLATE", *match.span("plate"))
