"""Facts, experiences, rules and digests, with their sources and conflicts."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from gieok.memory.records import Kept, Kind, Source
from gieok.memory.store.transaction import Transaction
from gieok.memory.store.visibility import CURRENT, LASTING, MEMORY_SEEN

_STORED = [field.name for field in fields(Kept) if field.name != "scope"]
_SOURCE = ", ".join(f'"{field.name}"' for field in fields(Source))
_IS_RULE = "id = ANY(ARRAY(SELECT id FROM rules WHERE user_id = %(user)s))"

SELECT = (
    f"SELECT {', '.join(_STORED)}, scope FROM memories LEFT JOIN rules USING (user_id, id) WHERE user_id = %(user)s"
)


def save(tx: Transaction, kept: Kept) -> None:
    tx.run(
        f"""
        INSERT INTO memories (user_id, {", ".join(_STORED)})
        VALUES (%(user)s, {", ".join(f"%({name})s" for name in _STORED)})
        ON CONFLICT (user_id, id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _STORED[1:])}
        """,
        **{**vars(kept), "topics": list(kept.topics)},
    )
    if kept.kind == "rule":
        query = """
            INSERT INTO rules VALUES (%(user)s, %(id)s, %(scope)s)
            ON CONFLICT (user_id, id) DO UPDATE SET scope = excluded.scope
        """
        tx.run(query, id=kept.id, scope=kept.scope)


def delete(tx: Transaction, ids: Collection[str]) -> None:
    if ids:
        tx.run("DELETE FROM memories WHERE user_id = %(user)s AND id = ANY(%(ids)s)", ids=list(ids))
        tx.run("DELETE FROM recalls WHERE user_id = %(user)s AND item = ANY(%(ids)s)", ids=list(ids))


def select(tx: Transaction, condition: str, **parameters: Any) -> list[Kept]:
    """For this package's own SQL only: `condition` is not escaped."""
    rows = tx.rows(f"{SELECT} AND {condition}", **parameters)
    return [Kept(**{**row, "topics": tuple(row["topics"])}) for row in rows]


def get(tx: Transaction, memory: str) -> Kept | None:
    return next(iter(with_ids(tx, [memory])), None)


def with_ids(tx: Transaction, ids: Collection[str]) -> list[Kept]:
    return select(tx, "id = ANY(%(ids)s) ORDER BY said_at, id", ids=list(ids)) if ids else []


def listing(
    tx: Transaction,
    kinds: Collection[Kind],
    *,
    topic: str | None = None,
    session: str | None = None,
    history: bool = False,
    limit: int | None = None,
    offset: int = 0,
) -> list[Kept]:
    condition = f"""
        kind = ANY(%(kinds)s) AND (%(history)s OR {CURRENT}) AND (NOT passing OR session = %(session)s)
        AND (%(topic)s::text IS NULL OR lower(%(topic)s) IN (SELECT lower(topic) FROM unnest(topics) AS topic))
        ORDER BY said_at DESC, id DESC LIMIT %(limit)s OFFSET %(offset)s
    """
    parameters = {"topic": topic, "session": session, "history": history, "limit": limit, "offset": offset}
    return select(tx, condition, kinds=list(kinds), **parameters)


def seen(tx: Transaction, ids: Collection[str]) -> dict[str, Kept]:
    """Those of them that the asker may see."""
    found = select(tx, f"id = ANY(%(ids)s) AND {MEMORY_SEEN}", ids=list(ids)) if ids else []
    return {kept.id: kept for kept in found}


def rules(tx: Transaction) -> list[Kept]:
    """The lasting rules, those that await approval included."""
    return select(tx, f"{_IS_RULE} AND {LASTING} ORDER BY confirmed_at, id")


def rules_in_force(tx: Transaction) -> list[Kept]:
    return select(tx, f"{_IS_RULE} AND {LASTING} AND {MEMORY_SEEN} ORDER BY confirmed_at, id")


