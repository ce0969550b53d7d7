"""A text with parts replaced, which remembers where each part came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    original_start: int
    original_end: int


@dataclass(frozen=True)
class Rewritten:
    text: str
    edits: Sequence[Edit] = ()

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Map a span of this text back. One that touches part of a replacement takes in all that was replaced."""
        if index := bisect_right(self.edits, start, key=lambda edit: edit.start):
            edit = self.edits[index - 1]
            start = edit.original_start if start < edit.end else edit.original_end + start - edit.end
        if index := bisect_left(self.edits, end, key=lambda edit: edit.start):
            edit = self.edits[index - 1]
            end = edit.original_end + max(0, end - edit.end)
        return start, max(start, end)


def rewrite(text: str, replacements: Iterable[tuple[int, int, str]]) -> Rewritten:
    """Apply (start, end, new text) replacements, which are sorted and disjoint."""
    pieces: list[str] = []
    edits: list[Edit] = []
    read = written = 0
    for start, end, new in replacements:
        pieces += text[read:start], new
        written += start - read
        edits.append(Edit(written, written + len(new), start, end))
        read, written = end, written + len(new)
    return Rewritten("".join([*pieces, text[read:]]), edits)
