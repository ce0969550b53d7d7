"""Names in Hangul: weighed by their shape, by how Kiwi reads them, and by the words around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.privacy.particles import ends_noun, said_of_a_person
from gieok.memory.privacy.recognisers.base import Recogniser, windows
from gieok.memory.privacy.spans import Span
from gieok.memory.privacy.wordlists import any_of, words

_WORD = re.compile("[가-힣]+")
_TITLE = any_of("korean_titles")
_TITLE_AFTER = re.compile(
    rf"(?:\(\d\d?\))? ?(?:전 |신임 )?(?:{_TITLE}|고객님|회원님|환자|학생|어린이|할머니|할아버지)님?"
)
_ADDRESSED = re.compile(r"(?: ?모)?(?: ?\([^()\n]{1,12}\))? ?(?:씨|군|양)| ?모(?=[ (])|[O○*]{2}")
_SIGNED = re.compile(
    r" ?(?:\((?:인|서명|\d\d?세?[,)·]|[남여][,)/]|만 |[一-鿿]{2}|주민|생년)|드림|올림|배상|귀하|님|씨)"
)
_ROLE_BEFORE = re.compile(rf"(?:{any_of('korean_roles')}|{_TITLE})(?:명|인)?(?P<colon>\)? ?[:|] ?| ?\(| )$")
_NAMED_BEFORE = re.compile(r"(?:(?:성 ?명|성함|예금주|(?:^|\n|- )이름) ?: ?|(?:[내제딸들] 이름|성함)[은이] )$")
_COMMONEST = frozenset("김이박최정강조윤장임한오서신권황안송류유전홍고문양손배백허남심노곽차")
_ALSO_WORDS = frozenset("이전한고현신구주부모장도공제기소선명차성진조정남여국원위반인경동두온어은우하나지금용")


@dataclass(frozen=True)
class Candidate:
    """The start of a written word, which only particles or a title follow."""

    text: str
    start: int
    end: int
    tags: tuple[str, ...]  # of the morphemes that it overlaps
    whole: bool  # no morpheme runs on past it, but for a familiar 이

    @property
    def name(self) -> str:
        return self.text[self.start : self.end]

    @property
    def proper(self) -> bool:
        return self.whole and set(self.tags) == {"NNP"}

    @property
    def nominal(self) -> bool:
        return self.whole and all(tag.startswith(("N", "X", "MM")) for tag in self.tags)

    def follows(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.search(self.text, max(0, self.start - 14), self.start)

    def precedes(self, pattern: re.Pattern[str]) -> bool:
        match = pattern.match(self.text, self.end)
        return match is not None and (not has_hangul(match[0][-1]) or ends_noun(self.text, match.end()))


class KoreanName(Recogniser):
    TYPES = ("PERSON",)
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, 1500):
            if has_hangul(window):
                yield from (Span("PERSON", offset + start, offset + end) for start, end in _names(window))


def _names(text: str) -> Iterator[tuple[int, int]]:
    at = {index: morpheme for morpheme in reversed(morphemes(text)) for index in range(morpheme.start, morpheme.end)}
    for word in _WORD.finditer(text):
        name = next((candidate for candidate in _candidates(text, word, at) if _is_name(candidate)), None)
        if name:
            yield _with_first_names(name, at), name.end


def _candidates(text: str, word: re.Match[str], at: dict[int, Morpheme]) -> Iterator[Candidate]:
    start = word.start()
    for length in (3, 2, 4, 5, 6, 7, 1):
        end = start + length
        if end > word.end() or not (ends_noun(text, end) or _TITLE_AFTER.match(text, end) or text[end] == "모"):
            continue
        parts = list(dict.fromkeys(at[index] for index in range(start, end) if index in at))
        if parts:
            whole = text[end : parts[-1].end] in ("", "이")
            yield Candidate(text, start, end, tuple(part.tag for part in parts), whole)


def _is_name(candidate: Candidate) -> bool:
    name = candidate.name
    if len(name) == 1:
        return _is_surname(candidate)
    if _is_other_word(name) and name not in words("korean_word_names"):
        return False
    if len(name) == 3 and name[2] == "이" and _is_given_name(name[:2]):
        return False  # 지훈이 is 지훈
    return _is_full_name(candidate) or _is_called_by_given_name(candidate) or _is_titled(candidate)


def _is_surname(candidate: Candidate) -> bool:
    """김 부장님, 박씨, 이모(33)씨."""
    name, rest = candidate.name, candidate.text[candidate.end : candidate.end + 8]
    if name not in words("korean_surnames"):
        return False
    if candidate.precedes(_ADDRESSED):
        return candidate.proper or (name in _COMMONEST and bool(re.match(r" ?모? ?(?:\(\d|씨)|[O○*]", rest)))
    if not candidate.precedes(_TITLE_AFTER):
        return False
    honoured = re.match(rf" ?{_TITLE}님", rest) is not None
    return candidate.proper or (
        name in _COMMONEST and (name not in _ALSO_WORDS or honoured) and (candidate.whole or honoured)
    )


def _is_full_name(candidate: Candidate) -> bool:
    name = candidate.name
    surname, given = name[:-2], name[-2:]
    if surname not in words("korean_surnames"):
        return False
    role = candidate.follows(_ROLE_BEFORE)
    marked = candidate.precedes(_TITLE_AFTER) or candidate.precedes(_SIGNED) or bool(role and ":" in role["colon"])
    one_common_noun = candidate.tags == ("NNG",)
    if given in words("korean_given_names"):
        return (surname in _COMMONEST and candidate.whole) or candidate.proper or marked or bool(role)
    if given in words("korean_word_names") and (marked or role):
        return True
    if not _sounds_given(given):
        return candidate.proper and (marked or bool(role) or (surname in "김박최윤" and len(candidate.tags) == 1))
    if candidate.proper:
        return marked or bool(role) or surname in _COMMONEST or given[1] not in "산동도리구천강로대사국항주원성"
    if not candidate.nominal:
        return marked and surname in _COMMONEST and candidate.tags[-1][0] not in "JE"
    return (marked and (bool(role) or "NNP" in candidate.tags)) or (
        "NNP" in candidate.tags[:1] and surname in "김박최윤" and not one_common_noun
    )


def _is_called_by_given_name(candidate: Candidate) -> bool:
    """민수가, 지훈아, 하늘 씨."""
    name = candidate.name
    if len(name) != 2:
        return False
    personal = said_of_a_person(candidate.text, candidate.start, candidate.end)
    if name in words("korean_word_names"):
        befriended = candidate.follows(_ROLE_BEFORE) or re.match(
            "이?랑|아(?![가-힣])|야(?![가-힣])", candidate.text[candidate.end :]
        )
        return personal or (candidate.proper and bool(befriended) and not _is_other_word(name))
    if name in words("korean_given_names"):
        return personal or candidate.proper or (candidate.nominal and len(candidate.tags) == 1)
    return candidate.proper and _sounds_given(name) and (personal or bool(candidate.follows(_ROLE_BEFORE)))


def _is_titled(candidate: Candidate) -> bool:
    """Any proper noun that is treated as a person, foreign names among them: 파월 의장, 제니한테."""
    if candidate.follows(_NAMED_BEFORE):
        return candidate.nominal and len(candidate.name) <= 4 and candidate.name[0] in words("korean_surnames")
    if not candidate.proper or re.search("(?:[시군구도청부처원국당사대교회단팀]|전자|그룹|은행|증권)$", candidate.name):
        return False
    return candidate.precedes(_PERSONAL_TITLE)


_PERSONAL_TITLE = re.compile(
    r"(?:\(\d\d?\))? ?(?:전 )?(?:씨|님|감독|교수|박사|의장|총재|장관|차관|기자|작가|선생|쌤|코치|여사|대통령|총리|의원|주석|교황)|에게|한테|\(\d\d\)"
)


def _with_first_names(candidate: Candidate, at: dict[int, Morpheme]) -> int:
    """Where the name starts, when Kiwi knows it as several words: 제롬 파월."""
    return at[candidate.start].start if candidate.proper and candidate.start in at else candidate.start


def _is_given_name(name: str) -> bool:
    return name in words("korean_given_names") or name in words("korean_word_names")


def _sounds_given(name: str) -> bool:
    return words("korean_name_syllables").issuperset(name)


def _is_other_word(name: str) -> bool:
    place = name[:-1] if len(name) > 2 and name[-1] in "시군구도역" else name
    return any(name in words(kind) for kind in ("korean_not_names", "korean_titles", "korean_roles")) or any(
        place in words(kind) for kind in ("korean_regions", "korean_districts", "korean_countries")
    )
