"""Payment cards."""

import re
from collections.abc import Iterator

from gieok.memory.privacy import sieve
from gieok.memory.privacy.recognisers.base import END, START, Recogniser
from gieok.memory.privacy.spans import Span


class Card(Recogniser):
    TYPES = ("CARD",)

    def find(self, text: str) -> Iterator[Span]:
        for match in re.finditer(rf"{START}(?:{sieve.CARD}|\d{{16}}){END}", text):
            yield Span("CARD", *match.span())
