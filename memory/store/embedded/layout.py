"""Where the embedded server lives: its files, who may see them, and how a client reaches its socket."""

import hashlib
import os
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gieok.memory.errors import SetupError

ROLE = "gieok"
DATABASE = "postgres"
PORT = "5432"  # Only names the socket file.
SOCKET = f".s.PGSQL.{PORT}"
_LONGEST_SOCKET_PATH = 103  # On macOS; Linux allows 107.

# libpq fills in from the environment whatever a connection string leaves out.
_NEUTRAL_OPTIONS = {
    "hostaddr": "",
    "options": "",
    "client_encoding": "UTF8",
    "connect_timeout": "30",
    "sslmode": "disable",
    "sslnegotiation": "postgres",
    "sslcertmode": "disable",
    "sslrootcert": "",
    "ssl_min_protocol_version": "",
    "ssl_max_protocol_version": "",
    "gssencmode": "disable",
    "channel_binding": "disable",
    "require_auth": "",
    "requirepeer": "",
    "target_session_attrs": "any",
    "load_balance_hosts": "disable",
    "min_protocol_version": "3.0",
    "max_protocol_version": "3.0",
}


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def unfinished_data(self) -> Path:
        return self.folder / "data.unfinished"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    @property
    def users_lock(self) -> Path:
        """Shared by all users. The keeper waits to have it alone, and holds it while the server stops."""
        return self.folder / "users.lock"

    @property
    def turn_lock(self) -> Path:
        """Held by the one user who is starting the server or leaving it."""
        return self.folder / "turn.lock"

    @property
    def keeper_lock(self) -> Path:
        """Held for as long as the keeper lives."""
        return self.folder / "keeper.lock"

    @property
    def server_lock(self) -> Path:
        """Inherited by every Postgres process, so free only when the last of them has ended."""
        return self.folder / "server.lock"

    def make_private(self) -> None:
        home = self.folder.parent
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if self.folder.stat().st_uid != os.geteuid():
            raise SetupError(f"{self.folder} belongs to another system user. Run as that user, or choose another home.")
        self.folder.chmod(0o700)
        if self._has_home_to_itself():
            home.chmod(0o700)

    def _has_home_to_itself(self) -> bool:
        """Closing a folder that serves others too, such as /tmp or /srv, would lock them out."""
        home = self.folder.parent
        status = home.stat()
        if status.st_uid != os.geteuid() or status.st_mode & stat.S_ISVTX:
            return False
        return not any(entry.is_dir() and entry != self.folder for entry in home.iterdir())


def conninfo_for(folder: Path) -> str:
    """It reaches the socket wherever the home is, and whatever PG* variables are set."""
    from psycopg import pq
    from psycopg.conninfo import make_conninfo

    known = {option.keyword.decode() for option in pq.Conninfo.parse(b"")}
    options = {name: value for name, value in _NEUTRAL_OPTIONS.items() if name in known}
    host = folder if _suits_libpq(folder) else _shortcut_to(folder)
    return make_conninfo(host=str(host), port=PORT, user=ROLE, dbname=DATABASE, **options)


def is_answering(conninfo: str) -> bool:
    from psycopg import pq

    answer = pq.PGconn.ping(conninfo.encode())
    if answer == pq.Ping.NO_ATTEMPT:
        # The one variable that no connection string can overrule.
        raise SetupError("PGSERVICE names a Postgres service that is not defined. Unset it, or define the service.")
    return answer == pq.Ping.OK


def _suits_libpq(folder: Path) -> bool:
    """To libpq, a comma separates two hosts."""
    path = str(folder / SOCKET)
    return path.isprintable() and "," not in path and len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH


def _shortcut_to(folder: Path) -> Path:
    """A short link to the folder. The socket itself stays in the home."""
    name = Path(f"gieok-{os.geteuid()}", hashlib.sha256(os.fsencode(folder)).hexdigest()[:16])
    link = tempfile.gettempdir() / name
    if not _suits_libpq(link):
        link = "/tmp" / name
    link.parent.mkdir(mode=0o700, exist_ok=True)
    status = link.parent.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise SetupError(f"{link.parent} is not private to you. Remove it, or set TMPDIR to a folder of your own.")
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link