def core_facts(tx: Transaction, importance: float, limit: int) -> list[Kept]:
    condition = f"""
        kind = 'fact' AND {LASTING} AND importance >= %(importance)s AND {MEMORY_SEEN}
        ORDER BY importance DESC, confirmed_at DESC LIMIT %(limit)s
    """
    return select(tx, condition, importance=importance, limit=limit)


def unsettled(tx: Transaction, session: str) -> list[Kept]:
    """A session's candidates and passing memories."""
    return select(
        tx, "session = %(session)s AND (status = 'candidate' OR passing) ORDER BY said_at, id", session=session
    )


def latest_passing(tx: Transaction, limit: int) -> list[Kept]:
    """Those of the asker's session, oldest first."""
    condition = f"""
        session = %(asked_in)s AND passing AND {CURRENT} AND {MEMORY_SEEN}
        ORDER BY said_at DESC, id DESC LIMIT %(limit)s
    """
    return select(tx, condition, limit=limit)[::-1]


def with_attribute(tx: Transaction, attribute: str, kinds: Collection[Kind], limit: int) -> list[Kept]:
    condition = f"""
        attribute = %(attribute)s AND kind = ANY(%(kinds)s) AND {CURRENT} ORDER BY confirmed_at DESC LIMIT %(limit)s
    """
    return select(tx, condition, attribute=attribute, kinds=list(kinds), limit=limit)


def with_any_attribute(tx: Transaction, attributes: Collection[str], limit: int) -> list[Kept]:
    condition = f"""
        attribute = ANY(%(attributes)s) AND {CURRENT} AND {MEMORY_SEEN} ORDER BY confirmed_at DESC, id LIMIT %(limit)s
    """
    return select(tx, condition, attributes=list(attributes), limit=limit)


def twins(tx: Transaction, kept: Sequence[Kept]) -> list[Kept]:
    """The current lasting memories worded just like any of these, oldest first."""
    condition = f"lower(text) = ANY(%(texts)s) AND {LASTING} ORDER BY said_at, id"
    return select(tx, condition, texts=[memory.text.lower() for memory in kept]) if kept else []


def replaced_by(tx: Transaction, memory: str) -> list[Kept]:
    return select(tx, "superseded_by = %(memory)s ORDER BY said_at DESC, id", memory=memory)


def supersede(
    tx: Transaction, ids: Collection[str], at: datetime, *, by: str | None, episode: str | None = None
) -> None:
    if not ids:
        return
    query = f"""
        UPDATE memories SET status = 'superseded', superseded_at = %(at)s, superseded_by = %(by)s,
            superseded_in = %(episode)s
        WHERE user_id = %(user)s AND id = ANY(%(ids)s) AND {CURRENT}
    """
    tx.run(query, ids=list(ids), at=at, by=by, episode=episode)
    query = "DELETE FROM conflicts WHERE user_id = %(user)s AND (newer = ANY(%(ids)s) OR older = ANY(%(ids)s))"
    tx.run(query, ids=list(ids))


def withdraw(tx: Transaction, kept: Kept) -> None:
    """Delete a memory as if never said: what it replaced takes its place in the line of succession."""
    query = """
        UPDATE memories AS earlier SET (status, superseded_at, superseded_by, superseded_in) = (
            SELECT CASE WHEN status = 'superseded' THEN status ELSE 'active' END,
                superseded_at, superseded_by, superseded_in
            FROM memories WHERE user_id = %(user)s AND id = %(id)s
        )
        WHERE user_id = %(user)s AND superseded_by = %(id)s
    """
    tx.run(query, id=kept.id)
    delete(tx, [kept.id])


def reinstate(tx: Transaction, episodes: Collection[str]) -> None:
    """Undo what these episodes superseded, unless its successor has been said elsewhere since."""
    query = """
        UPDATE memories SET status = 'active', superseded_at = NULL, superseded_by = NULL, superseded_in = NULL
        WHERE user_id = %(user)s AND superseded_in = ANY(%(episodes)s) AND NOT EXISTS (
            SELECT FROM sources WHERE user_id = %(user)s AND memory = superseded_by AND sources.said_at >= superseded_at
        )
    """
    tx.run(query, episodes=list(episodes))


