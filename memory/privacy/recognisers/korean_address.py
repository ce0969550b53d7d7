"""Korean street addresses, by road name or by lot. A city or district alone is not an address."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.builtin_lists import any_of
from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.spans import Span

_REGION = rf"{any_of('korean_regions')}(?:특별자치[시도]|특별시|광역시|시|도)?"
_DISTRICT = rf"(?:{any_of('korean_districts')}(?:특례시|[시군구])?|[중동서남북]구)"
_AREA = re.compile(rf"(?<![가-힣])(?:(?:{_REGION}|{_DISTRICT}) ?){{1,4}}(?:[가-힣]{{1,5}}\d?[읍면동] ){{0,2}}$")

# What shows a number to be a count or a time, and no house number.
_COUNTED = (
    r"[\d:~]|\.\d|,\d{3}(?![동호])|[개명원년월일시분번]| ?[A-Za-z]{1,2}(?![A-Za-z동])"
    r"| ?(?:[%원만억천개명년월일시분초살배건회차등위점장잔권박주도번]|가지|달러|킬로|정도|호선)(?![가-힣]{2})"
)
_LOT = rf"\d{{1,4}}(?:-\d{{1,4}})?(?: ?번지|(?!{_COUNTED}))"
_ROAD = r"\d?[가-힣][가-힣\d·]{0,11}(?<!으)(?:로|길)(?: ?\d{1,4}[가-힣]?길)? ?(?:지하 ?)?"
_TOWN = r"[가-힣]{1,6}\d?(?:동|리|동?\d가) ?(?:산 ?)?"
_STREET = re.compile(rf"(?<![가-힣\d])(?:{_ROAD}|{_TOWN}){_LOT}")

_DOOR = r"(?:(?:지하 ?|[A-Z])?\d{1,4}(?:동|층|호(?!선)|단지)|[A-Z가나다라]동(?= ?\d)|\d{1,4}-\d{3,4}(?![\d-])호?)"
_BUILDING = rf"[가-힣A-Za-z\d]{{0,14}}{any_of('korean_buildings')}"
_NOTE = r" ?\([가-힣\d]{1,8}[동가리](?:, ?[^()\n]{1,20})?\)"
_DETAIL = re.compile(rf"(?:,? ?(?:[가-힣A-Za-z][가-힣A-Za-z\d]{{1,15}} ){{0,2}}?{_DOOR}|,? {_BUILDING}|{_NOTE}){{1,6}}")
_FLAT = re.compile(rf"(?<![가-힣A-Za-z\d])(?:{_BUILDING} ?(?:\d{{1,4}}동 ?)?|\d{{1,4}}동 ?)\d{{3,4}}호")
_SAID_TO_BE = re.compile(
    r"주소|배송지|소재지|거주|사는|살아|살고|삽니다|이사|우리 ?집|번길|번지|\d길|대로 ?\d+(?:에|으?로)"
)
_ADVERB = re.compile(
    r"(?:새|바|따|서|별도|추가|그대|제대|마음대|실제|절대|최대|최소|정도|무료|카드"
    r"|순서대|[가-힣]*[운활변행자])(?:로|동) ?\d"
)


class KoreanAddress(Recogniser):
    TYPES = ("ADDRESS",)

    def find(self, text: str) -> Iterator[Span]:
        for street in _STREET.finditer(text):
            start, end = street.span()
            area = _AREA.search(text, max(0, start - 40), start)
            detail = _DETAIL.match(text, end)
            said = _SAID_TO_BE.search(text, max(0, start - 16), end + 8)
            if _is_address(street[0], area[0] if area else "", supported=bool(detail or said)):
                first = area.start() if area else start
                yield Span("ADDRESS", first, detail.end() if detail else end)
        for flat in _FLAT.finditer(text):
            area = _AREA.search(text, max(0, flat.start() - 40), flat.start())
            yield Span("ADDRESS", area.start() if area else flat.start(), flat.end())


def _is_address(street: str, area: str, *, supported: bool) -> bool:
    """로 is also a particle and 동 ends many nouns, so a street needs an area before it or other support."""
    if re.search("[시군구읍면] ?$", area) or len(area.split()) > 1:
        return True
    return not _ADVERB.match(street) and (supported or bool(area) or bool(re.search(r"동 ?\d+-\d", street)))
