"""Foreign names written in Hangul: proper nouns that start with a known given name, or that are treated as a person."""

import re
from collections.abc import Iterator, Sequence

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.privacy.particles import ends_noun
from gieok.memory.privacy.recognisers.base import Recogniser, windows
from gieok.memory.privacy.recognisers.korean_name import WINDOW, is_other_word
from gieok.memory.privacy.spans import Span
from gieok.memory.privacy.wordlists import any_of, words

_TITLE_AFTER = re.compile(
    rf"\(\d\d\)|에게|한테| ?(?:전 )?(?:{any_of('korean_countries')} )?"
    r"(?:씨|님|감독|교수|박사|의장|총재|[가-힣]{0,3}[장차]관|작가|선생|쌤|코치|셰프|여사|부인|대통령|총리|의원|후보|주석|교황|아저씨|아줌마|형님|언니|누나|오빠)"
)
_ROLE_BEFORE = re.compile(
    r"(?:배우|가수|감독|작가|래퍼|디자이너|주인공|멤버|투수|[공수][격비]수|미드필더|친구|동료|남편|아내|아들|딸|본명|CEO)인? $"
)
_ORGANISATION = re.compile("(?:[시군구도청부처원국당사대교회단팀]|전자|그룹|은행|증권|건설)$")
# "A씨" and "K 군" stand for a surname.
_INITIAL = re.compile(r"(?<![A-Za-z0-9])[A-Z](?=(?:\(\d\d?[^()\n]{0,6}\))? ?씨|\(\d\d\)[군양])")


class ForeignName(Recogniser):
    TYPES = ("PERSON",)
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, WINDOW):
            if has_hangul(window):
                for start, end in [*_names(window), *(initial.span() for initial in _INITIAL.finditer(window))]:
                    yield Span("PERSON", offset + start, offset + end)


def _names(text: str) -> Iterator[tuple[int, int]]:
    for run in _proper_nouns(text, morphemes(text)):
        start, end = run[0].start, run[-1].end
        given = next(
            (noun for noun in run if _starts_with_given_name(text[noun.start : noun.end], alone=len(run) == 1)), None
        )
        if given:
            yield given.start, end
        elif _is_treated_as_person(text, start, end):
            yield start, end


def _proper_nouns(text: str, parts: Sequence[Morpheme]) -> Iterator[list[Morpheme]]:
    """Runs of up to four proper nouns, without the places and companies among them."""
    run: list[Morpheme] = []
    for part in parts:
        word = text[part.start : part.end]
        is_proper = part.tag == "NNP" and has_hangul(word) and not is_other_word(word)
        if run and (not is_proper or len(run) == 4 or text[run[-1].end : part.start] not in ("", " ")):
            yield run
            run = []
        if is_proper:
            run.append(part)
    if run:
        yield run


def _starts_with_given_name(noun: str, *, alone: bool) -> bool:
    names, first = words("hangul_foreign_names"), noun.partition(" ")[0]
    if first in names:
        return len(noun) > 1 or not alone
    return any(first[:length] in names and len(first) >= length + 2 for length in (3, 4, 5))


def _is_treated_as_person(text: str, start: int, end: int) -> bool:
    if end - start < 2 or _ORGANISATION.search(text, start, end):
        return False
    title = _TITLE_AFTER.match(text, end)
    if title and (title[0].endswith(")") or ends_noun(text, title.end())):
        return True
    return _ROLE_BEFORE.search(text, max(0, start - 8), start) is not None
