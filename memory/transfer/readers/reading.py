"""Reading an export of any format, and checking all of it before anything is stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from gieok.memory.errors import InputError
from gieok.memory.transfer import zips
from gieok.memory.transfer.readers import gieok
from gieok.memory.transfer.readers.entries import Conversation, Fact, Skipped
from gieok.memory.transfer.readers.json_entries import UNKNOWN, JsonEntries
from gieok.memory.transfer.readers.parts import Part
from gieok.memory.transfer.schema import Header, Line, MemoryLine

Entry = Line | Conversation | Fact | Skipped

_OPENING_BYTES = 4096


@dataclass
class Survey:
    """What a first reading found."""

    formats: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    memories: set[str] = field(default_factory=set)  # their ids in the file
    exports: int = 0  # of Gieok's own
    size: int = 0


def survey(parts: Sequence[Part], scrub: Callable[[str], str]) -> Survey:
    found = Survey()
    for name, entry in entries(parts, scrub):
        found.formats |= {name} - {""}
        found.size += size_of(entry)
        found.exports += isinstance(entry, Header)
        if isinstance(entry, Header | Conversation | Fact) and entry.user:
            found.users.add(entry.user)
        if isinstance(entry, MemoryLine | Fact):
            found.memories.add(entry.id)
    if not found.formats:
        raise InputError(f"No conversation or memory was found in the file. {UNKNOWN}")
    if len(found.formats) > 1 or found.exports > 1:
        raise InputError("It holds several exports: import one at a time.")
    return found


def entries(parts: Sequence[Part], scrub: Callable[[str], str]) -> Iterator[tuple[str, Entry]]:
    for part in parts:
        try:
            yield from _entries_of(part)
        except InputError as error:
            cause = str(error)
        except (*zips.DAMAGED, UnicodeDecodeError):
            cause = "It is damaged in the zip, or is not the size that the zip declares: download it again."
        except OSError as error:
            cause = f"It cannot be read ({error.strerror}): check its permissions, or download it again."
        else:
            continue
        raise InputError(f"Cannot import {repr(scrub(part.name[-80:])) if part.name else 'the file'}. {cause}")


def size_of(entry: Entry) -> int:
    return len(entry.turns) if isinstance(entry, Conversation) else 1


def _entries_of(part: Part) -> Iterator[tuple[str, Entry]]:
    with part.open() as file:
        ours = gieok.recognises(file.read(_OPENING_BYTES))
    with part.open() as file:
        yield from ((gieok.NAME, line) for line in gieok.read(file)) if ours else JsonEntries(file)
