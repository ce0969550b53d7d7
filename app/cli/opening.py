"""Opening the memory for the length of one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gieok.api import Memory
    from gieok.user import UserMemory


def open_memory(home: Path | None, **settings: Any) -> "Memory":
    """Use it in a `with`. A command that stays, such as a server, passes `background=None` to let it sweep."""
    from gieok.api import Memory

    return Memory.open(home, **{"background": False, **settings})


def user_in(memory: "Memory", user: str | None) -> "UserMemory":
    return memory.user(memory._engine.settings.user if user is None else user)


@contextmanager
def open_user(home: Path | None, user: str | None) -> Iterator["UserMemory"]:
    with open_memory(home) as memory:
        yield user_in(memory, user)


def zone_of(user: "UserMemory") -> tzinfo | None:
    """The zone in which to show this user's dates."""
    return user._owner.now().tzinfo
