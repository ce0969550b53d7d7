"""What it means for a text to name a topic literally.

Python alone decides that, on folded text. The spelling for Postgres only spares an erasure reading every row, and
`verify` does without it.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from gieok.memory.erasure.folding import Folded, Folding, folding
from gieok.memory.errors import InputError
from gieok.memory.forking import cached_property
from gieok.memory.language.korean import has_hangul, morphemes
from gieok.memory.language.sentences import Span
from gieok.memory.language.terms import terms
from gieok.memory.language.text import MAX_IDENTIFIER, storable
from gieok.memory.privacy.builtin_lists import words as word_list
from gieok.memory.store.erasure_search import Spelling

_LETTER = "[a-zÀ-ÖØ-öø-ɏͰ-ӿ]"
_HYPHENS, _SPACES = "_\u200b\u2010\u2011\u2012\u2013-", " \t\r\n\u00a0\u2009\u202f\u3000"
_GAP = _SPACES + _HYPHENS
_HYPHEN = re.compile(r"(?<=\w)[-\u2010-\u2013](?=\w)")
_LENGTH = re.compile("\ufffd.", re.DOTALL)
_SPELLED_OUT = re.compile("[aou]e|aa|[äöüøå]")
_SYLLABLES_BEFORE, _SYLLABLES = re.compile(r"[가-힣]+\Z"), re.compile("[가-힣]+")
_LONGEST_WORD = 20
_PHONE_DIGITS = 7
# From how many letters on a topic may be written with a hyphen, or a space, at any place.
_TAKES_A_HYPHEN, _TAKES_A_SPACE = 4, 6
_GRAMMAR_TAGS = ("J", "E", "VCP")
_PARTICLES = "하고|한테|에서|에게|부터|까지|보다|처럼|입니다|인데|[의에도만님씨측들]"
_AFTER_CONSONANT, _AFTER_VOWEL = "이랑|으로|이야|이다|이에요|[이은을과로]", "예요|[가는를와로랑야]"


class Topic:
    """Case, accents, width and gaps may differ, and a particle or plural may follow, but "art" is not in "party"."""

    def __init__(self, about: str, *other_names: str) -> None:
        self.words, *others = (" ".join(storable(name).split()) for name in (about, *other_names))
        self._has_one_name = not others
        self._readings = [reading for words in (self.words, *others) for reading in _readings(words)]

    @cached_property
    def spelling(self) -> Spelling:
        """It lets through every text that names the topic, and some that do not."""
        fixed = "%".join(letter.text for letter in self._readings[0].letters if has_hangul(letter.text))
        pattern = "|".join(reading.pattern_for_postgres() for reading in self._readings)
        outlines = [reading.outline() for reading in self._readings]
        return Spelling(pattern, outlines, f"%{fixed}%" if self._has_one_name else "%")

    def spans(self, text: str) -> list[Span]:
        return sorted({span for reading in self._readings for span in reading.spans(text, as_word=True)})

    def is_in(self, text: str) -> bool:
        return self._is_found(text, as_word=True)

    def is_spelled_in(self, text: str) -> bool:
        """As a word or inside one."""
        return self._is_found(text, as_word=False)

    def is_in_encoded(self, text: str) -> bool:
        """For a row or a checkpoint read as UTF-8, where a string's length can pass for a letter before it."""
        return self.is_in(text) or ("\ufffd" in text and self.is_in(_LENGTH.sub("\0", text)))

    def _is_found(self, text: str, *, as_word: bool) -> bool:
        # What Gieok stores is composed, but a checkpoint or a thread's title is as its client sent it.
        composed = unicodedata.normalize("NFC", text)
        return any(any(reading.spans(composed, as_word=as_word)) for reading in self._readings)


@dataclass(frozen=True)
class _Letter:
    text: str
    after_gap: bool  # the topic was typed with a space or hyphen before it
    at_seam: bool  # its case or script changes here, as in "OpenAI", "GPT4" or "A사"
    may_part: bool  # a text may have a gap before it


