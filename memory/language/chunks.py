"""Long text in overlapping pieces of a size that suits a prompt."""

import math
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from gieok.memory.language.sentences import sentences

SMALLEST = 300
LARGEST = 500

_SECTION = (900, 3000)
_OVERLAP = 40
_LONGEST_UNIT = 80
_TOKEN = re.compile(r"[A-Za-z]{1,8}|[0-9]{1,3}|[-=_*#.~]{1,4}|[^\s가-힣]|\s{2,16}|\n")
_SYLLABLE = re.compile("[가-힣]")
_TOKENS_PER_SYLLABLE = 0.85
_WORDS = re.compile(r"\S{1,24}")

Span = tuple[int, int]


def count_tokens(text: str) -> int:
    """An estimate of what a chat model's tokenizer would count."""
    return math.ceil(_tokens(text))


def chunks(text: str) -> list[Span]:
    """Spans of SMALLEST to LARGEST tokens that cover the text; a shorter text is one span.

    The text is cut into sections and those into chunks, each at the best break within reach. A break's merit depends
    only on the words next to it, so an edit seldom moves a boundary outside its own section.
    """
    cutter = _Cutter(text)
    sections = cutter.pieces(0, len(cutter.units), *_SECTION) if cutter.units else []
    pieces = [piece for section in sections for piece in cutter.pieces(*section, SMALLEST, LARGEST)]
    return [(cutter.units[first][0], cutter.units[stop - 1][1]) for first, stop in pieces]


class _Cutter:
    def __init__(self, text: str) -> None:
        self._text = text
        self.units = list(_units(text))
        ends = [len(text) - len(text.lstrip()), *(end for _, end in self.units)]
        self._totals = [0.0, *accumulate(_tokens(text[start:end]) for start, end in pairwise(ends))]

    def pieces(self, first: int, stop: int, least: int, most: int) -> Iterator[Span]:
        """Overlapping runs of units that cover those from `first` to `stop`."""
        totals = self._totals
        # The margins allow for the space before a run, which was counted with its first unit.
        least, most = least + 2, most - 1
        while totals[stop] - totals[first] > most:
            reach = range(bisect_left(totals, totals[first] + least), bisect_right(totals, totals[first] + most))
            cut = max(reach, key=self._merit, default=reach.start)
            yield first, cut
            if cut == stop:
                return
            first = max(first + 1, bisect_right(totals, totals[cut] - _OVERLAP) - 1)
        # The last reaches further back rather than be short.
        yield max(0, min(first, bisect_right(totals, totals[stop] - SMALLEST - 2) - 1)), stop

    def _merit(self, cut: int) -> tuple[int, bool, int]:
        text, end, start = self._text, self.units[cut - 1][1], self.units[cut][0]
        around = text[max(0, end - 24) : start + 24].encode(errors="replace")
        return min(text.count("\n", end, start), 2), text[end - 1] in ".!?。", zlib.crc32(around)


def _tokens(text: str) -> float:
    return _TOKEN.subn("", text)[1] + _SYLLABLE.subn("", text)[1] * _TOKENS_PER_SYLLABLE


def _units(text: str) -> Iterator[Span]:
    """Sentences, or the words of one that is too long to keep whole."""
    for start, end in sentences(text):
        if end - start <= _LONGEST_UNIT or _tokens(text[start:end]) <= _LONGEST_UNIT:
            yield start, end
        else:
            yield from (word.span() for word in _WORDS.finditer(text, start, end))
