"""From a message's classified clauses to the statements that it makes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gieok.memory.language.cues import is_question
from gieok.memory.minds.builtin.acts import FACTS, INSTRUCTIONS, OUTCOMES, act_of
from gieok.memory.minds.builtin.classifier import BARE, Reading
from gieok.memory.minds.builtin.clauses import Span
from gieok.memory.minds.builtin.lexicon import WORDS, traits
from gieok.memory.minds.builtin.subjects import mentioned

_UNSAYING = ("retraction", BARE)
_TRIMMED_TAIL = 6  # "lol" and "ㅋㅋ" lie just beyond a sentence's last clause


@dataclass(frozen=True)
class Statement:
    span: Span
    act: str
    attribute: str | None
    sentence: int
    pinned: bool = False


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
    in_jest = WORDS.found("laughter", text[clauses[0][0] : clauses[-1][1] + _TRIMMED_TAIL])

    def classified(span: Span) -> Statement:
        clause = text[slice(*span)]
        act = act_of(clause, readings[clause], in_jest=in_jest)
        is_asked = act not in (*INSTRUCTIONS, "supposing") and is_question(clause)
        is_meant = not is_asked and not WORDS.found("irony", clause)
        return Statement(span, act if is_meant else "nothing", readings[clause].attribute(act), number)

    parts = list(_real(text, [classified(span) for span in clauses]))
    together = classified(whole(text, clauses))
    if together.act == "supposing" and len(parts) == len(clauses):
        return []
    if len(parts) == len(clauses) > 1 and together.act in (*OUTCOMES, "rule"):
        return _joined(parts, together, text, readings)
    if len(parts) == len(clauses) and _is_one_fact(parts, together, text):
        return [together]
    if len(parts) == len(clauses) and _is_one_retraction(parts, together, text):
        return [replace(together, act="retraction")]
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


def _is_one_retraction(parts: list[Statement], together: Statement, text: str) -> bool:
    """In "CrossFit's done, I cancelled my membership", only the whole says what is taken back."""
    inside = [part for part in parts if part.span[1] <= together.span[1]]
    return (
        len(inside) > 1
        and any(part.act == "retraction" and part.attribute != BARE for part in [*inside, together])
        and all(part.act in ("nothing", "retraction") and (part.act, part.attribute) != _UNSAYING for part in inside)
        and not any(WORDS.found("request", text[slice(*part.span)]) for part in inside)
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
        is_request = WORDS.found("request", text[slice(*part.span)])
        return reading.chance("fact") >= 0.85 or (is_request and not leading)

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
    """ "For this trip" also covers what is merely listed after it, and the vaguer clauses of its sentence."""
    passing = [part for part in parts if part.act == "passing"]
    marked = [part for part in passing if WORDS.found("temporary", text[slice(*part.span)])]
    for part in parts:
        clause = text[slice(*part.span)]
        if part.act == "rule" and passing and not _is_for_good(clause):
            yield replace(part, act="feedback")
        elif part.act == "fact" and passing and not _speaks_generally(clause, part):
            is_covered = any(other.span < part.span for other in marked)
            is_listed = is_covered and text[: part.span[0]].rstrip(" ,").endswith(("and", "고"))
            is_unowned = part.attribute is None and not WORDS.found("first_person", clause)
            is_vague = is_unowned or traits(part.attribute).occasional
            yield replace(part, act="passing") if is_listed or is_vague else part
        else:
            yield part


def _is_for_good(rule: str) -> bool:
    return WORDS.found("habitual", rule) or WORDS.found("from_now_on", rule)


def _speaks_generally(clause: str, part: Statement) -> bool:
    is_lasting = WORDS.found("habitual", clause) or WORDS.found("replaced", clause)
    return is_lasting or traits(part.attribute).importance >= 0.7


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
        is_idle = last.act in ("nothing", "passing")
        was_tried = WORDS.found("tried", text[slice(*last.span)])
        is_result = new.attribute == BARE and (was_tried or same_sentence or last.act not in (*FACTS, "rule"))
        if is_result or (is_idle and (was_tried or same_sentence)):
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
