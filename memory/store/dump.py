"""Our schema out through `pg_dump`, and in again through `pg_restore`. Both are streams, and neither touches a file."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import dropwhile, takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import psycopg
from psycopg import Connection, pq
from psycopg.conninfo import make_conninfo

from gieok.memory.errors import InputError, SetupError, StoreError
from gieok.memory.store import locks, migrate
from gieok.memory.store.database import Database
from gieok.memory.store.embedded.programs import cached_programs
from gieok.memory.store.migrate import SCHEMA
from gieok.memory.store.transaction import Transaction

MAGIC = b"PGDMP"  # how a dump in the custom format begins

# Roles, tablespaces and replication belong to the server that the dump is restored to.
_PORTABLE = ("--no-owner", "--no-privileges", "--no-tablespaces", "--no-publications", "--no-security-labels")
# Already resolved, or unknown to the libpq of an older pg_dump.
_NOT_PASSED_ON = ("service", "servicefile", "min_protocol_version", "max_protocol_version")
_COPY = re.compile(rb"COPY \S+ \(.*\) FROM stdin;\n")
_PGVECTOR_SCHEMA = re.compile(rb"^    vector (.+)\.halfvec,$", re.MULTILINE)

Feed = Callable[[IO[bytes]], None]


@contextmanager
def dumping(database: Database, binaries: Path | None) -> Iterator[IO[bytes]]:
    """The dump of one moment. Only if the block ends without an error was it whole."""
    program = _program("pg_dump", binaries)
    with database.connection() as connection:
        conninfo, password = _address(connection), connection.info.password
    options = [f"--schema={SCHEMA}", "--format=custom", "--encoding=UTF8", "--no-password", f"--dbname={conninfo}"]
    patience = f"--lock-wait-timeout={locks.PATIENCE_SECONDS * 1000:.0f}"
    with _running([program, *options, patience], {"PGPASSWORD": password}) as process:
        assert process.stdout
        yield process.stdout


def load(tx: Transaction, feed: Feed, binaries: Path | None) -> None:
    """Put the dump that `feed` writes in place of all that the schema holds, and migrate it.

    pg_restore only turns it into SQL. That runs in the caller's transaction, so a failure at any point changes nothing.
    """
    connection = tx.cursor.connection
    command = [_program("pg_restore", binaries), f"--schema={SCHEMA}", "--file=-", *_PORTABLE]
    pgvector = migrate.search_path(connection).partition(", ")[2]
    _empty_schema(tx)
    try:
        with ThreadPoolExecutor(1) as aside, _running(command, {}) as process:
            assert process.stdin
            assert process.stdout
            fed = aside.submit(_pour, feed, process.stdin)
            _run_script(connection, process.stdout, pgvector.encode())
            fed.result()
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError) as error:
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            raise
        # Its message may quote a row.
        raise StoreError(
            f"The database refused the backup ({type(error).__name__}), and nothing was changed: "
            "restore it to a Postgres and a pgvector no older than those that it was made with."
        ) from None
    if not tx.value(f"SELECT to_regclass('{SCHEMA}.migrations')::text"):
        raise InputError("That dump holds no Gieok store, and nothing was changed: check the path.")
    migrate.migrate(connection)


def _program(name: str, binaries: Path | None) -> str:
    found = shutil.which(name, path=binaries.expanduser() if binaries else cached_programs().folder)
    if found is None:
        raise SetupError(f"The program {name} is missing: set GIEOK_POSTGRES_BIN to a folder that has it, or unset it.")
    return found


def _address(connection: Connection[Any]) -> str:
    """How this connection was made, without any secret: every user of the machine can read a command line."""
    secret = {option.keyword.decode() for option in pq.Conninfo.get_defaults() if option.dispchar == b"*"}
    given = {"connect_timeout": "30", **connection.info.get_parameters()}
    passed = {name: value for name, value in given.items() if value and name not in (*secret, *_NOT_PASSED_ON)}
    return make_conninfo("", **passed)


@contextmanager
def _running(command: list[str], variables: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    environment = {**inherited, **variables, "LC_ALL": "C"}
    with TemporaryFile() as complaints:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=complaints, env=environment
        )
        # Writing to one that has ended is no fault of its own: its exit code tells.
        with suppress(BrokenPipeError), process:
            try:
                yield process
            except BaseException:
                process.kill()
                raise
        if process.wait():
            complaints.seek(0)
            said = re.search(r"error: (.+)", complaints.read().decode(errors="replace"))
            raise StoreError(
                f"{Path(command[0]).name} failed ({said[1] if said else 'it was ended'}), and nothing was changed: "
                "try again. If it is too old, set GIEOK_POSTGRES_BIN to the programs of a newer Postgres."
            )


def _pour(feed: Feed, pipe: IO[bytes]) -> None:
    # pg_restore stops reading once it has all that it wants.
    with suppress(BrokenPipeError), pipe:
        feed(pipe)


def _empty_schema(tx: Transaction) -> None:
    """The schema itself stays, since the role may have no right to make it again."""
    objects = f"""
        SELECT type, string_agg(identity, ', ') AS names FROM pg_depend AS own, pg_identify_object(classid, objid, 0)
        WHERE refclassid = 'pg_namespace'::regclass AND refobjid = '{SCHEMA}'::regnamespace AND NOT EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid) = (own.classid, own.objid) AND deptype = 'e'
        ) GROUP BY type
    """
    try:
        for kind in ("view", "table", "sequence", "function", "type"):
            if names := {row["type"]: row["names"] for row in tx.rows(objects)}.get(kind):
                # No CASCADE: that would take along whatever someone else has built on these.
                tx.cursor.connection.execute(f"DROP {kind} {names}".encode(), prepare=False)
    except psycopg.errors.DependentObjectsStillExist as error:
        dependant = (error.diag.message_detail or "").partition("\n")[0]
        raise StoreError(f"Nothing was restored, since {dependant}: drop that, and make it again after.") from None


def _run_script(connection: Connection[Any], script: IO[bytes], pgvector: bytes) -> None:
    """What psql would do with it, but that its settings do not outlast the transaction."""
    connection.execute(
        "SET LOCAL idle_in_transaction_session_timeout TO 0; "
        "SET LOCAL check_function_bodies TO off; SET LOCAL standard_conforming_strings TO on"
    )
    lines = dropwhile(lambda line: not line.startswith(b"-- Name: "), script)
    theirs, statements = None, list[bytes]()
    while True:
        line = next(lines, b"")
        if line and not _COPY.fullmatch(line):
            if not line.startswith((b"\\unrestrict ", b"SET default_table_access_method ")):
                statements.append(line)
            continue
        text, statements = b"".join(statements), []
        theirs = theirs or next(iter(_PGVECTOR_SCHEMA.findall(text)), pgvector)
        connection.execute(_moved(text, theirs, pgvector), prepare=False)
        if not line:
            return
        with connection.cursor().copy(line) as copy:
            for row in takewhile(lambda row: row != b"\\.\n", lines):
                copy.write(row)


def _moved(statements: bytes, old: bytes, new: bytes) -> bytes:
    """For a server that has pgvector in another schema, as many hosted ones do."""
    statements = re.sub(rb"(?<![\w.])" + re.escape(old) + rb"(?=\.(?:halfvec|vector))", lambda _: new, statements)
    path = b"SET search_path TO '%s', '%s'"
    return statements.replace(path % (SCHEMA.encode(), old.strip(b'"')), path % (SCHEMA.encode(), new.strip(b'"')))
