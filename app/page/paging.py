"""One page of a list, and whether another follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, Self, TypeVar

from fastapi import Query

SIZE = 25

T = TypeVar("T")
Number = Annotated[int, Query(ge=1, le=10**6)]


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: Sequence[T]
    number: int
    has_more: bool

    @classmethod
    def of_window(cls, found: Sequence[T], number: int, size: int = SIZE) -> Self:
        return cls(found[:size], number, len(found) > size)

    @classmethod
    def of_all(cls, everything: Sequence[T], number: int, size: int = SIZE) -> Self:
        return cls.of_window(everything[(number - 1) * size : number * size + 1], number, size)


def window(number: int, size: int = SIZE) -> dict[str, int]:
    """One more than a page holds, which tells whether another follows without counting them all."""
    return {"limit": size + 1, "offset": (number - 1) * size}
