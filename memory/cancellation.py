"""Telling work in a thread that nobody waits for it any more. Python cannot stop a thread, so long work asks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_given_up: ContextVar[Event | None] = ContextVar("gieok_given_up", default=None)


class Cancelled(BaseException):
    """Like asyncio's, it is no `Exception`, so that nothing retries it or records it as a failure."""


@contextmanager
def cancelling_on_error() -> Iterator[None]:
    """If the block is cancelled or fails, so is the work that it handed to other threads along with its context."""
    token = _given_up.set(given_up := Event())
    try:
        yield
    except BaseException:
        given_up.set()
        raise
    finally:
        # A coroutine that is dropped unfinished is closed from another context.
        if _given_up.get() is given_up:
            _given_up.reset(token)


def stop_if_cancelled() -> None:
    if (given_up := _given_up.get()) and given_up.is_set():
        raise Cancelled
