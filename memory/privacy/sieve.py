"""A cheap test for where a secret could be, so that ordinary text is stored without loading Presidio.

The recognisers of secrets take their shapes and context words from here, so what they can find passes the sieve.
"""

import re
from collections.abc import Iterator

from gieok.memory.privacy.folding import lower
from gieok.memory.privacy.spans import Span, disjoint

REACH = 60  # how far a context word may stand from its number

# Shapes that can be a secret with no context word.
GAP = r"(?: ?[-./_] ?|[ \t]{1,2})"
CARD = rf"\d{{4}}(?:(?:{GAP}\d{{4}}){{2}}{GAP}(?:\d{{4}}{GAP}\d{{3}}(?!\d)|\d{{1,4}})|{GAP}\d{{6}}{GAP}\d{{4,5}})"
RESIDENT = rf"\d\d[01]\d[0-3]\d{GAP}?[1-8]\d{{6}}"
LICENCE = r"[12]\d-\d\d-\d{6}-\d\d"
IBAN = r"[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]{4}){2,7}(?:[ -]?[A-Za-z0-9]{1,3})?"
KEY_PREFIX = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|hf_|gsk_|xai-|pplx-|lsv2_|npm_"
    r"|pypi-|AKIA|ASIA|AIza|GOCSPX-|ya29\.|SG\.|eyJ"
)
PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:\\n|[\w+/=:,\s]|-(?!----)){0,8000}+(?:-----END [A-Z ]{1,40}-----)?"
URL_PASSWORD = r"://[^\s:/@]{0,64}:(?P<value>[^\s/]{1,128})@(?=[\w\[])"

# Context words, in lower case, that make a secret of a number near them.
BANKS = (
    "국민|신한|우리|하나|기업|농협|수협|신협|우체국|새마을|카카오|토스|씨티|제일|산업|부산|대구|경남|광주|전북|카뱅|케뱅"
)
NUMBER_CUES = {
    "ACCOUNT": rf"계좌|통장|입금|송금|이체|예금주|은행|뱅크|금고|증권(?! ?번호)|(?:{BANKS})(?=[ :)\]]{{0,3}}\d{{3}})"
    r"|account|acct|a/c|routing|sort code|checking|savings|bank",
    "CARD": r"카드|비자|마스터|아멕스|card|visa|amex|maestro|credit|debit|cc",
    "IBAN": r"iban",
    "LICENCE": r"면허|licen[cs]e|dl",
    "PASSPORT": r"여권|passport",
    "RRN": r"주민|민번|외국인|등록증|거소|신분증|rrn|frn|resident|alien",
    "SSN": r"사회보장|ssn|ss#|social|itin",
}
PASSWORD_CUES = (
    r"비밀 ?번호|비번|패스워드|암호|핀 ?번호|보안 ?코드|pass(?:word|wd|code|phrase| code)|pwd?|p/w|pin|cv[vc]2?"
    r"|security code|(?:door|gate|alarm|access|lock) code"
)
KEY_CUES = r"key|token|secret|bearer|basic|credentials?|키|토큰|시크릿"
KEY_VALUE = r"[A-Za-z0-9_+/.~-]{12,2000}+={0,2}"

_DIGITS = re.compile(r"\d(?:[-./_ \t]{0,3}\d){5,}+")
_DATES = re.compile(r"(?:(?:19|20)\d\d[-./] ?[01]?\d[-./] ?[0-3]?\d(?: [0-2]?\d)?(?:[ .-]{1,3}|$))+")
_SHAPE = re.compile(rf"(?<!\d)(?:{CARD}|[2-9]\d{{12}}|{LICENCE}|(?!\d{{13}}){RESIDENT})")
_IBAN = re.compile(rf"(?<![A-Za-z0-9-])(?=(?:[A-Za-z -]{{0,6}}\d){{10}}){IBAN}(?![A-Za-z0-9-])")
_NUMBER_CUE = re.compile(
    "|".join(rf"(?<![a-z])(?:{cue})(?![a-rt-z])" if cue.isascii() else cue for cue in NUMBER_CUES.values())
)
_WORDED = re.compile(
    rf"(?:{PASSWORD_CUES})(?![a-rt-z])"
    rf"|(?:{KEY_CUES})(?![a-z])[^\n]{{0,30}}?(?<![a-z0-9_+/.~-])(?=[a-z_+/.~-]{{0,60}}\d)[a-z0-9_+/.~-]{{12}}"
)
_PREFIXED = re.compile(rf"(?:{KEY_PREFIX})[\w.-]{{16}}|{URL_PASSWORD}|{PRIVATE_KEY}")
_TOKEN_END = re.compile(r"\S{0,4000}")


def suspect_regions(text: str) -> list[tuple[int, int]]:
    """The parts of a folded text that may hold a secret, each with the context needed to decide."""
    regions = disjoint(Span("", max(0, start - 2 * REACH), end + 2 * REACH) for start, end in _suspects(text))
    return [(region.start, region.end) for region in disjoint(_to_token_end(text, region) for region in regions)]


def _suspects(text: str) -> Iterator[tuple[int, int]]:
    lowered = lower(text)
    for number in _DIGITS.finditer(lowered):
        start, end = number.span()
        around = max(0, start - REACH), end + REACH
        if _DATES.fullmatch(number[0]):
            continue
        if _SHAPE.search(number[0]) or _NUMBER_CUE.search(lowered, *around) or _IBAN.search(lowered, *around):
            yield start, end
    for word in _WORDED.finditer(lowered):
        yield word.span()
    for key in _PREFIXED.finditer(text):
        yield key.span()


def _to_token_end(text: str, region: Span) -> Span:
    rest = _TOKEN_END.match(text, region.end)
    return Span("", region.start, rest.end() if rest else len(text))
