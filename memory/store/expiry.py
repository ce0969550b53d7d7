"""When each message and memory goes: once its lifetime is over, and it has been listed as expiring for 30 days.

One query, `_lives`, gives that date to the sweep that acts on it and to everything that shows it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from gieok.memory.records import Episode, Kind
from gieok.memory.store import episodes, recalls
from gieok.memory.store.transaction import Transaction

Table = Literal["episodes", "memories"]

TABLES: tuple[Table, ...] = ("episodes", "memories")
NOTICE = timedelta(days=30)
# A listing this far from now, on either side, tells of a wrong clock or a long absence, and counts for nothing.
_BELIEVED_FOR = timedelta(days=90)

_KIND = {"episodes": "'episode'", "memories": "kind"}
_LIVES_AS = {"episodes": "'episode'", "memories": "CASE WHEN passing THEN 'episode' ELSE kind END"}
_FROM_AN_IMPORT = {
    "episodes": "imported",
    "memories": """EXISTS (
        SELECT FROM sources JOIN episodes ON (episodes.user_id, episodes.id) = (sources.user_id, sources.episode)
        WHERE sources.user_id = %(user)s AND memory = memories.id AND episodes.imported
    )""",
}
# A message waits until it has been mined.
_IS_DUE = """
    goes_at <= %(now)s
    AND NOT EXISTS (SELECT FROM work WHERE user_id = %(user)s AND task = 'extract' AND item = lives.id)
"""


@dataclass(frozen=True)
class Lifetimes:
    """The lifetimes in force at one moment. A kind that is left out does not expire."""

    now: datetime
    days: Mapping[Kind, int]

    @property
    def notice_ends(self) -> datetime:
        """When what is listed now will go."""
        return self.now.astimezone(UTC) + NOTICE

    @property
    def parameters(self) -> dict[str, Any]:
        now = self.now.astimezone(UTC)
        return {
            "now": now,
            "notice_ends": self.notice_ends,
            "believed_from": now - _BELIEVED_FOR,
            "believed_until": now + _BELIEVED_FOR,
            "kinds": list(self.days),
            "days": list(self.days.values()),
            "shortest": min(self.days.values(), default=None),
        }


@dataclass(frozen=True)
class Expiring:
    """Of one kind, what goes within the notice."""

    kind: Kind
    count: int
    first_at: datetime
    due: int  # those that a sweep would take now
    unlisted: int  # those that a sweep would list now


def dates(tx: Transaction, lifetimes: Lifetimes, ids: Collection[str]) -> dict[str, datetime]:
    """When each goes, if sweeps run from now on. Those that never will are left out."""
    query = " UNION ALL ".join(f"SELECT id, goes_at FROM {_lives(table, 'id = ANY(%(ids)s)')}" for table in TABLES)
    return {row["id"]: row["goes_at"] for row in tx.rows(query, ids=list(ids), **lifetimes.parameters)}


def outlook(tx: Transaction, lifetimes: Lifetimes) -> list[Expiring]:
    query = " UNION ALL ".join(
        f"""
        SELECT kind, count(*), min(goes_at) AS first_at,
            count(*) FILTER (WHERE {_IS_DUE}) AS due,
            count(*) FILTER (WHERE NOT listed) AS unlisted
        FROM {_ending(table)} WHERE goes_at <= %(notice_ends)s GROUP BY kind
        """
        for table in TABLES
    )
    return tx.records(Expiring, query, **lifetimes.parameters)


def unlisted(tx: Transaction, lifetimes: Lifetimes, table: Table) -> list[str]:
    """Those whose lifetime ends within the notice, and that have not been given it."""
    return tx.column(f"SELECT id FROM {_ending(table)} WHERE NOT listed", **lifetimes.parameters)


def give_notice(tx: Transaction, lifetimes: Lifetimes, table: Table, ids: Collection[str]) -> list[Kind]:
    """Returns the kind of each that was still to be listed."""
    query = f"""
        UPDATE {table} SET listed_at = %(now)s WHERE user_id = %(user)s
        AND id = ANY(ARRAY(SELECT id FROM {_lives(table, "id = ANY(%(ids)s)")} WHERE ending AND NOT listed))
        RETURNING {_KIND[table]}
    """
    return tx.column(query, ids=list(ids), **lifetimes.parameters)


def reprieved(tx: Transaction, lifetimes: Lifetimes, table: Table) -> list[str]:
    """Those that are listed but no longer about to expire."""
    query = f"""
        SELECT id FROM {table} WHERE user_id = %(user)s AND listed_at IS NOT NULL
        EXCEPT SELECT id FROM {_lives(table, "listed_at IS NOT NULL")} WHERE ending
    """
    return tx.column(query, **lifetimes.parameters)


def withdraw_notice(tx: Transaction, table: Table, ids: Collection[str]) -> None:
    tx.run(f"UPDATE {table} SET listed_at = NULL WHERE user_id = %(user)s AND id = ANY(%(ids)s)", ids=list(ids))


def due_memories(tx: Transaction, lifetimes: Lifetimes) -> dict[str, Kind]:
    return {row["id"]: row["kind"] for row in tx.rows(f"SELECT id, kind {_due('memories')}", **lifetimes.parameters)}


def sessions_with_due(tx: Transaction, lifetimes: Lifetimes) -> list[str]:
    query = f"SELECT session {_due('episodes')} GROUP BY session ORDER BY min(said_at)"
    return tx.column(query, **lifetimes.parameters)


def due_episodes(tx: Transaction, lifetimes: Lifetimes, session: str, limit: int) -> list[Episode]:
    query = f"""
        SELECT {episodes.COLUMNS} FROM episodes AS one WHERE user_id = %(user)s AND session = %(session)s
        AND EXISTS (SELECT FROM {_lives("episodes", "id = one.id")} WHERE {_IS_DUE}) ORDER BY position LIMIT %(limit)s
    """
    return tx.records(Episode, query, session=session, limit=limit, **lifetimes.parameters)


def restart_if_pinned(tx: Transaction, item: str, now: datetime) -> None:
    """Start a new lifetime for a message, a memory or all of a session's, which is about to be unpinned."""
    for table in TABLES:
        renew = f"UPDATE {table} SET unpinned_at = %(now)s, listed_at = NULL WHERE user_id = %(user)s"
        tx.run(f"{renew} AND id = %(item)s AND pinned", item=item, now=now)
        tx.run(f"{renew} AND session = %(item)s AND {_is_pinned('%(item)s')}", item=item, now=now)


