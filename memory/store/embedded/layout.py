"""The files of the embedded server, and who may see them."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from gieok.memory.errors import SetupError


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
