"""The real PgBouncer in transaction mode, before the tests' Postgres."""

import os
import pwd
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.server.processes import eventually

# Three server connections, taken in turn and wiped after each transaction: whatever a session keeps is lost.
SETTINGS = """
[databases]
* = host={folder} port={port} user=shop
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(postgres):
    """Gives a function that turns a database's direct conninfo into its plain URL behind the pooler."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("REQUIRE_PGBOUNCER") else pytest.skip)("needs PgBouncer")
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout.split()[1]
    can_prepare = tuple(map(int, version.split(".")[:2])) >= (1, 21)
    # The embedded server's role has our schema's name, which puts that on its search path whatever is lost.
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("CREATE ROLE shop LOGIN SUPERUSER")
    server = conninfo_to_dict(postgres)
    socket = Path(server["host"], f".s.PGSQL.{server['port']}").resolve()

    def pooled(conninfo):
        return f"postgresql://shop@{quote(folder, safe='')}:6432/{conninfo_to_dict(conninfo)['dbname']}"

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(pooled(postgres), connect_timeout=5):
            return True

    # Beside the server's home, since a hard link cannot leave its file system.
    with TemporaryDirectory(dir=socket.parents[2]) as folder:
        ini, log, link = (Path(folder, name) for name in ("pgbouncer.ini", "log", socket.name))
        settings = SETTINGS.format(folder=folder, port=server["port"])
        ini.write_text(settings + ("max_prepared_statements = 0\n" if can_prepare else ""))
        link.hardlink_to(socket)
        account = _handed_to_nobody(folder, ini, link) if os.getuid() == 0 else {}
        with log.open("w") as output, subprocess.Popen([program, ini], stderr=output, **account) as process:
            try:
                eventually(answers)
                yield pooled
            finally:
                process.kill()


def _handed_to_nobody(*paths):
    """PgBouncer does not run as root."""
    nobody = pwd.getpwnam("nobody")
    for path in paths:
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
