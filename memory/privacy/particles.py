"""Korean particles, whose form depends on the last sound of the word before them."""

import re
from enum import Enum

from gieok.memory.privacy.rewriting import fold


class Ending(Enum):
    VOWEL = "vowel"
    RIEUL = "ㄹ"
    CONSONANT = "consonant"


# The form after a consonant, and the form after a vowel.
_CASES = [("이", "가"), ("은", "는"), ("을", "를"), ("과", "와"), ("으로", "로"), ("이에요", "예요"), ("이었", "였")]
_WITH_OPTIONAL_I = [
    "랑",
    "나",
    "며",
    "든",
    "든지",
    "라",
    "라고",
    "라는",
    "라면",
    "라서",
    "라도",
    "란",
    "야",
    "여서",
    "네",
    "네요",
    "죠",
    "지요",
    "고",
]
_PAIRS = [*_CASES, *((f"이{form}", form) for form in _WITH_OPTIONAL_I)]
_SPELLINGS = {
    spelling: (closed, open_)
    for closed, open_ in _PAIRS
    for spelling in (
        closed,
        open_,
        f"{closed}({open_})",
        f"{open_}({closed})",
        f"({closed}){open_}",
        f"{closed}/{open_}",
        f"({closed[0]}){open_}",
    )
} | dict.fromkeys(("아", "아(야)", "야(아)", "아/야"), ("아", "야"))
# After a consonant a name may take a familiar 이 before its particle: 지훈이가, but 민수가.
_SPELLINGS |= {f"이{form}": (f"이{form}", form) for form in ("가", "는", "를", "와", "도", "한테", "에게", "의")}

_MAY_CONTINUE = {
    "(?:이었|였|\\(이\\)였)": "",
    "(?:으로|\\(으\\)로|로)": "(?=(?:는|도|만|의|서|써|부터|서는|서의|부터의|요)?(?![가-힣]))",
    "(?:이랑|\\(이\\)랑|랑|과|와)": "(?=(?:은|는|도|만|의)(?![가-힣]))",
}
_ALONE = "|".join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True)))
PARTICLE = "|".join([f"(?:{_ALONE})(?![가-힣])", *(form + rest for form, rest in _MAY_CONTINUE.items())])
LONGEST_PARTICLE = max(map(len, _SPELLINGS)) + 4

# What may follow a noun within one written word.
_AFTER_NOUN = re.compile(
    "(?:이|가|은|는|을|를|과|와|의|도|만|에|게|서|께|한테|랑|하고|으로|로|부터|까지|보다|처럼|같이|마저|조차|밖에|뿐|더러|보고|아|야"
    "|씨|님|군|양|쌤|네|들|측|쪽|꺼|거|요|나|고|며|든|지|죠|다|라|란|면|래|예요|입니다|입니까|인데|인가|인지|인|임|였|었|어|던|습니다|니까|잖아"
    "|형|오빠|언니|누나|선배|엄마|아빠){0,5}(?![가-힣])"
)
_PERSONAL_AFTER = re.compile(" ?(?:씨|님|쌤|언니|오빠|누나|형|선배|이모|삼촌)|이?한테|이?에게")
_FAMILIAR = re.compile("이(?:가|는|를|도|네|의|와)|아(?![가-힣])")
_PERSONAL_BEFORE = re.compile(r"(?:친구|동생|남편|아내|아들|딸|조카|남친|여친|동료|후배|[내제딸들] 이름은) $")
_SOCIAL = re.compile(
    "이?(?:랑|하고) (?:[가-힣]+ )?(?:만[나났날]|놀|통화|싸[우웠]|사귀|결혼|데이트|약속|영화|여행|얘기|헤어)"
    "|[이가는은] (?:[가-힣]+ )?(?:헤어|전화|연락|말했|그러[는던더]|온대|화났|늦[는었]|아프|아파|결혼|퇴사|물어)"
)
_LAST_WORD = re.compile(r"([가-힣]|[0-9]|[A-Za-z]+)[\W_]*$")


def ends_noun(text: str, position: int) -> bool:
    """Whether the rest of the written word at `position` is nothing but particles and forms of address."""
    return _AFTER_NOUN.match(text, position) is not None


def does_as_people_do(text: str, end: int) -> bool:
    """Whether the word that ends here meets, calls or quarrels: 지수랑 통화했어, but not 지수가 올랐어."""
    return _SOCIAL.match(text, end) is not None


def said_of_a_person(text: str, start: int, end: int) -> bool:
    """Whether the words around treat this word as a person: 하늘이가 and 보라 언니, but not 하늘이 맑다."""
    closed = _ending(text[start:end]) is not Ending.VOWEL
    after = _PERSONAL_AFTER.match(text, end) or (closed and _FAMILIAR.match(text, end))
    if after and ends_noun(text, after.end()) and text[start:end] not in ("우리", "하나", "지인"):
        return True
    return _PERSONAL_BEFORE.search(text, max(0, start - 8), start) is not None and text[end : end + 1] not in " "


def fitting(particle: str, word: str, *, person: bool) -> str:
    """The form of `particle` that follows `word`; unchanged when there is no telling how the word is read."""
    ending = _ending(word)
    if ending is None:
        return particle
    closed, open_ = ("아", "야") if person and particle == "야" else _SPELLINGS[particle]
    return open_ if ending is Ending.VOWEL or (ending is Ending.RIEUL and open_ == "로") else closed


def _ending(word: str) -> Ending | None:
    match = _LAST_WORD.search(fold(word[-40:]).text)
    if match is None:
        return None
    last = match[1]
    if last.isdigit():
        last = "영일이삼사오육칠팔구"[int(last)]
    if last.isascii():
        return _latin_ending(last)
    return {0: Ending.VOWEL, 8: Ending.RIEUL}.get((ord(last) - ord("가")) % 28, Ending.CONSONANT)


def _latin_ending(word: str) -> Ending:
    spelt_out = (word.isupper() and len(word) <= 3 and word not in ("KIM", "LIM")) or not re.search(
        "(?i)[aeiouy]", word
    )
    if spelt_out or len(word) == 1:
        return {"l": Ending.RIEUL, "r": Ending.RIEUL, "m": Ending.CONSONANT, "n": Ending.CONSONANT}.get(
            word[-1].lower(), Ending.VOWEL
        )
    if re.search("(?i)le?$", word):
        return Ending.RIEUL
    closed = re.search("(?i)(?:[mn]e?|ng|ck|(?<![aeiou])[aeiou](?:[bckp]|tt?))$", word)
    return Ending.CONSONANT if closed else Ending.VOWEL
