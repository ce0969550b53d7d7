"""United States social security numbers. They have no checksum, so they need a context word."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import END, START, Recogniser
from gieok.memory.privacy.recognisers.number_labels import label_of
from gieok.memory.privacy.spans import Span

_SSN = re.compile(rf"{START}\d{{3}}(?P<gap>[-. ]?)\d\d(?P=gap)\d{{4}}{END}")


class SocialSecurityNumber(Recogniser):
    TYPES = ("SSN",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _SSN.finditer(text):
            label = label_of(text, *match.span())
            if label.type == "SSN" and (label.tight or match["gap"] == "-"):
                yield Span("SSN", *match.span())
