"""The bank named right before an account number, or before its marker. Elsewhere a bank is a company, and stays."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.builtin_lists import any_of
from gieok.memory.privacy.recognisers import Recogniser
from gieok.memory.privacy.spans import Span

_BANK = re.compile(
    rf"(?i)(?<![가-힣a-z])(?:[가-힣a-z]{{1,8}}(?:은행|뱅크|금고|증권)|(?:sc|kb|nh|ibk)?{any_of('banks')})"
    r"(?= ?(?:\ufffc|(?=[\d-]{12})\d{3,6}-\d{2,6}-\d))"
)


class Bank(Recogniser):
    TYPES = ("BANK",)

    def find(self, text: str) -> Iterator[Span]:
        return (Span("BANK", *match.span()) for match in _BANK.finditer(text))
