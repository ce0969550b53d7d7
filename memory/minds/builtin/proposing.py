"""What the user asserts in one message."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gieok.memory.language.encoder import Embedder
from gieok.memory.language.korean import has_hangul
from gieok.memory.minds.builtin.acts import INSTRUCTIONS, OUTCOMES, act_of, outcome_of
from gieok.memory.minds.builtin.claims import claim_of
from gieok.memory.minds.builtin.classifier import Reading, read
from gieok.memory.minds.builtin.clauses import Span, clauses, finished
from gieok.memory.minds.builtin.judging import relation
from gieok.memory.minds.builtin.lexicon import HINTS, WORDS, attributes, traits
from gieok.memory.minds.builtin.passages import LONGEST_SENTENCE, own_sentences, split_off_pinned
from gieok.memory.minds.builtin.qualifying import Statement
from gieok.memory.minds.builtin.statements import statements, whole
from gieok.memory.minds.builtin.subjects import USER, Subject, mentioned, scope_of, subject_of, with_subject
from gieok.memory.proposals import Proposal, Relation
from gieok.memory.records import Kind

_MOST_CLAUSES = 8
_KINDS: dict[str, Kind] = {"success": "experience", "failure": "experience", "rule": "rule", "feedback": "rule"}


def propose(encoder: Embedder, text: str) -> list[Proposal]:
    pinned, ordinary = split_off_pinned(text, own_sentences(text))
    split = [found for span in ordinary if 0 < len(found := clauses(text, span)) <= _MOST_CLAUSES]
    spans = [*pinned, *(span for found in split for span in (*found, whole(text, found)))]
    readings = read(encoder, [text[slice(*span)] for span in spans])
    said = statements(text, split, readings)
    said += [_pinned(text, span, readings[text[slice(*span)]]) for span in pinned]
    return _without_repeats(text, list(_proposals(text, sorted(said, key=lambda statement: statement.span))))


def describe(encoder: Embedder, text: str, kind: Kind) -> Proposal:
    opening = text[:LONGEST_SENTENCE]
    reading = read(encoder, [opening])[opening]
    act = {"rule": "rule", "experience": outcome_of(opening, reading)}.get(kind, "fact")
    statement = Statement((0, len(text)), act, reading.attribute(act), 0)
    proposal = _proposal(statement, opening, subject_of(opening, statement.attribute) or USER)
    has_outcome = reading.chance(*OUTCOMES) >= 0.3
    return replace(proposal, kind=kind, text=text, outcome=proposal.outcome if has_outcome else None)


def _pinned(text: str, span: Span, reading: Reading) -> Statement:
    act = act_of(text[slice(*span)], reading)
    kept_as = "rule" if act in INSTRUCTIONS else act if act in OUTCOMES else "fact"
    return Statement(span, kept_as, reading.attribute(kept_as), -1, pinned=True)


def _proposals(text: str, said: Sequence[Statement]) -> Iterator[Proposal]:
    current, referent = USER, None
    for statement in said:
        clause = text[slice(*statement.span)]
        subject = subject_of(clause, statement.attribute)
        has_pronoun = WORDS.found("pronoun", clause)
        if has_pronoun:
            subject = referent
            clause = with_subject(clause, referent) if referent else clause
        elif subject is None:
            subject = current if statement.act in ("fact", "retraction") else USER
            clause = with_subject(clause, subject) if subject != USER else _with_speaker(text, statement.span)
        if statement.act != "nothing" and (subject or statement.pinned):
            yield _proposal(statement, clause, subject or USER)
        current = subject if subject and _carries_on(text, statement) else USER
        referent = subject if subject and subject != USER else mentioned(clause) or referent


def _carries_on(text: str, statement: Statement) -> bool:
    """Whether a following clause with no subject shares this one's."""
    start, end = statement.span
    if has_hangul(text[start:end]):
        return statement.act != "nothing" and not text[start:end].endswith(("서", "니까"))
    return text[end : end + 6].lstrip(", ").startswith(("and", "but"))


def _proposal(statement: Statement, clause: str, subject: Subject) -> Proposal:
    kind = _KINDS.get(statement.act, "fact")
    attribute = statement.attribute if statement.attribute in attributes() and kind != "experience" else None
    if attribute == "name" and subject == USER and WORDS.found("others_name", clause):
        attribute = None  # "my boat is called Puffin" must not rename the user
    known = traits(attribute)
    passing = statement.act in ("passing", "feedback")
    is_own = subject == USER or kind != "fact"
    return Proposal(
        kind=kind,
        text=finished(clause),
        start=statement.span[0],
        end=statement.span[1],
        subject="user" if is_own else subject.name,
        attribute=attribute,
        topics=known.topics,
        importance=min(known.importance, 0.4 if passing else 1.0 if is_own else 0.7),
        outcome="success" if statement.act == "success" else "failure" if statement.act == "failure" else None,
        scope=scope_of(clause) if kind == "rule" else None,
        passing=passing,
        changeable=known.changeable and kind == "fact",
        pinned=statement.pinned,
        retraction=statement.act == "retraction" and not _tells_more(clause, attribute),
    )


def _tells_more(retraction: str, attribute: str | None) -> bool:
    """Whether a retraction also says what holds now: a successor, a dislike, or going without."""
    return traits(attribute).abstaining or HINTS.found("dislike", retraction) or WORDS.found("rejected", retraction)


def _with_speaker(text: str, span: Span) -> str:
    """Give "…and live in Leeds" its subject back."""
    clause = text[slice(*span)]
    verb = WORDS.pattern("own_verb").match(clause)
    follows_and = text[max(0, span[0] - 5) : span[0]].endswith(" and ")
    return f"I {clause}" if verb and follows_and and not verb[0].endswith(("s", "based", "allergic")) else clause


def _without_repeats(text: str, proposals: list[Proposal]) -> list[Proposal]:
    """Drop what a later clause of the message repeats or corrects."""
    kept: list[Proposal] = []
    for new in proposals:
        rivals = [old for old in kept if old.passing == new.passing and not old.retraction]
        relations = [(old, _bearing(text, new, old)) for old in rivals]
        if repeated := next((old for old, found in relations if found == "same"), None):
            kept[kept.index(repeated)] = replace(repeated, pinned=repeated.pinned or new.pinned)
            continue
        corrected = [old for old, found in relations if found in ("update", "retract")]
        kept = [*(old for old in kept if old not in corrected), new]
    return kept


def _bearing(text: str, new: Proposal, old: Proposal) -> Relation | None:
    claim = claim_of(new)
    corrects = WORDS.found("correcting", text[old.end : new.start])
    return relation(replace(claim, changed=claim.changed or corrects), claim_of(old), together=True)
