"""One deadline for a whole call to a model, whoever made its client.

A client's own timeout starts again with every byte. So the call runs in a thread of its own, which the caller can
leave. Leaving hangs up on the server and ends that thread at its next read, write or token.
"""

import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import wraps
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from gieok.memory.cancellation import Cancelled, stop_if_cancelled
from gieok.memory.privacy.gateway.failures import DeadlineError, EndlessReplyError

T = TypeVar("T")

_LOOK_SECONDS = 0.2  # how soon a caller who waits sees that it was cancelled
_LONGEST_SECONDS = 7 * 24 * 3600  # a socket takes no endless timeout
# Twice the longest replies that models write. A fast server could fill the memory long before the deadline.
_MOST_TOKENS = 256_000
_MOST_BYTES = 2**27
_END = object()


def within(seconds: float, call: Callable[[], T]) -> T:
    [result] = streamed_within(seconds, lambda: [call()])
    return result


def streamed_within(seconds: float, stream: Callable[[], Iterable[T]]) -> Generator[T, None, None]:
    """Closing it early ends the call too."""
    stop_if_cancelled()
    call = _Call(seconds)
    # A daemon, since a client that cannot be interrupted must not keep the process from ending.
    threading.Thread(target=copy_context().run, args=(call.make, stream), name="gieok-model", daemon=True).start()
    try:
        yield from call.results()
    finally:
        call.hang_up()


class _Call(BaseCallbackHandler):
    """As a callback it also reaches a model that streams inside `invoke`, or that runs in this process."""

    raise_error = run_inline = True

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + min(seconds, _LONGEST_SECONDS)
        self._results = SimpleQueue[Any]()
        self._error: BaseException | None = None
        self._tokens = self._bytes = 0
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        self._hung_up = False
        # A thread that the client started may outlive the call, and still hold its context.
        self.finished = False

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def make(self, stream: Callable[[], Iterable[Any]]) -> None:
        _current.set(self)
        try:
            for result in stream():
                self._results.put(result)
            self.finished = True
        # The caller raises it.
        except BaseException as error:  # noqa: BLE001
            self._error = EndlessReplyError() if self._is_endless else error if self.seconds_left else DeadlineError()
        self._results.put(_END)

    def results(self) -> Iterator[Any]:
        """What came in time is given even to a caller who reads it late."""
        while (result := self._next()) is not _END:
            yield result
        if self._error:
            raise self._error

    def hang_up(self) -> None:
        with self._lock:
            self._hung_up = True
            for connection in self._sockets:
                # Unlike closing, this wakes a thread that waits on it. TLS's own method would pull its state away.
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    @contextmanager
    def waiting_on(self, connection: socket.socket | None) -> Iterator[None]:
        """Only meanwhile may it be shut down: afterwards the client's pool may give it to another call."""
        held = [connection] if connection else []
        with self._lock:
            self._stop_if_over()
            self._sockets += held
        try:
            yield
        except Exception:
            self._stop_if_over()
            raise
        finally:
            with self._lock:
                for each in held:
                    self._sockets.remove(each)

    def received(self, size: int) -> None:
        self._bytes += size
        self._stop_if_over()

    def on_llm_new_token(self, *_: object, **__: object) -> None:
        self._tokens += 1
        self._stop_if_over()

    def _next(self) -> Any:
        while True:
            with suppress(Empty):
                result = self._results.get(timeout=min(self.seconds_left, _LOOK_SECONDS))
                stop_if_cancelled()
                return result
            stop_if_cancelled()
            if not self.seconds_left:
                raise DeadlineError

    @property
    def _is_endless(self) -> bool:
        return self._tokens > _MOST_TOKENS or self._bytes > _MOST_BYTES

    def _stop_if_over(self) -> None:
        if not self.finished and (self._hung_up or self._is_endless or not self.seconds_left):
            raise Cancelled


_current: ContextVar[_Call | None] = ContextVar("gieok_model_call", default=None)


def _bounded(operation: Callable[..., Any]) -> Callable[..., Any]:
    """A blocking operation on the network. Outside one of our calls it is as it was."""

    @wraps(operation)
    def bounded(stream: Any, *arguments: Any, **options: Any) -> Any:
        if (call := _current.get()) is None or call.finished:
            return operation(stream, *arguments, **options)
        if "timeout" in options:
            options["timeout"] = min(options["timeout"] or _LONGEST_SECONDS, call.seconds_left + _LOOK_SECONDS)
        with call.waiting_on(stream.get_extra_info("socket") if hasattr(stream, "get_extra_info") else None):
            result = operation(stream, *arguments, **options)
        if isinstance(result, bytes):
            call.received(len(result))
        return result

    return bounded


def _reach_into_clients() -> None:
    """Most providers' clients are built on httpx or httpx2, and neither has a way to end a request from outside."""
    for package in ("httpcore", "httpcore2"):
        with suppress(ImportError, AttributeError):
            network = import_module(f"{package}._backends.sync")
            network.SyncBackend.connect_tcp = _bounded(network.SyncBackend.connect_tcp)
            for name in ("start_tls", "write", "read"):
                setattr(network.SyncStream, name, _bounded(getattr(network.SyncStream, name)))


register_configure_hook(_current, inheritable=True)
_reach_into_clients()
