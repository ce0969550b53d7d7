"""Foreign names written in Hangul: proper nouns that start with a known given name, or that are treated as a person."""

import re
from collections.abc import Iterator, Sequence

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.privacy.builtin_lists import any_of, words
from gieok.memory.privacy.particles import ends_noun
from gieok.memory.privacy.recognisers import Recogniser, windows
from gieok.memory.privacy.recognisers.korean_name import WINDOW, ends_in_familiar_i, is_other_word
from gieok.memory.privacy.spans import Span

_TITLE_AFTER = re.compile(
    rf"\((?:\d\d[,)·]|본명)|에게|한테| ?(?:전 )?(?:{any_of('korean_countries')} )?"
    rf"(?:{any_of('korean_personal_titles')}|[가-힣]{{0,3}}[장차]관)"
    r"|의? ?(?:연기력?|열연|아들|딸|장남|아내|남편|부인|어머니|아버지"
    r"|엄마|아빠|동생|생일|목소리|얼굴|미모|결혼식?|연설)"
    r"|[은는이가] (?:[가-힣]+ )?(?:말했|말하|전화했|결혼했|연기[하한했]|출연)"
)
_ROLE_BEFORE = re.compile(
    r"(?:배우|가수|감독|작가|래퍼|디자이너|주인공|멤버|투수|[공수][격비]수|미드필더"
    r"|친구|동료|남편|아내|아들|딸|본명|CEO)인? $"
)
# Kiwi reads a family name that it does not know as something else, but a title after it tells.
_FAMILY_NAME = re.compile(rf" [가-힣]{{2,6}}?(?=\(\d\d|에게|한테| {any_of('korean_titles')})")
_ALSO_IN_PLACES = frozenset(["조지", "마리", "마크", "루이스", "로즈", "메리", "사라", "세라", "리사", "애나", "안나"])
_GIVEN_NAME = re.compile(f"(?<![가-힣]){any_of('hangul_foreign_names')}")
_PARTICLE = re.compile("(?:[이은과의]|이랑)(?![가-힣])")
_PARTY_OR_FIRM = re.compile("..(?:당|전자|그룹|은행|증권|건설|빌딩|호텔|대학교?|공항)$")
_ORGANISATION = re.compile("[시군구도청부처원국당사대교회단팀]$")
# "A씨" and "K양" stand for a surname.
_INITIAL = re.compile(r"(?<![A-Za-z0-9])[A-Z](?=(?:\(\d\d?[^()\n]{0,6}\))? ?씨|\(\d\d[,)]|양(?![가-힣]{2}))")


class ForeignName(Recogniser):
    TYPES = ("PERSON",)
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, WINDOW):
            if has_hangul(window):
                for start, end in [*_names(window), *(initial.span() for initial in _INITIAL.finditer(window))]:
                    yield Span("PERSON", offset + start, offset + end)


def _names(text: str) -> Iterator[tuple[int, int]]:
    for word in _GIVEN_NAME.finditer(text):
        if len(word[0]) > 2 and ends_noun(text, word.end()):
            yield word.span()
    for run in _proper_nouns(text, morphemes(text)):
        start, end = run[0].start, run[-1].end
        given = next(
            (
                noun
                for noun in run
                if _starts_with_given_name(
                    text[noun.start : noun.end], alone=len(run) == 1 and not _PARTICLE.match(text, end)
                )
            ),
            None,
        )
        if given:
            family = _FAMILY_NAME.match(text, end) if given is run[-1] and " " not in given.form else None
            yield given.start, family.end() if family else end
        elif _is_treated_as_person(text, start, end):
            familiar = end - start == 3 and ends_in_familiar_i(text[start:end])
            yield start, end - familiar


def _proper_nouns(text: str, parts: Sequence[Morpheme]) -> Iterator[list[Morpheme]]:
    """Runs of up to four proper nouns, without the places and companies among them."""
    run: list[Morpheme] = []
    for part in parts:
        word = text[part.start : part.end]
        is_proper = part.tag == "NNP" and has_hangul(word) and not (is_other_word(word) or _PARTY_OR_FIRM.search(word))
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
    return any(
        first[:length] in names and len(first) >= length + 2
        for length in (2, 3, 4, 5)
        if first[:length] not in _ALSO_IN_PLACES
    )


def _is_treated_as_person(text: str, start: int, end: int) -> bool:
    if end - start < 2 or _ORGANISATION.search(text, start, end):
        return False
    title = _TITLE_AFTER.match(text, end)
    if title and (title[0].startswith("(") or ends_noun(text, title.end())):
        return True
    return _ROLE_BEFORE.search(text, max(0, start - 8), start) is not None