class _Reading:
    """The topic under one folding."""

    def __init__(self, words: str, fold: Folding) -> None:
        self.letters = _letters(Folded(_HYPHEN.sub(" ", words), fold))
        self._fold = fold
        self._parted = [letter for letter in self.letters if letter.may_part]
        self._pattern = re.compile(
            "".join(f"([{_GAP}]*)" * letter.may_part + re.escape(letter.text) for letter in self.letters)
        )
        spelled = "".join(letter.text for letter in self.letters)
        self._opening, self._closing = re.compile(_opening(spelled)), re.compile(_closing(spelled))

    def spans(self, text: str, *, as_word: bool) -> Iterator[Span]:
        folded, start = Folded(text, self._fold), 0
        while found := self._pattern.search(folded.text, start):
            start = found.start() + 1
            if (not as_word or self._is_word(found, folded)) and self._is_one_name(found, folded):
                yield folded.origin(found.start()), folded.origin(found.end() - 1) + 1

    def pattern_for_postgres(self) -> str:
        """On the text as it is stored. It names each character, so that the server's locale plays no part."""
        pattern, before = "", ""
        for letter in self.letters:
            if before:
                pattern += _any_of(self._fold.dropped + _GAP * letter.may_part) + "*"
            may_be_joined = before + letter.text in self._fold.pairs
            pattern += _any_of("".join(self._fold.forms(letter.text))) + "?" * may_be_joined
            before = letter.text
        return pattern

    def outline(self) -> str:
        pieces = ("%" * each.may_part + (each.text if each.text.isalnum() else "%") for each in self.letters)
        return f"%{''.join(pieces)}%"

    def _is_word(self, found: re.Match[str], folded: Folded) -> bool:
        start, end = found.span()
        opens = self._opening.match(folded.text, start) or folded.is_hump(start)
        closes = self._closing.match(folded.text, end) or folded.is_hump(end)
        return bool(opens and closes) and not _is_accident(found)

    def _is_one_name(self, found: re.Match[str], folded: Folded) -> bool:
        """And not two words that happen to spell it, as "we work" spells "WeWork" and "A 사람" "A사"."""
        gaps = [(letter, *found.span(group)) for group, letter in enumerate(self._parted, 1) if found[group]]
        starts = [found.start(), *(end for _, _, end in gaps)]
        ends = [*(start for _, start, _ in gaps), found.end()]
        pieces = list(zip(starts, ends, strict=True))
        return all(self._may_part(gap[0], folded, *pieces[at : at + 2]) for at, gap in enumerate(gaps))

    def _may_part(self, letter: _Letter, folded: Folded, left: Span, right: Span) -> bool:
        text = folded.text
        before, gap, after = text[slice(*left)], text[left[1] : right[0]], text[slice(*right)]
        if has_hangul(before[-1] + after[0]):
            is_wrapped = "\n" in gap and not letter.at_seam
            return is_wrapped or not (_is_part_of_a_word(text, *left) or _is_part_of_a_word(text, *right))
        if letter.after_gap or (before[-1] + after[0]).isdecimal() or gap[0] in _HYPHENS:
            return True
        if len(gap) > 1 or len(before) == 1 or (len(after) == 1 and not letter.at_seam):
            return False
        is_name = folded.is_capital(left[0]) and folded.is_capital(right[0])
        return (letter.at_seam or len(self.letters) >= _TAKES_A_SPACE) and bool(
            is_name or (terms(before) and terms(after))
        )


def _readings(words: str) -> Iterator[_Reading]:
    plain = folding()(words)
    if len(words) > MAX_IDENTIFIER or not any(map(str.isalnum, plain)):
        raise InputError(f"Give a topic as a word or name of up to {MAX_IDENTIFIER} characters.")
    yield _Reading(words, folding())
    if _SPELLED_OUT.search(words.lower()) or _SPELLED_OUT.search(plain):
        yield _Reading(words, folding(spelled_out=True))


def _letters(topic: Folded) -> list[_Letter]:
    spelled = topic.text.replace(" ", "")
    letters: list[_Letter] = []
    for at, letter in enumerate(topic.text):
        if letter == " ":
            continue
        before = topic.text[at - 1] if letters else ""
        pair = before + letter
        inside = bool(before) and pair.isalnum()
        changes = before.isdigit() != letter.isdigit() or has_hangul(before) != has_hangul(letter)
        at_seam = inside and (changes or topic.is_hump(at))
        if pair.isdecimal():
            is_long = spelled.isdecimal() and len(spelled) >= _PHONE_DIGITS
        else:
            # Of two syllables, the first is more often the end of another word: "이 사람" is no "이사".
            is_long = len(spelled) >= (3 if has_hangul(pair) else _TAKES_A_HYPHEN)
        letters.append(_Letter(letter, before == " ", at_seam, before == " " or at_seam or (inside and is_long)))
    return letters


def _is_part_of_a_word(text: str, start: int, end: int) -> bool:
    """Whether this is a lone syllable with more to its word than a particle."""
    if end - start > 1 or not has_hangul(text[start]):
        return False
    return has_hangul(text[start - 1 : start]) or not re.compile(_word_end(text[start])).match(text, end)


def _is_accident(found: re.Match[str]) -> bool:
    """Whether two syllables are only the end of one word and its particle or ending, as "인도" is in "확인도".

    Inside a noun they always count, since nothing tells "이사" in "이사회" from "당뇨" in "당뇨병".
    """
    if len(found[0]) != 2 or not _SYLLABLES.fullmatch(found[0]):
        return False
    text, start = found.string, found.start()
    before = "".join(_SYLLABLES_BEFORE.findall(text[max(start - _LONGEST_WORD, 0) : start]))
    # The analyser often takes an unknown name apart.
    if not before or before in word_list("korean_surnames"):
        return False
    parts = morphemes(before + _SYLLABLES.findall(text, start, start + _LONGEST_WORD)[0])
    seam = len(before) + 1
    ends_there = any(part.start < len(before) and part.end == seam and part.tag != "NNP" for part in parts)
    return ends_there and all(part.tag.startswith(_GRAMMAR_TAGS) for part in parts if part.start <= seam < part.end)


def _any_of(letters: str) -> str:
    return "[" + "".join(f"\\U{ord(letter):08x}" for letter in sorted(letters)) + "]"


def _opening(spelled: str) -> str:
    if has_hangul(spelled[0]):
        return "(?<![가-힣])" if len(spelled) == 1 else ""
    return r"(?<!\d)" if spelled[0].isdigit() else f"(?<!{_LETTER})"


def _closing(spelled: str) -> str:
    if has_hangul(spelled[-1]):
        return _word_end(spelled) if len(spelled) == 1 else ""
    if spelled[-1].isdigit():
        return r"(?!\d)"
    plural = "e?s" if spelled.endswith(("s", "x", "z", "ch", "sh", "o")) else "s"
    return f"(?:{plural})?(?!{_LETTER})"


def _word_end(syllable: str) -> str:
    """The particle must fit the syllable's last sound, so that "사과" is not "사" with one."""
    is_closed = len(unicodedata.normalize("NFD", syllable)) == 3
    fitting = _AFTER_CONSONANT if is_closed else _AFTER_VOWEL
    return f"(?:(?:{_PARTICLES}|{fitting})(?:[은는이가을를도만의]|에게|에서)?)?(?![가-힣])"
