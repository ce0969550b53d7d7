"""The part of a migration that needs Python.

A backfill does one batch of rows, for all users, after the key that it is given (None at first). It returns the key of
its last row, as JSON data, or None when no row is left. It sees the schema as its own migration left it, so it names
its columns itself.
"""

import json
from collections.abc import Callable
from typing import Any

from psycopg import Cursor

from gieok.memory.store import recalls
from gieok.memory.store.transaction import Row

Key = list[Any]

BATCH = 2000


def _reasons_as_data(cursor: Cursor[Row], after: Key | None) -> Key | None:
    query = """
        SELECT user_id, item, session, note FROM recalls WHERE (user_id, item, session) > (%s, %s, %s)
        ORDER BY user_id, item, session LIMIT %s
    """
    rows = cursor.execute(query, [*(after or ["", "", ""]), BATCH]).fetchall()
    if not rows:
        return None
    query = """
        UPDATE recalls AS old
        SET (note, words, similarity, period_first, period_last, neighbour, replaces, latest, always_given, read_whole)
            = (new.note, new.words, new.similarity, new.period_first, new.period_last, new.neighbour, new.replaces,
                new.latest, new.always_given, new.read_whole)
        FROM json_populate_recordset(NULL::recalls, %s::json) AS new
        WHERE (old.user_id, old.item, old.session) = (new.user_id, new.item, new.session)
    """
    cursor.execute(query, [json.dumps([row | recalls.read_sentence(row["note"]) for row in rows], default=str)])
    return [rows[-1][column] for column in ("user_id", "item", "session")]


# By the number of the migration.
BACKFILLS: dict[int, Callable[[Cursor[Row], Key | None], Key | None]] = {2: _reasons_as_data}
