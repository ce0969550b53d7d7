"""Text without its case, accents, ligatures and width, and the way back to the text as it was written."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from functools import cache
from itertools import chain

from gieok.memory.forking import cached_property

# Latin, Greek, Cyrillic and the other scripts that have a case; their ligatures; full-width and mathematical letters.
_RANGES = (
    (0x60, 0x60),
    (0xAA, 0x587),
    (0x10A0, 0x10FF),
    (0x1C80, 0x2184),
    (0x2C00, 0x2D2D),
    (0xA640, 0xA7FF),
    (0xFB00, 0xFB06),
    (0xFEFF, 0xFF5E),
    (0x1D400, 0x1D7FF),
)
_FOLDABLE = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in _RANGES) + "]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_INVISIBLE = dict.fromkeys("\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff", "")
_APOSTROPHES = dict.fromkeys("’‘ʼ`", "'")
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "ŧ": "t", "\u0131": "i"}
)
_SPELLED_OUT = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}


class Folding:
    """`spelled_out` writes "Müller" as "mueller", and not as "muller"."""

    def __init__(self, *, spelled_out: bool) -> None:
        letters = map(chr, chain.from_iterable(range(first, last + 1) for first, last in _RANGES))
        folds = {letter: _fold(letter) for letter in letters} | _INVISIBLE | _APOSTROPHES
        if spelled_out:
            folds |= {form: folded for letter, folded in _SPELLED_OUT.items() for form in (letter, letter.upper())}
        self._table = {ord(letter): folded for letter, folded in folds.items() if folded != letter}
        self.dropped = "".join(letter for letter, folded in folds.items() if not folded)
        self.uneven = re.compile(f"[{''.join(letter for letter, folded in folds.items() if len(folded) != 1)}]")
        # Two letters in a row that one character may stand for, as "ß" does for "ss".
        self.pairs = {folded[at : at + 2] for folded in self._table.values() for at in range(len(folded) - 1)}
        self._forms: defaultdict[str, set[str]] = defaultdict(set)
        for code, folded in self._table.items():
            for letter in folded:
                self._forms[letter].add(chr(code))

    def __call__(self, text: str) -> str:
        if text.isascii() and "`" not in text:
            return text.lower()
        return _FOLDABLE.sub(lambda run: run[0].translate(self._table), text).lower()

    def forms(self, letter: str) -> set[str]:
        """Every character whose folded form holds this letter."""
        return {letter, letter.upper()[0], *self._forms.get(letter, ())}


class Folded:
    def __init__(self, original: str, fold: Folding) -> None:
        self.original, self.text, self._fold = original, fold(original), fold

    def origin(self, offset: int) -> int:
        """Where the character at this offset came from."""
        folded, original, length = self._shifts[bisect_right(self._shifts, offset, key=lambda shift: shift[0]) - 1]
        return original if offset < folded + length else original + 1 + offset - folded - length

    def is_capital(self, offset: int) -> bool:
        return offset < len(self.text) and self.original[self.origin(offset)].isupper()

    def is_hump(self, offset: int) -> bool:
        """Whether a capital follows a small letter here, as in "OpenAI"."""
        return offset > 0 and self.original[self.origin(offset - 1)].islower() and self.is_capital(offset)

    @cached_property
    def _shifts(self) -> list[tuple[int, int, int]]:
        """Each character that folds to more or less than one: its offset after and before, and its new length."""
        shifts, grown = [(0, -1, 0)], 0
        for found in self._fold.uneven.finditer(self.original):
            length = len(self._fold(found[0]))
            shifts.append((found.start() + grown, found.start(), length))
            grown += length - 1
        return shifts


@cache
def folding(*, spelled_out: bool = False) -> Folding:
    return Folding(spelled_out=spelled_out)


def _fold(letter: str) -> str:
    if letter in "йЙ":  # a letter of its own, which nobody writes without its mark
        return "й"
    # A sign such as "™" would turn into letters, and hide the end of the word before it.
    if not (letter.isalpha() or letter.isdecimal() or "\uff01" <= letter <= "\uff5e"):
        return _ACCENT.sub("", letter.lower())
    return _ACCENT.sub("", unicodedata.normalize("NFKD", letter)).casefold().translate(_PLAIN).strip()
