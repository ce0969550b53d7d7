"""Reading a zip's members in place, within the sizes that they declare."""

import zlib
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from gieok.memory.errors import InputError

DAMAGED = (BadZipFile, EOFError, NotImplementedError, zlib.error)

_ENCRYPTED = 0x1


def open_member(archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    """`read(n)` inflates at most n bytes, and never yields more in all than the member declares."""
    if member.flag_bits & _ENCRYPTED:
        raise InputError("The archive is encrypted: unpack it with its password first.")
    # zipfile puts no bound on what one read of bzip2 or LZMA expands to.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError("The archive uses an unusual compression: unpack it first, or make an ordinary zip of it.")
    return archive.open(member)
