"""Phone numbers."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers.base import END, START, Recogniser
from gieok.memory.privacy.spans import Span


class Phone(Recogniser):
    TYPES = ("PHONE",)

    def find(self, text: str) -> Iterator[Span]:
        for match in re.finditer(rf"{START}0\d\d?[-. ]?\d{{3,4}}[-. ]?\d{{4}}{END}", text):
            yield Span("PHONE", *match.span())
