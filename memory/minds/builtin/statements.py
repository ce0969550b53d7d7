"""From a message's classified clauses to the statements that it makes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gieok.memory.language.cues import is_question
from gieok.memory.language.korean import has_hangul
from gieok.memory.minds.builtin.classifier import BARE, Reading
from gieok.memory.minds.builtin.clauses import Span
from gieok.memory.minds.builtin.lexicon import WORDS, traits
from gieok.memory.minds.builtin.subjects import mentioned

FACTS = ("fact", "retraction")
OUTCOMES = ("success", "failure")
INSTRUCTIONS = ("rule", "feedback")

_SURE = 0.55
_VERY_SURE = 0.8


@dataclass(frozen=True)
class Statement:
    span: Span
    act: str
    attribute: str | None
    sentence: int
    pinned: bool = False


def act_of(clause: str, reading: Reading) -> str:
    """What a clause does. In doubt, it does the less lasting thing, or nothing."""
    as_fact, as_rule = _bar_for_fact(clause, reading), _bar_for_rule(clause)
    if reading.chance(*FACTS) >= as_fact and reading.attribute("fact") != "situation":
        return reading.likeliest(*FACTS)
    if reading.chance(*OUTCOMES) >= _SURE:
        return reading.likeliest(*OUTCOMES)
    if reading.chance("rule") >= as_rule:
        return "rule"
    # "I like short answers" is worth keeping, whichever of the two it is.
    if reading.chance("rule", *FACTS) >= _VERY_SURE and reading.chance("rule") >= 0.25:
        return reading.likeliest("rule", *FACTS)
    if reading.chance(*INSTRUCTIONS) >= _SURE:
        return "feedback"
    if reading.chance("passing", "fact") >= _SURE and reading.chance("passing") >= 0.2:
        return "passing"
    return "supposing" if reading.chance("supposing") >= _SURE else "nothing"


def _bar_for_fact(clause: str, reading: Reading) -> float:
    """Higher where it is unclear what the fact is about, or whose it is."""
    is_anchored = has_hangul(clause) or WORDS.found("first_person", clause)
    doubts = (reading.attribute("fact") is None, not is_anchored, WORDS.found("hearsay", clause))
    return _VERY_SURE if any(doubts) else _SURE


def _bar_for_rule(clause: str) -> float:
    return _SURE if WORDS.found("habitual", clause) or WORDS.found("onward", clause) else _SURE + 0.15


def whole(text: str, clauses: Sequence[Span]) -> Span:
    """The sentence without the questions at its end, since an experience or a rule may need all the rest."""
    stated = list(clauses)
    while len(stated) > 1 and is_question(text[slice(*stated[-1])]):
        stated.pop()
    return stated[0][0], stated[-1][1]


def statements(text: str, sentences: Sequence[Sequence[Span]], readings: Mapping[str, Reading]) -> list[Statement]:
    """One for each clause, or run of clauses, those that say nothing included."""
    found: list[Statement] = []
    for number, clauses in enumerate(sentences):
        if WORDS.found("scene", text[clauses[0][0] : clauses[-1][1]]):
            break
        for statement in _of_sentence(text, number, clauses, readings):
            _add(found, statement, text)
    return found


def _of_sentence(text: str, number: int, clauses: Sequence[Span], readings: Mapping[str, Reading]) -> list[Statement]:
    def classified(span: Span) -> Statement:
        clause = text[slice(*span)]
        act = act_of(clause, readings[clause])
        is_asked = act not in (*INSTRUCTIONS, "supposing") and is_question(clause)
        return Statement(span, "nothing" if is_asked else act, readings[clause].attribute(act), number)

    parts = list(_real(text, [classified(span) for span in clauses]))
    together = classified(whole(text, clauses))
    if together.act == "supposing" and len(parts) == len(clauses):
        return []
    if len(parts) == len(clauses) > 1 and together.act in (*OUTCOMES, "rule"):
        return _joined(parts, together, text, readings)
    if len(parts) == len(clauses) and _is_one_fact(parts, together, text):
        return [together]
    return list(_scoped(text, parts))


def _is_one_fact(parts: list[Statement], together: Statement, text: str) -> bool:
    """ "Switched banks, I'm with Monzo now" is two clauses, of which neither says it all."""
    inside = [part for part in parts if part.span[1] <= together.span[1]]
    return (
        together.act in FACTS
        and traits(together.attribute).values != "many"
        and all(part.act in FACTS and part.attribute in (None, together.attribute) for part in inside)
        and WORDS.found("changed", text[slice(*together.span)])
        and mentioned(text[slice(*together.span)]) is None
    )


def _real(text: str, parts: list[Statement]) -> list[Statement]:
    """Leave out a supposition and all that follows it. Korean marks one at its end, after clauses joined by -고."""
    first = next((index for index, part in enumerate(parts) if part.act == "supposing"), len(parts))
    while 0 < first < len(parts) and text[slice(*parts[first - 1].span)].endswith("고"):
        first -= 1
    return parts[:first]


def _joined(parts: list[Statement], together: Statement, text: str, readings: Mapping[str, Reading]) -> list[Statement]:
    """Keep an experience or a rule in one piece, less the facts and requests at its edges."""

    def stands_apart(part: Statement, *, leading: bool) -> bool:
        reading = readings[text[slice(*part.span)]]
        if together.act == "rule":
            return reading.chance(*FACTS, "passing") >= 0.6 or reading.chance("nothing") >= 0.8
        return reading.chance("fact") >= 0.85 if leading else reading.chance("nothing", "fact", *INSTRUCTIONS) >= 0.8

    inside = [part for part in parts if part.span[1] <= together.span[1]]
    while inside and stands_apart(inside[0], leading=True):
        inside.pop(0)
    while inside and stands_apart(inside[-1], leading=False):
        inside.pop()
    if not inside or (together.act == "rule" and sum(part.act == "rule" for part in inside) > 1):
        return parts
    # An attempt that failed and then worked ended well.
    act = inside[-1].act if together.act in OUTCOMES and inside[-1].act in OUTCOMES else together.act
    joined = replace(together, span=(inside[0].span[0], inside[-1].span[1]), act=act)
    return sorted([joined, *(part for part in parts if part not in inside)], key=lambda part: part.span)


def _scoped(text: str, parts: list[Statement]) -> Iterator[Statement]:
    """ "For this trip" also covers what is merely listed after it."""
    is_temporary = False
    for part in parts:
        clause = text[slice(*part.span)]
        listed = text[: part.span[0]].rstrip(" ,").endswith(("and", "고"))
        if is_temporary and listed and part.act == "fact" and not _speaks_generally(clause, part):
            part = replace(part, act="passing")
        is_temporary = part.act == "passing" and (is_temporary or WORDS.found("temporary", clause))
        yield part


def _speaks_generally(clause: str, part: Statement) -> bool:
    return WORDS.found("habitual", clause) or part.attribute in ("allergy", "diet", "health", "home", "job", "name")


def _add(found: list[Statement], new: Statement, text: str) -> None:
    """Append a statement, or let it qualify the one before it."""
    last = found[-1] if found and new.sentence - found[-1].sentence <= 1 else None
    # Pasted matter between the two would end up inside the span.
    if last and len(text[last.span[1] : new.span[0]].split()) > 3:
        last = None
    if last and (merged := _merged(last, new, text)):
        found[-1] = merged
    else:
        found.append(replace(new, act="nothing") if new.attribute == BARE else new)


def _merged(last: Statement, new: Statement, text: str) -> Statement | None:
    both = replace(last, span=(last.span[0], new.span[1]), sentence=new.sentence)
    same_sentence = last.sentence == new.sentence
    if new.act in OUTCOMES and not is_question(text[slice(*last.span)]):
        was_tried = last.act in ("nothing", "passing") and WORDS.found("tried", text[slice(*last.span)])
        if new.attribute == BARE or was_tried or (same_sentence and last.act in ("nothing", "passing")):
            return replace(both, act=new.act, attribute=None)
    if same_sentence and last.act == "rule" and new.act == "feedback":
        return both
    if last.attribute in ("pet", "family") and new.attribute in ("name", "age") and last.act == new.act == "fact":
        return None if WORDS.found("first_person", text[slice(*new.span)]) else both
    if new.attribute != BARE:
        return None
    if new.act == "retraction":
        return replace(both, act="nothing")
    if new.act == "rule" and last.act in INSTRUCTIONS:
        return replace(both, act="rule")
    if new.act == "passing" and last.act in ("fact", "rule"):
        return replace(both, act="passing" if last.act == "fact" else "feedback")
    return None
