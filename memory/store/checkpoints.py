"""What LangGraph's saver does not do to its own tables: keep the last few, and delete inside our transaction."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from psycopg.rows import tuple_row

from gieok.memory.store.migrate import SCHEMA, run_foreign
from gieok.memory.store.transaction import Transaction

TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


def exist(tx: Transaction) -> bool:
    """The saver makes its tables when a graph first runs."""
    query = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = ANY(%(tables)s)"
    return bool(tx.value(query, tables=list(TABLES)) == len(TABLES))


def migrations_applied(tx: Transaction) -> int:
    # Unqualified, it could be a host's table further along the search path.
    counted = exist(tx) and tx.value(f"SELECT to_regclass('{SCHEMA}.checkpoint_migrations') IS NOT NULL")
    return int(tx.value("SELECT count(*) FROM checkpoint_migrations")) if counted else 0


def apply_migrations(tx: Transaction, scripts: Sequence[str]) -> None:
    """As the saver's `setup` does, but in one transaction. Its first script makes the table that counts them."""
    applied = migrations_applied(tx)
    for number, script in list(enumerate(scripts))[applied:]:
        run_foreign(tx, script)
        tx.run("INSERT INTO checkpoint_migrations VALUES (%(number)s) ON CONFLICT DO NOTHING", number=number)


def delete(tx: Transaction, threads: Collection[str]) -> int:
    """Delete the checkpoints of those threads that are this user's, and return how many there were."""
    if not threads or not exist(tx):
        return 0
    own = "SELECT thread_id FROM threads WHERE user_id = %(user)s AND thread_id = ANY(%(threads)s)"
    deleted = [tx.run(f"DELETE FROM {table} WHERE thread_id IN ({own})", threads=list(threads)) for table in TABLES]
    return deleted[0]


def count(tx: Transaction, threads: Collection[str]) -> int:
    query = "SELECT count(*) FROM checkpoints WHERE thread_id = ANY(%(threads)s)"
    return int(tx.value(query, threads=list(threads))) if threads else 0


def prune(tx: Transaction, thread: str, *, keep: int, slack: int) -> None:
    """Keep the newest checkpoints, once there are `slack` more than that."""
    root = "thread_id = %(thread)s AND checkpoint_ns = ''"
    query = f"SELECT checkpoint_id FROM checkpoints WHERE {root} ORDER BY checkpoint_id DESC OFFSET %(keep)s"
    surplus = tx.column(query, thread=thread, keep=keep)
    if len(surplus) < slack:
        return
    for table in ("checkpoints", "checkpoint_writes"):
        query = f"DELETE FROM {table} WHERE thread_id = %(thread)s AND checkpoint_id <= %(newest)s"
        tx.run(query, thread=thread, newest=surplus[0])
    query = """
        DELETE FROM checkpoint_blobs WHERE thread_id = %(thread)s AND (checkpoint_ns, channel, version) NOT IN (
            SELECT checkpoint_ns, key, value FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions')
            WHERE thread_id = %(thread)s
        )
    """
    tx.run(query, thread=thread)


def holding(tx: Transaction, threads: Collection[str], holds: Callable[[str], bool]) -> set[str]:
    """Those of the threads with a checkpoint whose bytes, read as UTF-8, pass the test."""
    if not threads or not exist(tx):
        return set()
    # Tested here: for Postgres, one pattern of hundreds of ids is many times slower.
    query = " UNION ALL ".join(
        f"SELECT thread_id, blob FROM {table} WHERE thread_id = ANY(%s) AND blob IS NOT NULL" for table in TABLES[1:]
    )
    with tx.cursor.connection.cursor("holding", row_factory=tuple_row, binary=True) as cursor:
        cursor.itersize = 1000
        rows = cursor.execute(query, [list(threads)] * 2)
        return {thread for thread, blob in rows if holds(blob.decode(errors="replace"))}


def idle_threads(tx: Transaction, since: datetime) -> list[str]:
    """Those with more than one checkpoint and no message since then."""
    query = """
        SELECT thread_id FROM threads JOIN sessions ON sessions.user_id = %(user)s AND id = thread_id
        WHERE threads.user_id = %(user)s AND active_at < %(since)s
        AND EXISTS (SELECT FROM checkpoints WHERE thread_id = threads.thread_id AND checkpoint_ns = '' OFFSET 1)
    """
    return tx.column(query, since=since) if exist(tx) else []
