"""What it means for a text to name a topic literally."""

import re
from collections.abc import Iterator
from itertools import pairwise
from string import ascii_letters, digits

from gieok.memory.errors import InputError
from gieok.memory.language.korean import has_hangul, morphemes
from gieok.memory.language.text import MAX_IDENTIFIER, storable
from gieok.memory.privacy.builtin_lists import words as word_list
from gieok.memory.store.erasure_search import Spelling

_LETTER = "A-Za-zÀ-ɏͰ-ӿ\uff21-\uff3a\uff41-\uff5a"
# A Korean keyboard can type these in full width.
_WIDE = {letter: chr(ord(letter) + 0xFEE0) for letter in ascii_letters + digits}
_NARROWED = str.maketrans({wide: letter for letter, wide in _WIDE.items()})
_GAP = r"[ \t\r\n\u00a0\u2010-\u2013_-]*"
_HYPHEN = re.compile(r"(?<=\w)[-\u2010-\u2013](?=\w)")
_LENGTH = re.compile("\ufffd.", re.DOTALL)
_ALIKE = ("'’‘ʼ`", "σςΣ")
_SYLLABLES_BEFORE, _SYLLABLES = re.compile(r"[가-힣]+\Z"), re.compile("[가-힣]+")
_LONGEST_WORD = 20
_PHONE_DIGITS = 7
_GRAMMAR_TAGS = ("J", "E", "VCP")
_PARTICLE = "(?:이랑|하고|에서|에게|으로|부터|까지|이야|이다|[이가은는을를의에와과도만로랑야])"


class Topic:
    """Case, width, spaces and hyphens may differ, and a particle or plural may follow, but "art" is not in "party"."""

    def __init__(self, about: str) -> None:
        self.words = " ".join(storable(about).translate(_NARROWED).split())
        if len(self.words) > MAX_IDENTIFIER or not any(map(str.isalnum, self.words)):
            raise InputError(f"Give a topic as a word or name of up to {MAX_IDENTIFIER} characters.")
        pieces = _pieces(_HYPHEN.sub(" ", self.words))
        # Postgres reads this part as Python does, whatever its locale.
        letters = "".join(map(_any_form, pieces))
        first = next((piece for piece in pieces if piece in _WIDE), "")
        wide = [f"%{form}%" for form in _forms(first) if form in _WIDE.values()]
        self.spelling = Spelling(letters, f"%{''.join(map(_outline, pieces))}%", wide)
        self._letters = re.compile(letters)
        self._pattern = re.compile(f"{_opening(self.words)}{letters}{_closing(self.words)}")

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for found in self._mentions(text)]

    def is_in(self, text: str) -> bool:
        return self.is_spelled_in(text) and any(self._mentions(text))

    def is_spelled_in(self, text: str) -> bool:
        """As a word or inside one, which is far quicker to test."""
        return self._letters.search(text) is not None

    def is_in_encoded(self, text: str) -> bool:
        """For a row or a checkpoint read as UTF-8, where a string's length can pass for a letter before it."""
        return self.is_in(text) or ("\ufffd" in text and self.is_in(_LENGTH.sub(" ", text)))

    def _mentions(self, text: str) -> Iterator[re.Match[str]]:
        return (found for found in self._pattern.finditer(text) if not _is_accident(found))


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


def _pieces(words: str) -> list[str]:
    """Its letters, with a space wherever a gap may stand."""
    pieces = [words[0]]
    is_long_number = len(words) >= _PHONE_DIGITS and words.replace(" ", "").isdecimal()
    for before, letter in pairwise(words):
        if letter != " ":
            # A first syllable apart from the rest is more often the end of another word: "이 사람" is no "이사".
            loose = before == " " or (has_hangul(before + letter) and len(words) > 2) or is_long_number
            pieces += [" ", letter] if loose else [letter]
    return pieces


def _forms(letter: str) -> list[str]:
    forms = {letter, letter.lower(), letter.upper(), *next((alike for alike in _ALIKE if letter in alike), "")}
    return sorted({*(form for form in forms if len(form) == 1), *(_WIDE[form] for form in forms if form in _WIDE)})


def _any_form(piece: str) -> str:
    return _GAP if piece == " " else "[" + "".join(f"\\U{ord(form):08x}" for form in _forms(piece)) + "]"


def _outline(piece: str) -> str:
    """LIKE is given only the letters whose every narrow form it would find."""
    return piece if piece.isalnum() and (piece.isascii() or len(_forms(piece)) == 1) else "%"


def _opening(words: str) -> str:
    if has_hangul(words[0]):
        return "(?<![가-힣])" if len(words) == 1 else ""
    if words[0].isdigit():
        return r"(?<!\d)"
    return f"(?:(?<![{_LETTER}])|(?<=[a-z])(?=[A-Z]))"


def _closing(words: str) -> str:
    if has_hangul(words[-1]):
        return f"(?={_PARTICLE}?(?![가-힣]))" if len(words) == 1 else ""
    if words[-1].isdigit():
        return r"(?!\d)"
    plural = "e?s" if words.lower().endswith(("s", "x", "z", "ch", "sh", "o")) else "s"
    return f"(?:(?=(?i:{plural})?(?![{_LETTER}]))|(?<=[a-z])(?=[A-Z]))"
