"""Korean commands to erase."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gieok.memory.privacy.requests.korean_targets import read_target
from gieok.memory.privacy.requests.request import Command, Target, Verb
from gieok.memory.privacy.requests.words import KOREAN

# With no ending, "삭제" and "잊어" are commands only at the end of a sentence that asks nothing.
_ASKED = r"(?: ?<ending>(?![가-힣])|(?= ?(?:[.!~,\nㅋㅎㅠㅜ]|$))|(?= 제발| 그냥| 당장| 전부| 싹))"
_DONT = (
    r"(?:<keep><dont>|(?:기억|저장|기록)[은도]? ?안 ?(?:(?=했으면|해 ?줬으면|해도|해 ?주)|하게|되게|되도록)|안 ?남"
    r"(?:게|았으면 ?[좋해합][가-힣]*)|남지 ?않(?:게|도록)|(?:저장|기록)되지 ?않(?:게|도록))(?: ?해)?(?: ?<ending>)?"
    r"(?![가-힣])"
)
# The verb, whether the form alone shows that it is meant in earnest, and the form.
_FORMS: tuple[tuple[Verb, bool, str], ...] = (
    ("forget", True, rf"<forget>(?= ?(?:[줘주줄줬]|달라)){_ASKED}"),
    ("forget", False, rf"<forget>{_ASKED}"),
    ("delete", False, rf"(?:<delete>|<undo>){_ASKED}"),
    ("drop", False, rf"<drop>{_ASKED}"),
    ("forget", True, rf"<unsay>{_ASKED}"),
    ("forget", True, rf"(?=기억){_DONT}"),
    ("delete", True, _DONT),
)
_CLAUSE_END = (
    r"[.!?\n]+(?!\d)|,|[ㅠㅜㅋㅎ]+|(?<=[는은인한]데) |(?<=니까) |(?<=잖아) |(?<=거든) |(?<=지만) |(?<=[어아라]서) "
    r"|(?<=으니) |(?<=[었았했졌났없][어다]) |(?<=에 따라) "
)
# "저장하지 말고 지워줘" says one thing twice.
_EARLIER_VERB = r"(?:<unsay>|<undo>|<delete>|지우|잊|없애)고 |<keep>지 ?말고 "


def commands(text: str, now: datetime) -> Iterator[Command]:
    for verb, earnest, form in _FORMS:
        for match in KOREAN.pattern(form).finditer(text):
            before, repeats = KOREAN.pattern(_EARLIER_VERB).subn("", text[: match.start()])
            *earlier, clause = re.split(_CLAUSE_END, before)
            after = text[match.end() :]
            target = _in_message(read_target(clause, now), [*reversed(earlier), *re.split(_CLAUSE_END, after)], now)
            if target.is_vague and "관련" in clause:
                # Related to what was spoken of, which is not the same as everything.
                target = _related(target, earlier, now)
            if re.search(r"(?<!\S)[못안] ?$", clause) or _is_no_request(match[0], target):
                continue
            asides = KOREAN.pattern("<moving_on>|<regret>|<fresh_start>").findall(clause)
            yield Command(verb, target, " ".join([*earlier, *asides, after]), earnest or repeats > 0)


def _is_no_request(verb: str, target: Target) -> bool:
    """A question about what can be done ("대화 삭제할 수 있어?"), or a password to be reset."""
    if re.search("가능|수 ?[있없]", verb) and target.is_vague and not target.marks & {"mine", "pointer", "said"}:
        return True
    return bool(re.match("초기화|리셋|포맷", verb) and target.topic and not (target.linked or "talk" in target.marks))


def _in_message(target: Target, clauses: list[str], now: datetime) -> Target:
    """The object may be in an earlier clause ("어제 대화 있잖아, 그거 지워줘") or come after the verb."""
    if target.is_vague:
        for clause in filter(str.strip, clauses):
            other = read_target(clause, now)
            if other.names_memories or (other.topic and "talk" in other.marks) or _is_named_for(target, other):
                return target.standing_for(other)
    return target


def _is_named_for(target: Target, other: Target) -> bool:
    """The topic may be named first and the request come later: "A사에 대한 건 필요 없으니 지워줘"."""
    return other.linked and target.marks <= {"all", "pointer", "talk", "record", "memory", "source"}


def _related(target: Target, earlier: list[str], now: datetime) -> Target:
    topics = [other for clause in earlier if (other := read_target(clause, now)).topic]
    if topics:
        return replace(target, topic=topics[0].topic, linked=True, refers_back=topics[0].refers_back)
    return replace(target, topic="그것", linked=True, refers_back=True)
