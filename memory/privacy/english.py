"""The English words that show a person to be meant, whatever the letter case."""

import re

_RELATION = (
    "friend|buddy|wife|husband|partner|girlfriend|boyfriend|gf|bf|fiancee?|son|daughter|kid|sister|brother|sis|mom|mum|dad"
    "|mother|father|aunt|uncle|cousin|niece|nephew|grandma|grandpa|boss|manager|colleague|coworker|co-worker|teammate"
    "|roommate|flatmate|neighbou?r|landlord|therapist|doctor|dentist|teacher|client|assistant|intern|ex"
)
_INTRODUCED = re.compile(
    r"(?i)(?:\b(?:mr|mrs|ms|miss|dr|prof|professor)\.?|\b(?:my|his|her|whose) (?:first |last |full |maiden )?(?:sur)?name(?: is|'s| was)"
    rf"|(?:^|\n|\b(?:first|last|full|your) )name[:?]|\bcalls? me|\b(?:{_RELATION})(?:'s name is| is called| is named| named)) $"
)
_BEFORE = re.compile(
    r"(?i)\b(?:tell|told|ask|asked|text|texted|call|called|email|emailed|ping|remind|invite|invited|meet|met|thank|thanks|cc"
    r"|dear|hi|hey|hello|married|dating|named"
    r"|(?:talk|talked|talking|speak|spoke|chat|chatted|said) (?:to|with)"
    r"|(?:lunch|dinner|coffee|drinks|meeting|call|date|out|up) with"
    rf"|(?:my|our|his|her) (?:\w+ )?(?:{_RELATION}),?) $"
)
_AFTER = re.compile(
    r"(?i) (?:said|says|told|asked|thinks|texted|called|emailed|wants|and i|and me)\b"
    rf"|'s (?:birthday|wedding|number|phone|place|house|party|{_RELATION})\b| is my (?:{_RELATION})\b"
)
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n|])[\s\d.\"'(*#>-]*$")
_GOVERNS = re.compile(
    r"\b(?:with|from|for|to|and|by|see|saw|seeing|visit|visiting|gave|give|owe|owes|sent|think|if|when|that) $"
)
_VERB = re.compile(r"'s | (?:is|was|has|had|will|and|just|can|isn't|doesn't|didn't|won't|[a-z]+ed|[a-z]+s)\b|,")
_NOT_A_NAME_AFTER = re.compile(r"(?i)\b(?:the|a|an|my|your|his|her|our|their|this|that|i|you|we|they|he|she|it|who) $")


def opens_sentence(text: str, start: int) -> bool:
    return _SENTENCE_START.search(text[max(0, start - 8) : start]) is not None


def could_be_subject_or_object(text: str, start: int, end: int) -> bool:
    """Whether a word stands where a name could, with no article or adjective, in a sentence typed without capitals."""
    before = text[max(0, start - 80) : start]
    if not f"a{before}".replace("I ", "").islower():
        return False
    return bool(_GOVERNS.search(before[-12:]) or (opens_sentence(text, start) and _VERB.match(text, end)))


def introduced(text: str, start: int) -> bool:
    """Whether a name is announced to stand here: "Dr. …", "my name is …"."""
    return _INTRODUCED.search(text, max(0, start - 32), start) is not None


def treated_as_person(text: str, start: int, end: int) -> bool:
    """Whether the sentence does with this word what is done with people: "tell …", "… said"."""
    near = max(0, start - 32)
    if _NOT_A_NAME_AFTER.search(text, near, start):
        return False
    return bool(introduced(text, start) or _BEFORE.search(text, near, start) or _AFTER.match(text, end))
