"""What the words around a number say it is. The nearest label wins."""

import re
from dataclasses import dataclass

from gieok.memory.privacy.folding import lower
from gieok.memory.privacy.sieve import BANK, NUMBER_CUES, REACH
from gieok.memory.privacy.wordlists import any_of

PUBLIC = "PUBLIC"  # an amount, or the number of an order, a product or a company

_PHONE = (
    r"전화|연락|휴대폰|핸드폰|폰|팩스|문자|직통|☎|(?:tele|cell)?phone|tel|mobile|cell|fax|desk|office|call(?:ed|ing)?|dial|ring"
    r"|text(?:ed)?|sms|message|whatsapp|answer(?:ing)?|reach(?:ed)?|contact|(?:my|his|her|their|our|new|'s) number"
)
_CUES = {PUBLIC: any_of("public_labels"), **NUMBER_CUES, "PHONE": _PHONE}
_CUE = re.compile(
    "(?:(?<![a-z])|(?=[가-힣]))(?:"
    + "|".join(f"(?P<{type}>{cue})" for type, cue in _CUES.items())
    + ")(?:(?<=[가-힣])|s?(?![a-z]))"
)
# What may stand between a label and its number without loosening the tie.
_FILLER = re.compile(
    rf"(?:[\s:=#.,?()\[\]\"'*|_-]|번호|등록|신고|증|넘버|뒷자리|뒤|[은는이가도요]|{BANK}"
    r"|numbers?|num|nr|no|is|was|it's|now|here|card|on|at|me|us|to){0,14}+"
)
_BREAK = re.compile(r"\d{5}|\d-\d|\ufffc|\n\s*\n")
_AFTER = re.compile(
    r"[ (-]{0,2}(?:(?:is|was) (?:my|the|his|her|our) (?:\w+ )?|(?:이게|이|가|은|는) (?:[내제] )?|내 |제 )?"
)
_CURRENCY = re.compile(r"(?:[$€£¥₩]|usd|krw|eur) ?$")
_UNIT = re.compile(rf" ?{any_of('units')}(?:(?![a-z가-힣])|(?=[이은을의에도만정입]|으로|까지|짜리))|,\d{{3}}(?!\d)")


@dataclass(frozen=True)
class Label:
    type: str = ""
    word: str = ""  # the cue and what follows it up to the number
    tight: bool = False  # nothing but "number is" and the like stands between


def label_of(text: str, start: int, end: int) -> Label:
    before, after = lower(text[max(0, start - REACH - 12) : start]), lower(text[end : end + REACH])
    if _CURRENCY.search(before) or _UNIT.match(after):
        return Label(PUBLIC, tight=True)
    leading, trailing = _leading(before), _trailing(after)
    return trailing if trailing.type and not leading.tight and (not leading.type or trailing.tight) else leading


def _leading(before: str) -> Label:
    cues = [cue for cue in _CUE.finditer(before) if len(before) - cue.start() <= REACH]
    if not cues or _BREAK.search(gap := before[cues[-1].end() :]):
        return Label()
    cue = cues[-1]
    # In "social security card" and "여권 번호 코드" the first word says what it is.
    if (
        len(cues) > 1
        and cue[0] in ("card", "id", "코드")
        and cue.start() - cues[-2].end() <= 1
        and cues[-2].lastgroup in ("SSN", "RRN", "LICENCE", "PASSPORT")
    ):
        cue = cues[-2]
    tight = _FILLER.fullmatch(gap) is not None
    if not tight and (gap.count("\n") > 1 or (cue.lastgroup == PUBLIC and len(gap) > 12)):
        return Label()
    return Label(cue.lastgroup or "", before[cue.start() :], tight)


def _trailing(after: str) -> Label:
    link = _AFTER.match(after)
    cue = _CUE.match(f"0{after}", 1 + (link.end() if link else 0))
    if cue is None or cue.lastgroup == PUBLIC or re.match(r"[^\n\d]{0,8}:|.{0,6}\d{3}", after[cue.end() - 1 :]):
        return Label()  # a label with a value of its own belongs to that value
    return Label(cue.lastgroup or "", cue[0], tight=True)
