"""Long text in overlapping pieces of a size that suits a prompt."""

import math
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from gieok.memory.language.sentences import sentences

SMALLEST = 300
LARGEST = 500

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

    Each ends at the best break within reach, and a break's merit depends only on the words next to it, so the
    boundaries fall back into step soon after an edit.
    """
    units = list(_units(text))
    if not units:
        return []
    ends = [units[0][0], *(end for _, end in units)]
    totals = [0.0, *accumulate(_tokens(text[ends[n] : ends[n + 1]]) for n in range(len(units)))]
    spans = []
    first = 0
    while totals[-1] - totals[first] > LARGEST - 1:
        reach = range(
            bisect_left(totals, totals[first] + SMALLEST + 2), bisect_right(totals, totals[first] + LARGEST - 1)
        )
        cut = max(reach, key=lambda n: _merit(text, units[n - 1], units[n]), default=reach.start)
        spans.append((units[first][0], units[cut - 1][1]))
        if cut == len(units):
            return spans
        first = max(first + 1, bisect_right(totals, totals[cut] - _OVERLAP) - 1)
    # The last chunk reaches further back rather than be short.
    first = max(0, min(first, bisect_right(totals, totals[-1] - SMALLEST - 2) - 1))
    return [*spans, (units[first][0], units[-1][1])]


def _tokens(text: str) -> float:
    return _TOKEN.subn("", text)[1] + _SYLLABLE.subn("", text)[1] * _TOKENS_PER_SYLLABLE


def _units(text: str) -> Iterator[Span]:
    """Sentences, or the words of one that is too long to keep whole."""
    for start, end in sentences(text):
        if end - start <= _LONGEST_UNIT or _tokens(text[start:end]) <= _LONGEST_UNIT:
            yield start, end
        else:
            yield from (word.span() for word in _WORDS.finditer(text, start, end))


def _merit(text: str, before: Span, after: Span) -> tuple[int, bool, int]:
    line_breaks = min(text.count("\n", before[1], after[0]), 2)
    around = text[max(0, before[1] - 24) : after[0] + 24]
    return line_breaks, text[before[1] - 1] in ".!?。", zlib.crc32(around.encode(errors="replace"))
