"""English commands to erase."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gieok.memory.language.periods import read_period
from gieok.memory.privacy.requests.english_targets import read_target
from gieok.memory.privacy.requests.request import Command, Target, Verb
from gieok.memory.privacy.requests.words import ENGLISH

_START = (
    r"(?:^|(?<=[.!?;,:\n—–])|(?<= -)|(?<=\band)|(?<=\bso)|(?<=\bbut)|(?<=\bthen)|(?<=\blol)|(?<=\boops)"
    r"|(?= (?:please|pl[sz]|(?:can|could) (?:you|u))\b)) ?(?P<lead>(?:<lead>,? ){0,5})"
)
_END = (
    r"(?=(?<!\bdr)(?<!\bmr)(?<!\bms)(?<!\bmrs)(?<!\bre)[.:](?:\s|$)|\.\.|[!?;\n—–]|, (?!\d{4})| - |$"
    r"| (?:because|cause|(?:since|as) (?:it|they)|as (?:i|we)|so(?! far)|but|if|when|once|for now"
    r"|and (?:then|start|let|never|don'?t|do|focus|just|write|give|tell|use|make|add|replace|put|we|i|forget|delete"
    r"|erase))\b)"
)
_OBJECT = rf"(?P<object>(?: [^\n]{{1,200}}?)??){_END}"
_SUBJECT = r"(?P<object>[^\n.!?,;]{1,120}?)"
_GONE = r"(?:permanently |completely )?<gone>\b(?P<tail> (?:from|of) [^.!?,]*)?"
_KEPT = (
    r"(?:saved|stored|kept|remembered|retained|recorded|logged|(?:stay |remain )?(?P<tail>(?:in your|on(?: the)?) \w+))"
)
_WANT = r"i(?:'?d| would)? (?:really )?(?:want|need|like|prefer|rather|ask|request)(?: that)?"
_MUST = r"(?:should|must|needs? to|has to|have to|can|is to)"
_DONT = (
    r"(?:don'?t|do not|never|not|stop|didn'?t|no longer|shouldn'?t|no need to"
    r"|i (?:really )?(?:don'?t|do not|no longer) want (?:you|u)(?: to)?|you (?:shouldn'?t|don'?t need to|mustn'?t))"
    r"(?: ever)?"
)
_UNSAID = r"(?=.{0,60}(?:never|didn'?t) (?:sa[iy]|t[oe]l|ment|hap|had|hear|sp|talk|br|met|saw|see))"
# The verb, whether the form alone shows that it is meant in earnest, and the form.
_FORMS: tuple[tuple[Verb, bool, str], ...] = (
    ("forget", True, rf"(?:keep )?{_SUBJECT}(?: was| is|'s| stays)? off the record{_END}"),
    ("forget", False, rf"(?:<forget>|(?:(?<=rather you )|(?<=if you ))forgot){_OBJECT}"),
    ("delete", True, rf"un-?(?:save|store|record){_OBJECT}"),
    ("delete", False, rf"(?:<delete>|(?<=you )<gone>|<wish> (?:<delete>|(?:erasure|deletion|removal) of)){_OBJECT}"),
    ("drop", False, rf"<drop>{_OBJECT}"),
    (
        "forget",
        True,
        rf"{_DONT} (?:remember(?:ing)?|memori[sz]e|know(?:ing)?(?<!^don't know))(?! to\b| how| if){_OBJECT}",
    ),
    ("delete", True, rf"(?:{_DONT} <keep>|(?:leave|keep) no){_OBJECT}"),
    ("forget", True, rf"(?:pretend|act (?:like|as if|as though))(?: that)?{_UNSAID}{_OBJECT}"),
    ("delete", False, rf"{_WANT} (?:to have )?{_SUBJECT} (?:to be |be )?{_GONE}"),
    ("delete", False, rf"(?:can|could) {_SUBJECT} (?:please )?be {_GONE}"),
    ("delete", False, rf"(?!what |how |why |which ){_SUBJECT} {_MUST} (?:be {_GONE}|go{_END})"),
    ("delete", True, rf"{_WANT} (?:you to have |there to be )?no(?= (?:record|memory|trace|history)){_OBJECT}"),
    ("forget", True, rf"treat {_SUBJECT} (?:as if|as though|like) it never"),
    ("delete", True, rf"i(?:'d| would) [a-z ]{{4,20}} if {_SUBJECT} (?:wasn|weren)'?t {_KEPT}"),
    ("delete", False, rf"make {_SUBJECT} (?:disappear|go away|vanish)"),
    (
        "delete",
        True,
        rf"(?:(?:make sure|{_WANT}) )?(?P<object>no(?:thing|ne)? [^.!?]{{1,80}}?) "
        rf"(?:is |gets |{_MUST} (?:be )?)?{_KEPT}(?<!was saved)",
    ),
    ("delete", True, rf"i (?:don'?t|do not) want {_SUBJECT} (?:to be |to )?{_KEPT}"),
    ("delete", True, rf"(?:{_WANT} )?{_SUBJECT} (?:shouldn'?t|mustn'?t|(?:should |must )?not) (?:to )?be {_KEPT}"),
    (
        "forget",
        True,
        rf"(?:{_WANT} to |i(?:'m| am)? )(?:exercis|invok)\w+ (?P<object>my) right to (?:be forgotten|erasure)",
    ),
)
# "I drink and forget things" tells a story; "we broke up, so delete..." asks.
_NARRATED = r"(?:^|[.!?] )(?:\w+ )?(?:i|we|they|he|she|people|it|you)\b[^.!?,]* (?:and|then|but)$"
_IN_GENERAL = (
    r" ?(?:old |specific |individual |certain )?(?:things|stuff|memories|conversations|chats|data|information"
    r"|messages|an? \w+)(?! (?:about|from|of|i|we|you|re))\b"
)
_CLAUSE_END = r"(?<!\bdr)(?<!\bmr)[.!?;,:—–]| -(?: |$)| (?:and|but|so)\b"
_PREDICATE = (
    r" (?:was|were|is|are|wasn'?t|isn'?t|needs?|can|should|has|have to)\b"
    r"(?! (?:said|discussed|talking|saying|having)).*"
)


def commands(text: str, now: datetime) -> Iterator[Command]:
    for verb, earnest, form in _FORMS:
        for match in ENGLISH.pattern(_START + form).finditer(text):
            before, after = text[: match.start()], text[match.end() :]
            if not match["lead"] and ENGLISH.pattern(_NARRATED).search(before):
                continue
            if after.startswith("?") and ENGLISH.pattern(_IN_GENERAL).match(match["object"]):
                continue
            words = f"{match['object']} {match.groupdict().get('tail') or ''}".strip()
            words = "me" if match["object"] == "my" else ENGLISH.pattern(r"\b(?:never|didn'?t) (?!met)").sub("", words)
            target = _in_message(read_target(words, now), before, after, now)
            yield Command(verb, target, f"{before} {after}", earnest or (verb == "forget" and _is_earnest(match)))


def _is_earnest(match: re.Match[str]) -> bool:
    """However politely it is put, "forget it" is an idiom; "please forget that" is not."""
    if ENGLISH.pattern(r"\bit\b|^ about \w+ing\b").search(match["object"]):
        return False
    return (
        ENGLISH.pattern(r"please|pl[sz]|(?:can|could|would|want|need|like|rather|if) (?:you|u)\b|\bun").search(match[0])
        is not None
    )


def _in_message(target: Target, before: str, after: str, now: datetime) -> Target:
    """In "I told you about my debts. Forget that", the object is in another clause."""
    if not target.is_vague or target.stray:
        return target
    split = ENGLISH.pattern(_CLAUSE_END).split
    for clause in [*reversed(split(before)), *split(after)]:
        said = ENGLISH.pattern(r"(?<=how )<said>|(?<=when )<said>|(?<=know )<said>").search(clause)
        subject = ENGLISH.pattern(_PREDICATE).sub("", clause[said.start() if said else 0 :])
        other = read_target(subject.strip(), now)
        is_remark = other.topic.islower() and not (other.linked or other.marks & {"talk", "mine", "last"})
        is_personal = other.marks == {"mine"} and ENGLISH.has("personal", other.topic) and subject != clause
        if (other.names_memories and not is_remark) or (is_personal and ENGLISH.has("regret", before)):
            return target.standing_for(other)
    if (target.marks & {"said", "talk"} or ENGLISH.has("said", before)) and (period := read_period(before, now)):
        return replace(target, period=period, marks=target.marks | {"said"})
    return target
