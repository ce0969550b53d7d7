"""Opening the memory for the length of one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gieok import Memory, UserMemory


def open_memory(home: Path | None, **settings: Any) -> "Memory":
    """Use it in a `with`. A command that stays, such as a server, passes `background=None` to let it sweep."""
    from gieok import Memory

    return Memory.open(home, **{"background": False, **settings})


def user_in(memory: "Memory", user: str | None) -> "UserMemory":
    from gieok.internals import settings_of

    return memory.user(settings_of(memory).user if user is None else user)


@contextmanager
def open_user(home: Path | None, user: str | None) -> Iterator["UserMemory"]:
    with open_memory(home) as memory:
        yield user_in(memory, user)


def zone_of(user: "UserMemory") -> tzinfo | None:
    """The zone in which to show this user's dates."""
    return user.now().tzinfo
