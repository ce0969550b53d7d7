"""What a request to erase is."""

from dataclasses import dataclass
from typing import Literal

from gieok.memory.language.periods import Period

Scope = Literal["last", "session", "period", "topic", "everything"]


@dataclass(frozen=True)
class ForgetRequest:
    scope: Scope
    about: str | None = None  # the bare words of a topic
    period: Period | None = None  # a topic may have one too
    refers_back: bool = False  # "that client", "him": `about` is no name, see `referent`
