"""Finding secrets and identifiers in a text."""

import hashlib
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from gieok.memory.privacy.folding import fold
from gieok.memory.privacy.lists import narrowed, with_lists
from gieok.memory.privacy.rewriting import Rewritten
from gieok.memory.privacy.sieve import suspect_regions
from gieok.memory.privacy.spans import MARKERS, Span, disjoint, overlay

if TYPE_CHECKING:
    from presidio_analyzer import EntityRecognizer

    from gieok.memory.privacy.analyser import Analyser

__all__ = ["Detector", "narrowed", "with_lists"]

CACHED_PASSAGES = 8192

_MARKER = re.compile("|".join(map(re.escape, MARKERS.values())))
# A line, with the short lines under it and the line that its colon announces: an address block, a label and its value.
_PASSAGE = re.compile(r"[^\n]+(?:(?<=[:?])\n[^\n]+|\n[^\n]{1,40}(?![^\n])){0,12}")


class Detector:
    """Runs the built-in recognisers, and any further Presidio recognisers given. Safe to share between threads."""

    def __init__(self, recognisers: Sequence["EntityRecognizer"] = ()) -> None:
        self._extra = tuple(recognisers)
        # The sieve knows nothing of other people's secrets.
        self._sieved = not any(entity in MARKERS for extra in self._extra for entity in extra.supported_entities)
        self._analyser: Analyser | None = None
        self._loading = threading.Lock()
        self._cache: OrderedDict[tuple[bytes, bool], tuple[Span, ...]] = OrderedDict()
        self._caching = threading.Lock()

    def secrets(self, text: str) -> list[Span]:
        """The secrets alone. Loads no model, and for ordinary text not Presidio either."""
        folded = _readable(text)
        return _in_original(folded, self._secrets(folded.text))

    def find(self, text: str) -> list[Span]:
        """Secrets and identifiers, sorted and disjoint."""
        folded = _readable(text)
        passages = (passage.span() for passage in _PASSAGE.finditer(folded.text))
        identifiers = disjoint(self._analyse(folded.text, passages, secret=False))
        return _in_original(folded, overlay(folded.text, self._secrets(folded.text), identifiers))

    def warm(self) -> None:
        """Load now what the first English message would wait for. Korean is loaded by the first Korean text."""
        self._loaded().analyse("Ask Jane Doe on +1 202 555 0100.", secret=False)

    def _secrets(self, text: str) -> list[Span]:
        regions = suspect_regions(text) if self._sieved else [(0, len(text))]
        return disjoint(self._analyse(text, regions, secret=True))

    def _analyse(self, text: str, regions: Iterable[tuple[int, int]], *, secret: bool) -> Iterator[Span]:
        for start, end in regions:
            for span in self._cached(text[start:end], secret=secret):
                yield Span(span.type, start + span.start, start + span.end)

    def _cached(self, passage: str, *, secret: bool) -> tuple[Span, ...]:
        key = hashlib.blake2b(passage.encode(errors="surrogatepass"), digest_size=16).digest(), secret
        with self._caching:
            if key in self._cache:
                self._cache.move_to_end(key)
                return self._cache[key]
        spans = self._loaded().analyse(passage, secret=secret)
        if secret and spans:
            return spans  # not even a digest is kept: a short secret could be guessed from it
        with self._caching:
            self._cache[key] = spans
            if len(self._cache) > CACHED_PASSAGES:
                self._cache.popitem(last=False)
        return spans

    def _loaded(self) -> "Analyser":
        with self._loading:
            if self._analyser is None:
                from gieok.memory.privacy.analyser import Analyser

                self._analyser = Analyser(self._extra)
            return self._analyser


def _readable(text: str) -> Rewritten:
    """Folded, and with our markers blanked, since the "card" of "[card removed]" is not a context word."""
    folded = fold(text)
    if " removed]" not in folded.text:
        return folded
    return Rewritten(_MARKER.sub(lambda marker: "\ufffc" * len(marker[0]), folded.text), folded.edits)


def _in_original(folded: Rewritten, spans: list[Span]) -> list[Span]:
    return [Span(span.type, *folded.original_span(span.start, span.end)) for span in spans]
