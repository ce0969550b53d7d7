"""E-mail addresses. Presidio's own recogniser swallows a Korean particle and fetches a list of domains."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.spans import Span

_LETTER = "A-Za-z0-9À-ɏ"
_AT = r"(?:@| @ | ?[\[(](?:at|골뱅이)[\])] ?| ?골뱅이 ?)"
_DOT = r"(?:\.| ?[\[(]dot[\])] ?)"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}])[{_LETTER}][{_LETTER}._%+'-]{{0,63}}+{_AT}(?:[{_LETTER}-]{{1,63}}+{_DOT}){{1,6}}[A-Za-z]{{2,24}}",
    re.IGNORECASE,
)
_NOT_MAIL = re.compile(r"^git@|@\dx\.(?:png|jpe?g|webp|gif)$| @ .*\.(?!com$|net$|org$|kr$|edu$)\w+$")


class Email(Recogniser):
    TYPES = ("EMAIL",)

    def find(self, text: str) -> Iterator[Span]:
        for match in _EMAIL.finditer(text):
            if not _NOT_MAIL.search(match[0]):
                yield Span("EMAIL", *match.span())
