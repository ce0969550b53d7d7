"""English commands to erase, and their objects."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gieok.memory.language.periods import read_period, without_period
from gieok.memory.privacy.requests.request import MARKS, Command, Target, Verb
from gieok.memory.privacy.requests.words import ENGLISH

_START = r"(?:^|(?<=[.!?;,:\n—–])|(?<= -)|(?<=\band)|(?<=\bso)|(?<=\bbut)|(?<=\bthen)|(?= please\b)|(?= (?:can|could) (?:you|u)\b)) ?"
_LEAD = r"(?P<lead>(?:<lead>,? ){0,5})"
_END = (
    r"(?=[.!?;](?:\s|$)|[!?\n—–]|, (?!\d{4})| - |$| (?:because|cause|since (?:it|i|we|they)|as (?:it|i|we)|so|but|if|for now"
    r"|and (?:then|start|let|never|don'?t|do|focus|just|write|give|tell|use|make|we|i))\b)"
)
_OBJECT = rf"(?P<object>[^\n]{{1,200}}?){_END}"
_SHORT_OBJECT = r"(?P<object>[^\n.!?,;]{1,120}?)"
_WANT = r"i(?:'?d| would)? (?:really )?(?:want|need|like|prefer)"
_DONT = (
    r"(?:don'?t|do not|never|not|stop|didn'?t|no longer|shouldn'?t|no need to"
    r"|i (?:don'?t|do not|no longer) want (?:you|u)(?: to)?|you (?:shouldn'?t|don'?t need to|mustn'?t))(?: ever)?"
)
_FORMS: tuple[tuple[Verb, bool, str], ...] = (
    ("forget", False, rf"<forget> {_OBJECT}"),
    ("delete", False, rf"(?:<delete>|<wish> (?:delete|erase|wipe|clear|remove|erasure of|deletion of)) {_OBJECT}"),
    ("drop", False, rf"<drop> {_OBJECT}"),
    ("forget", True, rf"{_DONT} (?:remember(?:ing)?|memori[sz]e|knowing) (?!to\b|wh(?:ere|en|y|ich)|how|if){_OBJECT}"),
    ("delete", True, rf"(?:{_DONT} <keep>|(?:leave|keep) no) {_OBJECT}"),
    ("forget", True, rf"(?:pretend|act (?:like|as if)) (?:that )?(?=.{{0,60}}(?:never|didn'?t) (?:sa[iy]|t[oe]l|ment|hap|had|hear|sp|talk|br)){_OBJECT}"),
    ("delete", False, rf"{_WANT} (?:to have )?{_SHORT_OBJECT} (?:to be )?(?:permanently |completely )?<gone>\b(?P<tail> from [^.!?,]*)?"),
    ("delete", False, rf"(?:can |could )?{_SHORT_OBJECT} (?:should|must|needs? to|has to) be <gone>\b(?P<tail> from [^.!?,]*)?(?!\?)"),
    ("delete", True, rf"(?:make sure|{_WANT}) (?P<object>no(?:thing|ne)? [^.!?]{{1,80}}?) (?:is |gets )?(?:saved|stored|kept|remembered)"),
    ("delete", True, rf"i (?:don'?t|do not) want {_SHORT_OBJECT} (?:to be )?(?:saved|stored|kept|remembered|(?P<tail> ?(?:in your|on) (?:memory|record)))"),
    ("forget", True, rf"(?:keep )?{_SHORT_OBJECT}(?: was| is|'s| stays)? off the record{_END}"),
    ("forget", True, rf"(?:{_WANT} to |i(?:'m| am)? )(?:exercis|invok)\w+ my right to (?:be forgotten|erasure)(?P<object>)"),
)  # fmt: skip
_NEVER = re.compile(r"\b(?:never|didn'?t) ", re.IGNORECASE)
_NOT_A_WORD = " \"'.,:!?()"


def commands(text: str, now: datetime) -> Iterator[Command]:
    for verb, earnest, form in _FORMS:
        for match in ENGLISH.pattern(_START + _LEAD + form).finditer(text):
            words = match["object"] + " " + (match.groupdict().get("tail") or "").strip()
            target = read_target(_NEVER.sub("", words).strip() if match["object"] else "me", now)
            before = text[: match.start()]
            # "Forget it" is an idiom however politely it is put; "please forget that" is not.
            polite = verb == "forget" and ENGLISH.pattern(r"please|pl[sz]|you|unrem").search(match[0])
            meant = earnest or bool(polite and not re.search(r"\bit\b", words, re.IGNORECASE))
            yield Command(verb, _with_antecedent(target, before, now), f"{before} {text[match.end() :]}", meant)


def read_target(words: str, now: datetime) -> Target:
    elsewhere = ENGLISH.pattern(r"\b(?:from|in|on|off|out of|inside) (?!your|ur)(?:[\w'-]+ ){0,3}<thing>\b").search(
        words
    )
    link = ENGLISH.pattern(r"(?:^| )<link> (?!(?:me|myself)\b)").search(words)
    head, topic = (words[: link.start()], words[link.end() :]) if link else (words, "")
    period = read_period(head, now)
    marks, unknown = _sort_words(without_period(head, now))
    if link and not unknown:
        # In "about the March trip" the month is part of the topic; in "about the trip last March" it is not.
        rest = without_period(topic, now)
        if not period and topic.startswith(rest):
            period, topic = read_period(topic, now), rest
        tail = ENGLISH.pattern(
            r"(?:^| )(?:(?:from|in|out of|off|that) (?:your |ur )?)?(?:<memory>|<said>|<session>)(?!\w).*"
        ).search(topic)
        if tail:
            marks, topic = marks | _sort_words(tail[0])[0], topic[: tail.start()]
    else:
        topic = unknown
    points = ENGLISH.pattern(r"(?:^|about |of |on |all )(?:this|that|these|those) (?=[a-z])").search(words)
    bare = _bare(topic)
    pronoun = ENGLISH.pattern("<pronoun>").fullmatch(bare) is not None
    if pronoun and bare.lower() in ("it", "that", "this") and not marks & {"all", "record", "talk"}:
        return Target(frozenset(marks | {"pointer"}), period)
    refers_back = pronoun or bool(points and bare.islower() and words[points.end() :].startswith(bare))
    linked = bool(link and not unknown and head)
    return Target(frozenset(marks), period, bare, linked, refers_back, bool(elsewhere and "memory" not in marks))


def _sort_words(words: str) -> tuple[set[str], str]:
    """The lists that the words are in, and the stretch from the first word that is in none to the last."""
    marks, rest = set(), words
    for name in (*MARKS, "filler"):
        pattern = ENGLISH.pattern(rf"(?<![\w'-])<{name}>(?![\w'])")
        if name != "filler" and pattern.search(words):
            marks.add(name)
        for found in pattern.finditer(words):
            rest = rest[: found.start()] + " " * len(found[0]) + rest[found.end() :]
    left = re.search(r"\w(?:.*\w)?", rest)
    if not left:
        return marks, ""
    claim = ENGLISH.pattern(r"(?:^|(?<=said )|(?<=you )|(?<=mentioned ))(?!<said>)<claim> (?=\w)").search(words)
    return marks, words[claim.end() if claim and claim.end() < left.end() else left.start() : left.end()]


def _bare(topic: str) -> str:
    topic = ENGLISH.pattern(r"^(?:(?:the|an?|my|our|this|that|these|those|whole) )+").sub("", topic.strip(_NOT_A_WORD))
    topic = ENGLISH.pattern(r"(?:[ -](?:<filler>|completely|stuff|things?|situation)){1,6}$|'s$").sub("", topic)
    return topic.strip(_NOT_A_WORD)


def _with_antecedent(target: Target, before: str, now: datetime) -> Target:
    """In "I told you about my debts. Forget that", the object is in the sentence before."""
    vague = not target.topic and not target.period and target.marks <= {"said", "all"} and "said" in target.marks
    if vague and (period := read_period(before, now)):
        return replace(target, period=period)
    if not (target.only_points and "pointer" in target.marks):
        return target
    for clause in reversed(re.split(r"[.!?;,—–]| - | (?:and|but|so)\b", before)):
        earlier = read_target(re.sub(r" (?:was|were|is|are) .*", "", clause).strip(), now)
        if earlier.marks & {"said", "talk", "last"} and (
            earlier.linked or not earlier.topic or "last" in earlier.marks
        ):
            return replace(earlier, marks=earlier.marks | (target.marks - {"pointer"}))
    return target
