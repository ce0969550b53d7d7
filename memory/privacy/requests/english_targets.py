"""The object of an English command. A topic follows "about", or stands before the noun that it describes."""

import re
from dataclasses import replace
from datetime import datetime

from gieok.memory.language.periods import read_period, without_period
from gieok.memory.privacy.requests.request import MARKS, Target
from gieok.memory.privacy.requests.words import ENGLISH

_ELSEWHERE = r"\b(?:from|in|on|off|out of|inside) (?!your|ur)(?:[\w'-]+ ){0,3}<thing>\b"
_AFTER_TOPIC = r"(?:^| )(?:(?:from|in|out of|off|that) (?:your |ur )?)?(?:<memory>|<said>|<session>|<last>)(?!\w).*"
_CLAIM = r"^(?:the (?:memory|part|bit) (?:that|where) |(?:that )?<said> (?:you )?(?:that )?)?(?!<said>)<claim> (?=\w)"
# After these, the object is complete and more words only comment on it.
_COMPLETE = r"\b(?:<talk>|<record>|<memory>|<session>|every ?thing|anything|whatever|what <said>|^me|^it)(?!\w)"
_SOMEONE_ELSES = r"\b(?:with|between|from|in|on|at|after|before|off|for) (?:the |my |a |this )?$"
_NOT_A_WORD = " \"'.,:!?()"


def read_target(words: str, now: datetime) -> Target:
    link = ENGLISH.pattern(r"(?:^| )<link>:? (?!(?:me|myself)\b(?! [a-z]+ing| and (?-i:[A-Z])))").search(words)
    if link and (link.start() == 0 or _sort_words(words[: link.start()])[0]):
        target = _linked(words[: link.start()], words[link.end() :], now)
    else:
        target = _unlinked(words, now)
    topic = target.topic
    pointed = re.search(rf"\b(?:this|that|these|those) {re.escape(topic)}", words, re.IGNORECASE) and topic.islower()
    refers_back = bool(pointed or ENGLISH.pattern("<pronoun>").fullmatch(topic))
    elsewhere = target.elsewhere or ENGLISH.pattern(_ELSEWHERE).search(words) is not None
    return replace(target, refers_back=refers_back, elsewhere=elsewhere and "memory" not in target.marks)


def _linked(head: str, topic: str, now: datetime) -> Target:
    period = read_period(head, now)
    head = without_period(head, now)
    marks, start, end = _sort_words(head)
    # In "about the March trip" the month is part of the topic; in "about the trip last March" it is not.
    rest = without_period(topic, now)
    if not period and topic.startswith(rest):
        period, topic = read_period(topic, now), rest
    if tail := ENGLISH.pattern(_AFTER_TOPIC).search(topic):
        marks, topic = marks | _sort_words(tail[0])[0], topic[: tail.start()]
    if ENGLISH.pattern(r"<mine> ").match(topic):
        marks.add("mine")
    bare = _bare(topic)
    if bare.lower() in ("it", "that", "this") and not marks & {"all", "record", "talk"}:
        return Target(frozenset(marks | {"pointer"}), period)
    elsewhere = not marks & {"said", "talk"} and ENGLISH.pattern(r" (?:from|out of) (?:the|this|my) ").search(topic)
    # With nothing before it, "about" is no sign: "forget about Rome" may only change the subject.
    return Target(frozenset(marks), period, bare, bool(head), stray=head[start:end], elsewhere=bool(elsewhere))


def _unlinked(words: str, now: datetime) -> Target:
    if claim := ENGLISH.pattern(_CLAIM).match(words):
        marks, _, end = _sort_words(words)
        if end > claim.end():
            return Target(frozenset(marks - {"pointer", "self"} | {"said"}), topic=_bare(words[claim.end() : end]))
    period = read_period(words, now)
    words = without_period(words, now)
    marks, start, end = _sort_words(words)
    unknown = words[start:end]
    if unknown and ENGLISH.pattern(_COMPLETE).search(words[:start]):
        ours = marks & {"said", "session", "self", "last"}
        elsewhere = not ours and ENGLISH.pattern(_SOMEONE_ELSES).search(words[:start]) is not None
        return Target(frozenset(marks), period, stray=unknown, elsewhere=elsewhere)
    linked = bool(unknown) and ENGLISH.pattern(r"[ -]related\b").match(words, end) is not None
    elsewhere = ENGLISH.pattern(r" (?:from|off) ").search(unknown) is not None and "said" not in marks
    return Target(frozenset(marks), period, _bare(unknown), linked, elsewhere=elsewhere)


def _sort_words(words: str) -> tuple[set[str], int, int]:
    """The lists that the words are in, and the stretch from the first word that is in none to the last."""
    marks, rest = set(), words.replace("-related", " " * len("-related"))
    for name in (*MARKS, "filler"):
        for found in ENGLISH.pattern(rf"(?<![\w'-])<{name}>(?![\w'])").finditer(words):
            marks.add(name)
            rest = rest[: found.start()] + " " * len(found[0]) + rest[found.end() :]
    left = re.search(r"\w(?:.*\w)?", rest)
    return (marks - {"filler"}, *(left.span() if left else (0, 0)))


def _bare(topic: str) -> str:
    topic = ENGLISH.pattern(r"^(?:(?:the|an?|my|our|this|that|these|those|whole|me and|me) )+").sub(
        "", topic.strip(_NOT_A_WORD)
    )
    topic = ENGLISH.pattern(r"(?:[ -](?:<filler>|stuff|things?|situation)){1,6}$").sub("", topic)
    return topic.removesuffix("'s").strip(_NOT_A_WORD)
