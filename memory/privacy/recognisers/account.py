"""Bank accounts. They have no checksum and no one format, so they always need a context word."""

import re
from collections.abc import Iterator

from gieok.memory.privacy.recognisers import END, START, Recogniser, digits_of
from gieok.memory.privacy.recognisers.number_labels import Label, label_of
from gieok.memory.privacy.spans import Span

_NUMBER = re.compile(
    rf"{START}(?:\d{{2,8}}(?: ?- ?\d{{1,8}}){{1,4}}|\d{{3,6}}(?:[ .]\d{{2,8}}){{2,3}}|\d{{6,17}}){END}"
)
# Dates, order numbers that start with one, phones, and business registration numbers.
_SOMETHING_ELSE = re.compile(
    r"(?:19|20)\d\d([-. ]?)[01]\d\1[0-3]\d(?:[-. ].*)?|0(?:1\d|2|[3-7]\d)-\d{3,4}-\d{4}|010\d{8}|\d{3}-\d\d-\d{5}"
)
_NAMED = re.compile(r"계좌 ?번호|(?:account|acct|a/c)[ ._]{0,2}(?:n[our]|#)|acct|routing|sort code|checking|savings")
_BANK_ACCOUNT = re.compile(r"(?i)(?:bank|checking|savings) account\W{0,3}(?:is )?$")


class Account(Recogniser):
    TYPES = ("ACCOUNT",)
    SCORE = 0.7

    def find(self, text: str) -> Iterator[Span]:
        for match in _NUMBER.finditer(text):
            if len(match[0]) < 6 or (label := label_of(text, *match.span())).type != "ACCOUNT":
                continue
            named = _NAMED.match(label.word) or _BANK_ACCOUNT.search(text, max(0, match.start() - 24), match.start())
            if _is_account(match[0], label, named=label.tight and bool(named)):
                yield Span("ACCOUNT", *match.span())


def _is_account(number: str, label: Label, *, named: bool) -> bool:
    length = len(digits_of(number))
    if named:
        is_sum = number.endswith("000") and label.word.startswith(("checking", "savings"))
        return 6 <= length <= 17 and not is_sum and not re.fullmatch(r"(?:19|20)\d\d-\d\d-\d\d", number)
    # A plain English "account" is as often one at a shop or a cloud.
    if not 10 <= length <= 16 or _SOMETHING_ELSE.fullmatch(number) or label.word[:4] in ("acco", "chec", "savi"):
        return False
    if "-" in number:
        return label.tight or number.count("-") > 1
    if number.isdecimal():
        return label.tight and not number.endswith("000") and not label.word.startswith(("입금", "송금", "이체"))
    sizes = [len(group) for group in re.split("[ .]", number)]
    return label.tight and max(sizes) - min(sizes) >= 2 and not ("." in number and " " in number)
