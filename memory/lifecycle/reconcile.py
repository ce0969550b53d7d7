"""Fitting proposals in with what is already kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gieok.memory.engine import Owner
from gieok.memory.language.terms import terms
from gieok.memory.lifecycle.decisions import Action, Decision, decide
from gieok.memory.minds.protocol import Comparison, Neighbour, Proposal, Relation, Verdict
from gieok.memory.records import LEARNED_KINDS, Kept, Source, new_id
from gieok.memory.search.indexing import Prepared, index_memories, prepare
from gieok.memory.store import memories, passages
from gieok.memory.store.transaction import Transaction

_NEIGHBOURS = 20
_ATTEMPTS = 3

Judge = Callable[[Sequence[Comparison]], list[Verdict]]


@dataclass(frozen=True)
class Statement:
    """A proposal, with the words that it rests on."""

    proposal: Proposal
    source: Source
    explicit: bool = False  # the user wrote the memory itself, which no mind may reword or drop


@dataclass(frozen=True)
class Change:
    action: Action
    memory: Kept
    replaced: tuple[Kept, ...] = ()


def reconcile(
    owner: Owner, statements: Sequence[Statement], judge: Judge, begin: Callable[[Transaction], bool] = lambda _: True
) -> list[Change]:
    """`begin` runs first in the transaction that writes, and calls it off by returning False."""
    now = owner.now()
    prepared = prepare(owner, [statement.proposal.text for statement in statements])

    def compare(tx: Transaction) -> list[Comparison]:
        return [_compare(tx, statement, ready) for statement, ready in zip(statements, prepared, strict=True)]

    attempts = _ATTEMPTS
    while True:
        with owner.read() as tx:
            judged = compare(tx)
        verdicts = judge([_for_the_judge(comparison) for comparison in judged])
        attempts -= 1
        with owner.write() as tx:
            # No lock is held while the mind judges, so another thread may have stored the same thing meanwhile.
            current = compare(tx)
            if attempts and not _ids(current) <= _ids(judged):
                continue
            if not begin(tx):
                return []
            changes: list[Change] = []
            for index, (statement, ready) in enumerate(zip(statements, prepared, strict=True)):
                relations = {verdict.memory: verdict.relation for verdict in verdicts if verdict.comparison == index}
                gone = {old.id for change in changes for old in change.replaced}
                bearing = [pair for pair in _relations(statement, current[index], relations) if pair[0].id not in gone]
                decision = decide(statement.proposal, statement.source.said_at, bearing)
                changes += _apply(tx, statement, ready, decision, now)
            return changes


def _compare(tx: Transaction, statement: Statement, ready: Prepared) -> Comparison:
    proposal = statement.proposal
    similarity = dict(passages.nearest_memories(tx, ready.vector, _NEIGHBOURS)) if ready.vector is not None else {}
    found = memories.with_ids(tx, similarity)
    if proposal.attribute:
        found += memories.with_attribute(tx, proposal.attribute, LEARNED_KINDS, _NEIGHBOURS)
    visible = [old for old in dict.fromkeys(found) if not old.passing or old.session == statement.source.session]
    neighbours = [Neighbour(old, similarity.get(old.id, 0.0)) for old in visible]
    return Comparison(proposal, tuple(sorted(neighbours, key=lambda near: -near.similarity)))


def _for_the_judge(comparison: Comparison) -> Comparison:
    """Leave out what no verdict could change: a repetition word for word, and lasting memories beside a passing one."""
    proposal = comparison.proposal
    open_to_it = [near for near in comparison.neighbours if near.kept.passing or not proposal.passing]
    return Comparison(proposal, tuple(near for near in open_to_it if not _is_verbatim(proposal, near.kept)))


def _relations(
    statement: Statement, comparison: Comparison, relations: dict[str, Relation]
) -> list[tuple[Kept, Relation]]:
    pairs: list[tuple[Kept, Relation]] = []
    for old in (near.kept for near in comparison.neighbours):
        relation = relations.get(old.id)
        if _is_verbatim(statement.proposal, old):
            pairs.insert(0, (old, "same"))
        elif relation and not (statement.explicit and relation == "same" and not _says_more(statement.proposal, old)):
            pairs.append((old, relation))
    return pairs


def _apply(tx: Transaction, statement: Statement, ready: Prepared, decision: Decision, now: datetime) -> list[Change]:
    source = statement.source
    kept = None
    if decision.confirms:
        # An earlier proposal of the same message may have changed it.
        old = memories.get(tx, decision.confirms.id) or decision.confirms
        kept = _confirmed(old, statement, now)
        memories.save(tx, kept)
        if kept.text != old.text:
            index_memories(tx, [kept], [ready])
    elif decision.adds:
        kept = _new(statement, decision, now)
        memories.save(tx, kept)
        index_memories(tx, [kept], [ready])
        memories.add_conflicts(tx, kept.id, [old.id for old in decision.conflicts])
    memories.supersede(
        tx, [old.id for old in decision.replaces], source.said_at, by=kept.id if kept else None, episode=source.episode
    )
    if kept is None:
        return [Change("retracted", old, (old,)) for old in decision.replaces]
    memories.add_source(tx, replace(source, memory=kept.id))
    return [Change(decision.action, kept, decision.replaces)]


def _new(statement: Statement, decision: Decision, now: datetime) -> Kept:
    proposal, source = statement.proposal, statement.source
    pinned = proposal.pinned or any(old.pinned for old in decision.replaces)
    at_once = statement.explicit or (proposal.origin == "stated" and (pinned or proposal.kind == "rule"))
    kept = Kept(
        id=new_id(),
        kind=proposal.kind,
        text=proposal.text,
        said_at=source.said_at,
        confirmed_at=source.said_at,
        stored_at=now,
        status="active" if at_once else "candidate",
        origin=proposal.origin,
        subject=proposal.subject,
        attribute=proposal.attribute,
        topics=proposal.topics,
        importance=proposal.importance,
        outcome=proposal.outcome,
        scope=proposal.scope,
        session=source.session,
        passing=proposal.passing,
        changeable=proposal.changeable,
        pinned=pinned,
    )
    if newer := decision.outdated_by:
        return replace(
            kept, status="superseded", superseded_at=max(newer.said_at, kept.said_at), superseded_by=newer.id
        )
    return kept


def _confirmed(old: Kept, statement: Statement, now: datetime) -> Kept:
    proposal, source = statement.proposal, statement.source
    if proposal.origin == "inferred":
        return old
    pinned = old.pinned or proposal.pinned
    return replace(
        old,
        text=proposal.text if proposal.kind == old.kind and _says_more(proposal, old) else old.text,
        confirmed_at=max(old.confirmed_at, source.said_at),
        stored_at=now,
        status="active" if pinned or old.kind == "rule" or source.session != old.session else old.status,
        origin="stated",
        importance=max(old.importance, proposal.importance),
        pinned=pinned,
    )


def _is_verbatim(proposal: Proposal, old: Kept) -> bool:
    new, known = (text.casefold().rstrip(".!~ ") for text in (proposal.text, old.text))
    return new == known and proposal.scope == old.scope


def _says_more(proposal: Proposal, old: Kept) -> bool:
    return set(terms(proposal.text)) > set(terms(old.text))


def _ids(comparisons: Sequence[Comparison]) -> set[str]:
    return {near.kept.id for comparison in comparisons for near in comparison.neighbours}
