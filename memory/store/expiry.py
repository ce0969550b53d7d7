"""Finding what has gone unused since a given time."""

from collections.abc import Collection
from datetime import datetime

from gieok.memory.records import Episode, Kept, Kind
from gieok.memory.store import episodes, memories
from gieok.memory.store.transaction import Transaction


def _unused(table: str) -> str:
    return f"""
        NOT (imported OR pinned) AND stored_at <= %(since)s
        AND NOT EXISTS (SELECT FROM sessions WHERE user_id = %(user)s AND id = {table}.session AND pinned)
        AND NOT EXISTS (SELECT FROM recalls WHERE user_id = %(user)s AND item = {table}.id AND recalled_at > %(since)s)
    """


_UNUSED_EPISODES = f"""
    FROM episodes WHERE user_id = %(user)s AND {_unused("episodes")}
    AND NOT EXISTS (SELECT FROM work WHERE user_id = %(user)s AND task = 'extract' AND item = episodes.id)
"""


def unused_memories(tx: Transaction, kind: Kind, since: datetime) -> list[Kept]:
    return memories.select(tx, f"kind = %(kind)s AND NOT passing AND {_unused('memories')}", kind=kind, since=since)


def unused_passing(tx: Transaction, since: datetime) -> list[Kept]:
    return memories.select(tx, f"passing AND {_unused('memories')}", since=since)


def sessions_with_unused(tx: Transaction, since: datetime) -> dict[str, int]:
    """How many episodes of each session are unused."""
    rows = tx.rows(f"SELECT session, count(*) {_UNUSED_EPISODES} GROUP BY session ORDER BY min(said_at)", since=since)
    return {row["session"]: row["count"] for row in rows}


def unused_episodes(tx: Transaction, session: str, since: datetime, limit: int) -> list[Episode]:
    query = f"SELECT {episodes.COLUMNS} {_UNUSED_EPISODES} AND session = %(session)s ORDER BY position LIMIT %(limit)s"
    return tx.records(Episode, query, session=session, since=since, limit=limit)


def delete_episodes(tx: Transaction, ids: Collection[str]) -> None:
    tx.run("DELETE FROM episodes WHERE user_id = %(user)s AND id = ANY(%(ids)s)", ids=list(ids))
    tx.run("DELETE FROM recalls WHERE user_id = %(user)s AND item = ANY(%(ids)s)", ids=list(ids))
