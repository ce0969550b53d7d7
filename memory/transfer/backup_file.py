"""A backup's file: a zip of `backup.json` and `database.dump`, which is pg_dump's custom format.

With a passphrase, `database.dump.age` is encrypted to a new age key, and `key.age` is that key under the passphrase.
pyrage streams only to a key, and the `age` program reads such a key file as it is.
"""

import io
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import pyrage
from pydantic import BaseModel, ValidationError

from gieok.memory.errors import InputError
from gieok.memory.store.backups import Backup
from gieok.memory.store.dump import MAGIC, Feed

_FORMAT = 1
_MANIFEST, _DUMP, _ENCRYPTED_DUMP, _KEY = "backup.json", "database.dump", "database.dump.age", "key.age"


class _Manifest(BaseModel):
    format: int
    id: str
    made_at: datetime


@dataclass(frozen=True)
class Opened:
    """A bare dump, made by pg_dump itself, has no id or date."""

    feed: Feed
    id: str | None = None
    made_at: datetime | None = None


def write(file: IO[bytes], backup: Backup, dump: IO[bytes], passphrase: str | None) -> None:
    manifest = _Manifest(format=_FORMAT, id=backup.id, made_at=backup.made_at)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        if passphrase is None:
            with archive.open(_DUMP, "w", force_zip64=True) as member:
                shutil.copyfileobj(dump, member)
            return
        key = pyrage.x25519.Identity.generate()
        archive.writestr(_KEY, pyrage.passphrase.encrypt(f"{key}\n".encode(), passphrase))
        with archive.open(_ENCRYPTED_DUMP, "w", force_zip64=True) as member:
            _through(pyrage.encrypt_io, dump, member, key.to_public())


def is_encrypted(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _KEY in archive.namelist()
    return False


@contextmanager
def opened(path: Path, passphrase: str | None) -> Iterator[Opened]:
    """It has been read to its end once, so a damaged file or a wrong passphrase stops a restore before it begins."""
    with ExitStack() as closing:
        try:
            found = _open(closing.enter_context(path.open("rb")), passphrase)
            with Path(os.devnull).open("wb") as nowhere:
                found.feed(nowhere)
        except (zipfile.BadZipFile, KeyError, EOFError, NotImplementedError, ValidationError, pyrage.DecryptError):
            raise InputError(f"{path} is damaged, or is no backup: give a file that `gieok backup` made.") from None
        except OSError as error:
            raise InputError(f"Cannot read {path} ({error.strerror or 'it is damaged'}): check the file.") from None
        yield found


@contextmanager
def appearing_whole(path: Path) -> Iterator[IO[bytes]]:
    """A new file that only its owner can read. On Linux it has no name until then, so even a kill leaves nothing."""
    draft = path.with_name(f".gieok-backup-{secrets.token_hex(8)}")
    with ExitStack() as closing:
        folder = os.open(path.parent, os.O_RDONLY)
        closing.callback(os.close, folder)
        closing.callback(draft.unlink, missing_ok=True)
        try:
            descriptor, nameless = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), True
        except (AttributeError, OSError):
            descriptor, nameless = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), False
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if nameless:
                os.link(f"/proc/self/fd/{descriptor}", path.name, dst_dir_fd=folder)
            else:
                draft.rename(path)  # Not every file system has links.
        os.fsync(folder)


def _open(file: IO[bytes], passphrase: str | None) -> Opened:
    if file.read(len(MAGIC)) == MAGIC:

        def feed_bare(sink: IO[bytes]) -> None:
            file.seek(0)
            shutil.copyfileobj(file, sink)

        return Opened(feed_bare)
    archive = zipfile.ZipFile(file)
    manifest = _Manifest.model_validate_json(archive.read(_MANIFEST))
    if manifest.format > _FORMAT:
        raise InputError("That backup was made by a newer Gieok: upgrade Gieok.")
    key = _unlocked(archive.read(_KEY), passphrase) if _KEY in archive.namelist() else None

    def feed(sink: IO[bytes]) -> None:
        with archive.open(_ENCRYPTED_DUMP if key else _DUMP) as member:
            _through(pyrage.decrypt_io, member, sink, key) if key else shutil.copyfileobj(member, sink)

    return Opened(feed, manifest.id, manifest.made_at)


def _unlocked(key: bytes, passphrase: str | None) -> Any:
    if passphrase is None:
        raise InputError("That backup is encrypted: give its passphrase.")
    try:
        return pyrage.x25519.Identity.from_str(pyrage.passphrase.decrypt(key, passphrase).decode().strip())
    except pyrage.DecryptError as error:
        raise InputError(f"The passphrase does not open that backup ({error}): check it.") from None


def _through(cipher: Callable[..., None], source: IO[bytes], sink: IO[bytes], key: object) -> None:
    """pyrage drops an error in its last write, and turns any other, Ctrl-C included, into one of its own."""
    failures: list[BaseException] = []

    def watched(call: Callable[[Any], Any], argument: Any) -> Any:
        try:
            return call(argument)
        except BaseException as error:
            failures.append(error)
            raise

    class Ends(io.RawIOBase):
        def read(self, size: int = -1) -> Any:
            return watched(source.read, size)

        def write(self, data: Any) -> Any:
            return watched(sink.write, data)

    try:
        cipher(Ends(), Ends(), [key])
    finally:
        if failures:
            raise failures[0]