def merge(tx: Transaction, duplicate: str, *, into: str) -> None:
    query = "UPDATE sources SET memory = %(into)s WHERE user_id = %(user)s AND memory = %(duplicate)s"
    tx.run(query, duplicate=duplicate, into=into)
    query = "UPDATE memories SET superseded_by = %(into)s WHERE user_id = %(user)s AND superseded_by = %(duplicate)s"
    tx.run(query, duplicate=duplicate, into=into)
    delete(tx, [duplicate])


def add_source(tx: Transaction, source: Source) -> bool:
    """Returns False when the memory has that source already."""
    query = f"""
        INSERT INTO sources (user_id, {_SOURCE})
        SELECT %(user)s, {", ".join(f"%({field.name})s" for field in fields(Source))}
        WHERE NOT EXISTS (
            SELECT FROM sources WHERE user_id = %(user)s AND memory = %(memory)s AND quote = %(quote)s AND (
                episode = %(episode)s
                OR episode IS NULL AND said_at = %(said_at)s AND session IS NOT DISTINCT FROM %(session)s
            )
        )
    """
    return tx.run(query, **vars(source)) > 0


def sources(tx: Transaction, ids: Collection[str]) -> list[Source]:
    query = f"SELECT {_SOURCE} FROM sources WHERE user_id = %(user)s AND memory = ANY(%(ids)s) ORDER BY said_at, number"
    return tx.records(Source, query, ids=list(ids))


def has_source_in(tx: Transaction, episode: str) -> bool:
    query = "SELECT true FROM sources WHERE user_id = %(user)s AND episode = %(episode)s LIMIT 1"
    return bool(tx.value(query, episode=episode))


def drop_sources_in(tx: Transaction, episodes: Collection[str]) -> set[str]:
    """Returns the memories that lost a source."""
    query = "DELETE FROM sources WHERE user_id = %(user)s AND episode = ANY(%(episodes)s) RETURNING memory"
    return set(tx.column(query, episodes=list(episodes)))


def add_conflicts(tx: Transaction, newer: str, older: Collection[str]) -> None:
    if older:
        query = "INSERT INTO conflicts SELECT %(user)s, %(newer)s, unnest(%(older)s::text[]) ON CONFLICT DO NOTHING"
        tx.run(query, newer=newer, older=list(older))


def rivals(tx: Transaction, memory: str) -> list[Kept]:
    """The memories in open conflict with this one."""
    return [other for pair in conflicts(tx, of=[memory]) for other in pair if other.id != memory]


def conflicts(tx: Transaction, of: Collection[str] | None = None) -> list[tuple[Kept, Kept]]:
    """The open conflicts, of all memories or of these, each as (newer, older)."""
    among = "true" if of is None else "(newer = ANY(%(ids)s) OR older = ANY(%(ids)s))"
    query = f"SELECT newer, older FROM conflicts WHERE user_id = %(user)s AND {among} ORDER BY newer, older"
    pairs = tx.rows(query, ids=list(of or ()))
    ids = {memory for pair in pairs for memory in pair.values()}
    kept = {memory.id: memory for memory in with_ids(tx, ids)}
    both = [(kept[pair["newer"]], kept[pair["older"]]) for pair in pairs if kept.keys() >= set(pair.values())]
    # Pinning makes a passing memory last, and its rival must not follow it out of their session.
    return [(newer, older) for newer, older in both if newer.passing == older.passing]


def predecessors(tx: Transaction, memory: str) -> tuple[Kept, ...]:
    found: dict[str, Kept] = {}
    successors = [memory]
    while successors:
        earlier = {old.id: old for old in replaced_by(tx, successors.pop()) if old.id not in found}
        found |= earlier
        successors += earlier
    return tuple(sorted(found.values(), key=lambda old: old.said_at, reverse=True))
