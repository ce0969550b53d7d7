"""Korean commands to erase, and their objects."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gieok.memory.language.korean import has_hangul, morphemes
from gieok.memory.language.periods import read_period, without_period
from gieok.memory.privacy.requests.request import MARKS, Command, Target, Verb
from gieok.memory.privacy.requests.words import KOREAN

# With no ending, "삭제" and "잊어" are commands only at the end of a sentence that asks nothing.
_ASKED = r"(?: ?<ending>(?![가-힣])|(?= ?(?:[.!~,\nㅋㅎㅠㅜ]|$)))"
_FORMS: tuple[tuple[Verb, bool, str], ...] = (
    ("forget", False, rf"<forget>{_ASKED}"),
    ("delete", False, rf"<delete>{_ASKED}"),
    ("drop", False, rf"<drop>{_ASKED}"),
    ("forget", True, rf"<unsay>{_ASKED}"),
    ("delete", False, rf"<undo>{_ASKED}"),
    ("forget", True, r"(?=기억)(?:<keep><dont>|기억 ?안 ?(?=했으면|해 ?줬으면))(?: ?해)?(?: ?<ending>)?(?![가-힣])"),
    ("delete", True, r"(?:<keep><dont>|(?:저장|기록) ?안 ?(?=했으면|해 ?줬으면))(?: ?해)?(?: ?<ending>)?(?![가-힣])"),
)
_CLAUSE_END = r"[.!?\n]+(?!\d)|,|(?<=[는은인한]데) |(?<=니까) |(?<=잖아) |(?<=거든) |(?<=지만) |(?<=[어아라]서) |(?<=[었았했졌났]어) "
_KNOWN = "(?:" + "|".join(f"<{name}>" for name in (*MARKS, "filler")) + ")"
_NOUN_TAGS = ("NNG", "NNP", "NR", "SL", "SN", "SH", "XPN", "XR", "W_")


def commands(text: str, now: datetime) -> Iterator[Command]:
    for verb, earnest, form in _FORMS:
        for match in KOREAN.pattern(form).finditer(text):
            *earlier, clause = re.split(_CLAUSE_END, text[: match.start()])
            after = text[match.end() :]
            target = read_target(clause, now)
            if target.only_points:
                target = _with_antecedent(target, [*earlier, after], now)
            habit = " ".join(KOREAN.pattern("<moving_on>").findall(clause))
            yield Command(verb, target, " ".join([*earlier, habit, after]), earnest)


def read_target(clause: str, now: datetime) -> Target:
    period = read_period(f"{clause.strip()} 대화", now)
    words = without_period(f"{clause.strip()} 대화", now).removesuffix("대화").strip()
    marks, start, end = _sort_words(words)
    link = KOREAN.pattern("<link>").search(words, start + 1) if start < end else None
    linked = bool(link and link.start() <= end)
    topic = words[start : link.start() if link and linked else end]
    pointed = KOREAN.pattern(r"(?:^| )<determiner> $").search(words[:start])
    determiner = KOREAN.pattern(r"해당 ?").match(topic)
    topic = _bare(topic[determiner.end() :] if determiner else topic, whole=linked)
    refers_back = bool(topic and (pointed or determiner or KOREAN.pattern("<pronoun>").fullmatch(topic)))
    elsewhere = KOREAN.pattern(r"<thing>(?:(?<=에서)|\S{0,3}(?:에서|에 있는| 안에| 속| 중에))").search(words)
    return Target(frozenset(marks), period, topic, linked, refers_back, bool(elsewhere))


def _sort_words(words: str) -> tuple[set[str], int, int]:
    """The lists that the words are in, and where the stretch of words that are in none starts and ends."""
    whole_words = rf"(?<!\S)(?!<personal>)(?:{_KNOWN}<particle>{{0,2}}){{1,5}}(?!\S)"
    # Written without spaces, a topic runs straight into the words after it.
    endings = rf"(?:<link>|(?=[가-힣]{{2}})(?:<talk>|<said>|기억))<particle>?(?:{_KNOWN}<particle>{{0,2}}){{0,4}}(?!\S)"
    rest, known = words, []
    for found in KOREAN.pattern(f"{whole_words}|{endings}").finditer(words):
        rest = rest[: found.start()] + " " * len(found[0]) + rest[found.end() :]
        known.append(found[0])
    marks = {name for name in MARKS if KOREAN.has(name, " ".join(known))}
    left = re.search(r"[\w'\"](?:.*[\w'\"])?", re.sub("[ㄱ-ㅣ]", " ", rest))
    return (marks, *left.span()) if left else (marks, 0, 0)


def _bare(topic: str, whole: bool) -> str:
    """The first run of nouns; a name before 관련 is taken whole, in case the analyser misreads it."""
    quoted = re.search(r"['\"]([^'\"]+)['\"]", topic)
    topic = KOREAN.pattern(r"(?<=\S\S) ?<title>$").sub("", topic.strip(" '\""))
    if quoted or not has_hangul(topic):
        return quoted[1] if quoted else topic
    parts = morphemes(topic)
    if whole and not any(part.tag[0] == "E" for part in parts if " " in topic):
        return topic
    first = next((i for i, part in enumerate(parts) if part.tag.startswith((*_NOUN_TAGS, "MM"))), None)
    if first is None:
        return topic
    end = parts[first].end
    for part in parts[first:]:
        if part.tag.startswith((*_NOUN_TAGS, "XSN", "NNB")):
            end = part.end
        elif part.tag not in ("JKG", "MM", "SO", "SW"):
            break
    return topic[parts[first].start : end]


def _with_antecedent(target: Target, clauses: list[str], now: datetime) -> Target:
    """The object may be in an earlier clause ("어제 대화 있잖아, 그거 지워줘") or come after the verb."""
    for clause in reversed(clauses):
        other = read_target(clause.strip(" .,!?"), now)
        if other.marks & {"said", "talk", "last", "self"}:
            return replace(other, marks=other.marks | (target.marks - {"pointer"}))
    return target