def delete_episodes(tx: Transaction, ids: Collection[str]) -> None:
    tx.run("DELETE FROM episodes WHERE user_id = %(user)s AND id = ANY(%(ids)s)", ids=list(ids))
    recalls.drop(tx, ids)


def _lives(table: Table, among: str) -> str:
    """A row for each of these items that can expire. A use since its listing has taken it off the list."""
    # OFFSET 0 makes the planner look up each item's last use once, and not once for each mention of it.
    return f"""(
        SELECT id, kind, session, said_at, listed, ends_at <= %(notice_ends)s AS ending, greatest(
            ends_at, CASE WHEN listed THEN listed_at + {_days(NOTICE.days)} ELSE %(notice_ends)s END
        ) AS goes_at
        FROM (
            SELECT id, {_KIND[table]} AS kind, session, said_at, listed_at, {_span(table)} AS span, greatest(
                stored_at, unpinned_at,
                (SELECT max(recalled_at) FROM recalls WHERE user_id = %(user)s AND item = {table}.id)
            ) AS began_at
            FROM {table} WHERE user_id = %(user)s AND {among} AND NOT (imported OR pinned)
            AND {_span(table)} IS NOT NULL AND NOT {_is_pinned(f"{table}.session")} AND NOT {_FROM_AN_IMPORT[table]}
            OFFSET 0
        ) AS item, LATERAL (
            SELECT began_at + span AS ends_at,
                (listed_at BETWEEN greatest(began_at, %(believed_from)s) AND %(believed_until)s) IS TRUE AS listed
        ) AS derived
    ) AS lives"""


def _ending(table: Table) -> str:
    """Those whose lifetime ends within the notice. The first condition is one that an index can answer."""
    old = f"""
        stored_at <= %(notice_ends)s - {_days("%(shortest)s::int")} AND stored_at + {_span(table)} <= %(notice_ends)s
    """
    return f"(SELECT * FROM {_lives(table, old)} WHERE ending) AS lives"


def _due(table: Table) -> str:
    noticed = f"listed_at <= %(now)s - {_days(NOTICE.days)}"
    return f"FROM {_lives(table, noticed)} WHERE {_IS_DUE}"


def _span(table: Table) -> str:
    return _days(f"(%(days)s::int[])[array_position(%(kinds)s::text[], {_LIVES_AS[table]})]")


def _days(count: int | str) -> str:
    """In hours, so that no time zone's change of clocks moves a date."""
    return f"{count} * interval '24 hours'"


def _is_pinned(session: str) -> str:
    return f"EXISTS (SELECT FROM sessions WHERE user_id = %(user)s AND id = {session} AND sessions.pinned)"
