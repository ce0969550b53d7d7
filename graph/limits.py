"""How much of a server one user may take. Each process counts the requests that it receives."""

import math
import time
from collections import Counter, OrderedDict
from contextvars import ContextVar

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from gieok.memory.cancellation import cancelling_on_error
from gieok.memory.forking import Lock
from gieok.memory.settings import Settings

_MINUTE = 60
_RETRY_SECONDS = 5  # a guess, where the wait depends on other work

# Whom the current request has been counted against: nobody, or one user.
_counted: ContextVar[list[str]] = ContextVar("gieok_counted")


def too_many(detail: str, seconds: float = _RETRY_SECONDS) -> HTTPException:
    return HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})


class RequestLimits:
    """Put `around` the application, and `admit` each caller once they are known, from any thread."""

    def __init__(self, settings: Settings) -> None:
        self._at_once, self._per_minute = settings.max_open_requests, settings.max_requests_per_minute
        self._lock = Lock()
        self._open = Counter[str]()
        # When each user's allowance will be whole again, those who asked longest ago first.
        self._rested_at = OrderedDict[str, float]()

    def around(self, app: ASGIApp) -> ASGIApp:
        async def counting(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await app(scope, receive, send)
            _counted.set(users := list[str]())
            try:
                # A server that stops cancels its requests, and would then wait for their threads.
                with cancelling_on_error():
                    return await app(scope, receive, send)
            finally:
                with self._lock:
                    self._open -= Counter(users)

        return counting

    def admit(self, user_id: str) -> None:
        counted = _counted.get()
        with self._lock:
            if user_id in counted:
                return
            if self._open[user_id] >= self._at_once:
                raise too_many(
                    f"You have {self._at_once} requests open, which is the limit (GIEOK_MAX_OPEN_REQUESTS): "
                    "let one finish, and try again."
                )
            self._spend(user_id, time.monotonic())
            self._open[user_id] += 1
            counted.append(user_id)

    def _spend(self, user_id: str, now: float) -> None:
        """A minute's allowance may be spent at once, and comes back evenly. A refused request costs nothing."""
        while self._rested_at and next(iter(self._rested_at.values())) <= now:
            self._rested_at.popitem(last=False)
        owed = max(self._rested_at.get(user_id, now) - now, 0) + _MINUTE / self._per_minute
        if owed > _MINUTE:
            raise too_many(
                f"You have sent more than {self._per_minute:,} requests a minute, which is the limit "
                "(GIEOK_MAX_REQUESTS_PER_MINUTE): wait a little, and try again.",
                owed - _MINUTE,
            )
        self._rested_at[user_id] = now + owed
        self._rested_at.move_to_end(user_id)
