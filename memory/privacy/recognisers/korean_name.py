"""Names in Hangul: weighed by their shape, by how Kiwi reads them, and by the words around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from gieok.memory.language.korean import Morpheme, has_hangul, morphemes
from gieok.memory.privacy.builtin_lists import any_of, words
from gieok.memory.privacy.particles import does_as_people_do, ends_noun, said_of_a_person
from gieok.memory.privacy.recognisers import Recogniser, windows
from gieok.memory.privacy.spans import Span

_WORD = re.compile("[가-힣]+")
_HANJA = re.compile(r" ?\((?:한자: ?)?([一-鿿]{2,4})")
_TITLE = any_of("korean_titles")
_TITLE_AFTER = re.compile(
    rf"(?:\(\d\d?\))? ?(?:전 |신임 )?(?:{_TITLE}|고객님|회원님|환자|학생|어린이|할머니|할아버지)님?"
)
_ADDRESSED = re.compile(r"(?: ?모)?(?: ?\([^()\n]{1,12}\))? ?(?:씨|군|양)| ?모(?=[ (])|[O○*]{2}")
_SIGNED = re.compile(
    r" ?(?:\((?:인|서명|\d\d?세?[,)·]|[남여][,)/]|만 |[一-鿿]{2}|주민|생년)|드림|올림|배상|귀하|님|씨)"
)
_ROLE_BEFORE = re.compile(
    rf"(?:{any_of('korean_roles')}|{_TITLE}|[저나]는|이름은)[명인은는]?(?P<colon>\)? ?[:|] ?| ?\(| )$"
)
_NAMED_BEFORE = re.compile(r"(?:(?:성 ?명|성함|예금주|(?:^|\n|- )이름) ?: ?|(?:[내제딸들] 이름|성함)[은이] )$")
_FRIENDLY = re.compile("이?랑|[아야](?![가-힣])")
_COMMONEST = frozenset("김이박최정강조윤장임한오서신권황안송류유전홍고문양손배백허남심노곽차")
_ONLY_SURNAMES = frozenset("김박최윤")
_ONLY_IN_NAMES = frozenset("훈욱혁숙희빈섭웅규준철혜흠")
_PLACE_ENDINGS = frozenset("산동도리구천강로대사국항시군역읍면궁당물량과목협")
_ALSO_WORDS = frozenset("이전한고현신구주부모장도공제기소선명차성진조정남여국원위반인경동두온어은우하나지금용")

WINDOW = 1500  # characters given to Kiwi at a time, the same for all who ask, so that it reads each only once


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
        return self.whole and all(tag.startswith(("N", "XP", "XSN", "XR", "MM")) for tag in self.tags)

    @property
    def inflected(self) -> bool:
        return self.tags[-1].startswith(("J", "E", "V", "XSV", "XSA"))

    @property
    def has_role(self) -> bool:
        return self.follows(_ROLE_BEFORE) is not None

    @property
    def marked(self) -> bool:
        """Titled, signed, or the value of a field."""
        role = self.follows(_ROLE_BEFORE)
        return self.precedes(_TITLE_AFTER) or self.precedes(_SIGNED) or bool(role and ":" in role["colon"])

    def follows(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.search(self.text, max(0, self.start - 14), self.start)

    def precedes(self, pattern: re.Pattern[str]) -> bool:
        match = pattern.match(self.text, self.end)
        return match is not None and (not has_hangul(match[0][-1]) or ends_noun(self.text, match.end()))


class KoreanName(Recogniser):
    TYPES = ("PERSON",)
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, WINDOW):
            if has_hangul(window):
                yield from (Span("PERSON", offset + start, offset + end) for start, end in _names(window))


def ends_in_familiar_i(name: str) -> bool:
    """지훈이 is 지훈, and should get the same placeholder."""
    return name[2:] == "이" and (name[:2] in words("korean_word_names") or _is_typical(name))


def is_other_word(name: str) -> bool:
    place = name[:-1] if len(name) > 2 and name[-1] in "시군구도역" else name
    return any(name in words(kind) for kind in ("korean_not_names", "korean_titles", "korean_roles")) or any(
        place in words(kind) for kind in ("korean_regions", "korean_districts", "korean_countries")
    )


def _names(text: str) -> Iterator[tuple[int, int]]:
    at = {index: morpheme for morpheme in reversed(morphemes(text)) for index in range(morpheme.start, morpheme.end)}
    for word in _WORD.finditer(text):
        # People leave out spaces, so a proper noun may also start within a written word.
        inner = (index for index in range(word.start() + 1, word.end()) if _starts_proper_noun(text, at, index))
        for start in (word.start(), *inner):
            if name := next(filter(_is_name, _candidates(text, start, word.end(), at)), None):
                yield name.start, name.end
                if hanja := _HANJA.match(text, name.end):
                    yield hanja.span(1)


def _starts_proper_noun(text: str, at: dict[int, Morpheme], index: int) -> bool:
    return index in at and at[index].start == index and at[index].tag == "NNP" and at[index].end - index > 2


def _candidates(text: str, start: int, word_end: int, at: dict[int, Morpheme]) -> Iterator[Candidate]:
    if text[start] not in _first_syllables():
        return
    for end in (start + length for length in (3, 2, 4, 1) if start + length <= word_end):
        parts = list(dict.fromkeys(at[index] for index in range(start, end) if index in at))
        tags = tuple(part.tag for part in parts)
        is_proper_noun = tags == ("NNP",) and parts[0].end == end and end - start == 3
        if parts and (is_proper_noun or ends_noun(text, end) or _TITLE_AFTER.match(text, end) or text[end] == "모"):
            yield Candidate(text, start, end, tags, whole=text[end : parts[-1].end] in ("", "이"))


@cache
def _first_syllables() -> frozenset[str]:
    lists = ("korean_surnames", "korean_name_syllables", "korean_given_names", "korean_word_names")
    return frozenset(word[0] for name in lists for word in words(name))


def _is_name(candidate: Candidate) -> bool:
    name = candidate.name
    if len(name) == 1:
        return _is_surname(candidate)
    if is_other_word(name) and name not in words("korean_word_names"):
        return False
    if ends_in_familiar_i(name) or name[1:] in words("korean_titles"):
        return False
    return _is_full_name(candidate) or _is_called_by_given_name(candidate) or _is_labelled(candidate)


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
    """The less a word sounds like a name, the more its reading and its context have to say."""
    surname, given = candidate.name[:-2], candidate.name[-2:]
    if surname not in words("korean_surnames") or (len(surname) == 2 and not _is_typical(given)):
        return False
    supported = candidate.has_role or candidate.marked
    if given in words("korean_given_names"):
        return supported or candidate.proper or (surname in _COMMONEST and candidate.whole and not candidate.inflected)
    if given in words("korean_word_names") and supported:
        return True
    if not candidate.proper:
        return _sounds_given(given) and _is_misread_name(candidate)
    if given[1] in _PLACE_ENDINGS:
        return _sounds_given(given) and given[1] != "대" and (supported or surname in _ONLY_SURNAMES)
    return supported or _sounds_given(given) or (surname in _ONLY_SURNAMES and len(candidate.tags) == 1)


def _is_misread_name(candidate: Candidate) -> bool:
    """Kiwi reads a name that it does not know as a common noun, or in pieces."""
    surname, given, tags = candidate.name[:-2], candidate.name[-2:], candidate.tags
    common, supported = surname in _COMMONEST, candidate.has_role or candidate.marked
    if tags == ("NNG",):
        in_a_form = candidate.marked and candidate.has_role and (common or _is_typical(given))
        return in_a_form or (surname in _ONLY_SURNAMES and (supported or given[1] in _ONLY_IN_NAMES))
    if candidate.marked and (common or candidate.has_role) and not candidate.inflected:
        return True
    if not candidate.nominal:
        return False
    if tags[0] == "NNP" and (supported or surname in _ONLY_SURNAMES):
        return True
    telling = supported or "NNP" in tags or len(tags) == 3 or given[1] in _ONLY_IN_NAMES
    return common and telling and _is_typical(given) and "XSN" not in tags


def _is_called_by_given_name(candidate: Candidate) -> bool:
    """민수가, 지훈아, 하늘 씨; and full names of two syllables."""
    name, text = candidate.name, candidate.text
    if len(name) != 2:
        return False
    personal = said_of_a_person(text, candidate.start, candidate.end)
    if name in words("korean_word_names"):
        if personal or is_other_word(name):
            return personal
        befriended = candidate.has_role or _FRIENDLY.match(text, candidate.end) is not None
        return does_as_people_do(text, candidate.end) or (candidate.proper and befriended)
    if name in words("korean_given_names"):
        return personal or candidate.nominal
    unmistakable = name[1] in _ONLY_IN_NAMES and (_is_typical(name) or name[0] in _COMMONEST)
    if not (candidate.proper and _sounds_given(name)):
        return personal and unmistakable
    supported = personal or candidate.has_role or candidate.precedes(_TITLE_AFTER)
    return supported or unmistakable or name[0] in _ONLY_SURNAMES


def _is_labelled(candidate: Candidate) -> bool:
    """Whatever fills a form's field for a name, if it starts with a surname."""
    name = candidate.name
    return (
        bool(candidate.follows(_NAMED_BEFORE))
        and candidate.nominal
        and 3 <= len(name) <= 4
        and name[0] in words("korean_surnames")
    )


def _is_typical(name: str) -> bool:
    """Each syllable stands where it stands in some common given name."""
    first, second = _given_syllables()
    return name[0] in first and name[1] in second


@cache
def _given_syllables() -> tuple[frozenset[str], ...]:
    return tuple(map(frozenset, zip(*words("korean_given_names"), strict=True)))


def _sounds_given(name: str) -> bool:
    return words("korean_name_syllables").issuperset(name)
