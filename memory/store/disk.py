"""Rewriting the embedded server's files, in which deleted rows live on: in tables, indexes, statistics and the WAL."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from psycopg import Connection, sql
from psycopg.rows import scalar_row, tuple_row

from gieok.memory.errors import StoreError
from gieok.memory.store.database import Database
from gieok.memory.store.embedded.trouble import WAL_FILE_BYTES, full_disk
from gieok.memory.store.locks import held

_log = logging.getLogger(__name__)

_QUIET_SECONDS = 10
_PATIENCE_SECONDS = 60
# Short, since everyone else queues up behind a rewrite that waits for its table.
_LOCK_SECONDS = 20


def scrub_disk(database: Database, stopping: Callable[[], bool] = lambda: False) -> int:
    """Returns how many erasures it scrubbed. It waits for another process's scrub, and is due again after a crash."""
    with database.in_schema() as connection, held(connection, "scrub"), _brief_waits(connection):
        cursor = connection.cursor(row_factory=tuple_row)
        due = cursor.execute("SELECT user_id, erasure FROM scrubs_due").fetchall()
        if not due or not _outwait_older_transactions(connection, stopping):
            return 0
        query = "SELECT relid, schemaname, relname FROM pg_stat_user_tables WHERE schemaname !~ '^pg_temp'"
        for oid, *name in cursor.execute(query).fetchall():
            if stopping():
                return 0
            _need_room(database)
            # ANALYZE leaves the old sample of a table that is now empty.
            cursor.execute("DELETE FROM pg_statistic WHERE starelid = %s", [oid])
            cursor.execute(sql.SQL("VACUUM (FULL, ANALYZE) {}").format(sql.Identifier(*name)))
        # Listed before the wait, so that whoever is still writing one of them has finished when they are judged.
        files = _table_files(connection)
        if not _outwait_older_transactions(connection, stopping):
            return 0
        _need_room(database)
        cursor.execute("VACUUM FULL pg_statistic")
        # The first checkpoint still needs the segment that it began in.
        for _ in range(2):
            cursor.execute("SELECT pg_switch_wal()")
            cursor.execute("CHECKPOINT")
        _delete_orphans(connection, files)
        cursor.executemany("DELETE FROM scrubs_due WHERE user_id = %s AND erasure = %s", due)
        return len(due)


def scrub_if_possible(database: Database) -> bool:
    """For after work that is committed, and must not look as if it had failed. False if the scrub is still due."""
    try:
        scrub_disk(database)
    except StoreError as error:
        _log.warning("Erased text is still in the database's files, until a sweep succeeds. %s", error)
        return False
    return True


@contextmanager
def _brief_waits(connection: Connection[Any]) -> Iterator[None]:
    connection.execute("SELECT set_config('lock_timeout', %s, false)", [f"{_LOCK_SECONDS}s"])
    try:
        yield
    finally:
        if not connection.closed:
            connection.execute("RESET lock_timeout")


def _need_room(database: Database) -> None:
    """A copy that does not fit only fails, but a WAL file that does not fit takes the server down."""
    if database.home and (full := full_disk(database.home, 3 * WAL_FILE_BYTES)):
        raise StoreError(full)


def _table_files(connection: Connection[Any]) -> list[Path]:
    query = "SELECT current_setting('data_directory') || '/' || pg_relation_filepath('pg_class')"
    catalogue = Path(str(connection.cursor(row_factory=scalar_row).execute(query).fetchone()))
    return list(catalogue.parent.glob("[0-9]*"))


def _delete_orphans(connection: Connection[Any], files: list[Path]) -> None:
    """A crash during a rewrite leaves the half-made copy behind, and Postgres never looks at it again."""
    query = "SELECT pg_relation_filenode(oid)::text FROM pg_class"
    in_use = set(connection.cursor(row_factory=scalar_row).execute(query))
    for file in files:
        # A table's further files are named like 16384.1 and 16384_fsm.
        if file.stem.partition("_")[0] not in in_use:
            file.unlink(missing_ok=True)


def _outwait_older_transactions(connection: Connection[Any], stopping: Callable[[], bool]) -> bool:
    """VACUUM copies a deleted row for as long as some transaction could still see it, autovacuum's ANALYZE too."""
    cursor = connection.cursor(row_factory=scalar_row)
    now = cursor.execute("SELECT pg_current_xact_id()::xid::text").fetchone()
    older = """
        SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid()
        AND greatest(age(backend_xmin), age(backend_xid)) >= age(%s::xid)
    """
    warn_at, deadline = time.monotonic() + _QUIET_SECONDS, time.monotonic() + _PATIENCE_SECONDS
    while cursor.execute(older, [now]).fetchone():
        if stopping():
            return False
        if time.monotonic() > deadline:
            raise StoreError(
                f"The disk scrub waited {_PATIENCE_SECONDS} seconds for an older transaction, such as a backup, an "
                "export or an open psql. Let that finish or end it, then run `gieok sweep`."
            )
        if time.monotonic() > warn_at:
            _log.warning("The disk scrub is waiting for an older database transaction to end.")
            warn_at = float("inf")
        time.sleep(0.05)
    return True
