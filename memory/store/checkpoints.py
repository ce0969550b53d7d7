"""What LangGraph's saver does not do to its own tables: keep the last few, and delete inside our transaction."""

from collections.abc import Collection
from datetime import datetime

from gieok.memory.store.transaction import Transaction

TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")


def exist(tx: Transaction) -> bool:
    """The saver makes its tables when a graph first runs."""
    query = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = ANY(%(tables)s)"
    return bool(tx.value(query, tables=list(TABLES)) == len(TABLES))


def migrations_applied(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM checkpoint_migrations")) if exist(tx) else 0


def delete(tx: Transaction, threads: Collection[str]) -> int:
    """Delete the checkpoints of those threads that are this user's, and return how many there were."""
    if not threads or not exist(tx):
        return 0
    own = "SELECT thread_id FROM threads WHERE user_id = %(user)s AND thread_id = ANY(%(threads)s)"
    deleted = [tx.run(f"DELETE FROM {table} WHERE thread_id IN ({own})", threads=list(threads)) for table in TABLES]
    return deleted[0]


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


def holding(tx: Transaction, threads: Collection[str], words: Collection[str]) -> set[str]:
    """Those of the threads whose checkpoints hold any of the words, whatever the case of their ASCII letters."""
    if not threads or not words or not exist(tx):
        return set()
    query = r"""
        WITH wanted AS MATERIALIZED (
            SELECT string_agg(regexp_replace(encode(word, 'escape'), '\W', '\\\&', 'g'), '|') AS pattern
            FROM unnest(%(words)s::bytea[]) AS word
        )
        SELECT thread FROM unnest(%(threads)s::text[]) AS thread, wanted
        WHERE EXISTS (SELECT FROM checkpoint_blobs WHERE thread_id = thread AND encode(blob, 'escape') ~* pattern)
        OR EXISTS (SELECT FROM checkpoint_writes WHERE thread_id = thread AND encode(blob, 'escape') ~* pattern)
    """
    return set(tx.column(query, threads=list(threads), words=[word.encode() for word in words]))


def idle_threads(tx: Transaction, since: datetime) -> list[str]:
    """Those with more than one checkpoint and no message since then."""
    query = """
        SELECT thread_id FROM threads JOIN sessions ON sessions.user_id = %(user)s AND id = thread_id
        WHERE threads.user_id = %(user)s AND active_at < %(since)s
        AND EXISTS (SELECT FROM checkpoints WHERE thread_id = threads.thread_id AND checkpoint_ns = '' OFFSET 1)
    """
    return tx.column(query, since=since) if exist(tx) else []
