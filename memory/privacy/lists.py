"""The user's own lists: values already known, words to hide, and words to let through."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from gieok.memory.privacy.folding import fold, lower
from gieok.memory.privacy.spans import Span, disjoint, overlay


def with_lists(
    text: str, spans: Sequence[Span], *, known: Mapping[str, str], hidden: Collection[str], allowed: Collection[str]
) -> list[Span]:
    """Add the known values and hidden words to `spans`, and drop the allowed ones. A secret always stays."""
    found = [
        Span(kind, *match.span())
        for value, kind in {**known, **dict.fromkeys(hidden, "WORD")}.items()
        if value and value in text
        for match in re.finditer(re.escape(value), text)
    ]
    kept = [
        span
        for span in disjoint([*(s for s in spans if not s.secret), *found])
        if text[span.start : span.end] not in allowed
    ]
    return overlay(text, [span for span in spans if span.secret], kept)
