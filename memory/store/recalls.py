"""The record of what was recalled, which counts as use."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from gieok.memory.store.transaction import Transaction


@dataclass(frozen=True)
class Use:
    recalled_at: datetime
    why: str
    times: int


def record(tx: Transaction, whys: Mapping[str, str], session: str, at: datetime, erasures: int) -> bool:
    """Returns False, and writes nothing, if an erasure came in between. It needs no lock on the user."""
    # Losing the last moment of this record in a crash harms nobody, and waiting for the disk would slow every recall.
    query = """
        SELECT set_config('synchronous_commit', 'off', true)
        FROM users WHERE user_id = %(user)s AND erasures = %(erasures)s FOR SHARE
    """
    if not tx.run(query, erasures=erasures):
        return False
    query = """
        INSERT INTO recalls AS old (user_id, item, session, recalled_at, why)
        SELECT %(user)s, item, %(session)s, %(at)s, why
        FROM unnest(%(items)s::text[], %(whys)s::text[]) AS hit (item, why) ORDER BY item
        ON CONFLICT (user_id, item, session) DO UPDATE
        SET recalled_at = excluded.recalled_at, why = excluded.why, times = old.times + 1
    """
    tx.run(query, items=list(whys), whys=list(whys.values()), session=session, at=at)
    return True


def last(tx: Transaction, item: str) -> Use | None:
    query = """
        SELECT recalled_at, why, sum(times) OVER () AS times FROM recalls
        WHERE user_id = %(user)s AND item = %(item)s ORDER BY recalled_at DESC, session LIMIT 1
    """
    return next(iter(tx.records(Use, query, item=item)), None)
