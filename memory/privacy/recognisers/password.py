"""Passwords, PINs and card security codes, by the words that announce them."""

import re
from collections.abc import Iterator

from gieok.memory.privacy import sieve
from gieok.memory.privacy.builtin_lists import any_of, words
from gieok.memory.privacy.recognisers import END, Recogniser
from gieok.memory.privacy.rewriting import lower
from gieok.memory.privacy.spans import Span

_PASSWORD = re.compile(rf"(?:(?<![a-z])|(?=password|_pass|[가-힣])){sieve.PASSWORD}")
_FOREIGN = re.compile(sieve.FOREIGN_PASSWORD)
_PASSWORD_FIRST = re.compile(sieve.PASSWORD_FIRST)
_PIN = re.compile(rf"(?<![a-z]){sieve.PIN}{END}")
_IN_URL = re.compile(sieve.URL_PASSWORD)

# Stand-ins, paths, dates and code that fetches a password.
_NO_VALUE = re.compile(
    r"[*x.•_-]+|![a-z]{3,6}|[$%]\{?[a-z_]+\}?|[<{\[].*[>}\]]|(?:\$[({]|\{\{|~?\.{0,2}/|https?:|--).*|your.*|\d{4}[-./]\d\d?[-./]\d\d?"
    r"|[a-z_][\w.]*[(\[].*|[a-z_]+(?:\.[a-z_]\w*)+|\d\d?[-~]\d\d?|v?\d+(?:\.\d+)+"
)
_VARIABLE = re.compile(r"[a-z_]*(?:pass|pw|secret|hash)[a-z_]*\d?|[a-z]+(?:_[a-z]+)+")
_QUANTITY = re.compile(rf" ?(?:{any_of('units')}|일|번|회|월|시)(?![a-z])")
# A length, a count or a date, which is what else follows "the password is" in those languages.
_FOREIGN_QUANTITY = re.compile(
    r"\d+(?:[-~/]\d+)?(?:[- ]?(?:stell|zeichen|mal|bit|fach|tage|car[aá]ct|d[ií]gitos|veces|d[ií]as)"
    r"| ?[位个個文字桁次回年月日天])|(?:19|20)\d\d [a-zß-ÿ]"
)
_CLAUSE_END = re.compile(r"[.,;)]* *(?:$|\n|[가-힣]|(?:and|but|so|btw|lol|if|please|ok)\b)|[.,;)]")
_MORE_WORDS = re.compile(r"(?: [a-z]{2,12}){2,7}(?=[.,;]|\n|$)")


class Password(Recogniser):
    TYPES = ("PASSWORD",)
    SCORE = 0.6

    def find(self, text: str) -> Iterator[Span]:
        text = lower(text)
        for pattern, read in ((_PASSWORD, _announced), (_FOREIGN, _announced_abroad)):
            yield from (Span("PASSWORD", *place) for match in pattern.finditer(text) if (place := read(text, match)))
        for match in _PASSWORD_FIRST.finditer(text):
            if _is_strong(match["bare"]) and not _is_no_value(match["bare"]):
                yield Span("PASSWORD", *match.span("bare"))
        for match in _PIN.finditer(text):
            if (match["cue"].startswith(("cv", "sec", "보안")) or len(match["bare"]) >= 4) and not _QUANTITY.match(
                text, match.end()
            ):
                yield Span("PASSWORD", *match.span("bare"))
        for match in _IN_URL.finditer(text):
            if not _is_no_value(match["bare"]):
                yield Span("PASSWORD", *match.span("bare"))


def _announced(text: str, match: re.Match[str]) -> tuple[int, int] | None:
    if quoted := match["quoted"]:
        is_value = (match["link"] or _is_strong(quoted)) and quoted == quoted.strip() and not _is_no_value(quoted)
        return match.span("quoted") if is_value else None
    value = re.split(r"[&;](?=[a-z_]+=)", match["bare"])[0].rstrip(".,;:)\"'`}")
    if value.endswith("**"):  # bold type, not part of the value
        value = value[:-2]
    start = match.start("bare") + (2 if value.startswith("**") else 0)
    value = value.removeprefix("**")
    end = start + len(value)
    if match["cue"] == "passphrase" and match["link"] and (more := _MORE_WORDS.match(text, end)):
        return None if {value, *more[0].split()} & words("not_passwords") - {"correct"} else (start, more.end())
    if len(value) < 4 or _is_no_value(value) or (_VARIABLE.fullmatch(value.rstrip("?")) and not value[-1].isdecimal()):
        return None
    if value[-1].isdecimal() and not re.search("[a-z]", value) and _QUANTITY.match(text, end):
        return None
    if _is_strong(value):
        return (start, end) if match["link"] or not re.fullmatch(r"20[12]\d", value) else None
    return (start, end) if _is_plain_password(text, match, value) else None


def _announced_abroad(text: str, match: re.Match[str]) -> tuple[int, int] | None:
    """We have no lists of these languages' words, so letters alone count only where they cannot be the sentence's."""
    if quoted := match["quoted"]:
        is_value = _is_strong(quoted) or (match["link"] and re.fullmatch("[!-~ß-ÿ]+", quoted))
        return match.span("quoted") if is_value and not _is_no_value(quoted) else None
    start, value = match.start("bare"), match["bare"].rstrip(".,;:?)\"'`}")
    if len(value) < 4 or _is_no_value(value) or _FOREIGN_QUANTITY.match(text, start):
        return None
    end, link = start + len(value), match["link"] or ""
    stands_out = "lautet" in link or (match["cue"][0] > "ÿ" and link.strip() not in ("", "を", "が"))
    is_plain = stands_out and value.isalpha() and re.match(r"[.,;)]|$|\n|。|です|だよ", text[end : end + 2])
    return (start, end) if is_plain or _is_strong(value) else None


def _is_plain_password(text: str, match: re.Match[str], value: str) -> bool:
    """A word of letters alone counts only where it is plainly given as the password and nothing follows it."""
    if (
        not match["link"]
        or not re.fullmatch("[a-z]+!*", value)
        or value.rstrip("!").endswith(("ed", "ing", "ly", "ble"))
    ):
        return False
    is_code = match["link"] == " = " or text[match.end() - 1] in ");"
    return not is_code and _CLAUSE_END.match(text, match.start("bare") + len(value)) is not None


def _is_strong(value: str) -> bool:
    return re.search(r"\d|[@#$%^&*+]|![^!]", value) is not None


def _is_no_value(value: str) -> bool:
    return value.rstrip("!?") in words("not_passwords") or _NO_VALUE.fullmatch(value) is not None
