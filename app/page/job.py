"""Long work in a thread of its own, watched by the request that began it."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from gieok.internals import Progress

T = TypeVar("T")

_TICK_SECONDS = 0.2
_TICKS_OF_SILENCE = 50  # a proxy drops a connection that says nothing for long


class Job(Generic[T]):
    """It runs to its end even if the user leaves."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self._percent = 0
        executor = ThreadPoolExecutor(1, "gieok-page")
        self._future = executor.submit(work, self._report)
        executor.shutdown(wait=False)

    def percents(self) -> Iterator[int]:
        """How far it is, whenever that changes, until it has ended."""
        last, silent = None, 0
        while True:
            if self._percent != last or silent >= _TICKS_OF_SILENCE:
                last, silent = self._percent, 0
                yield last
            if wait([self._future], _TICK_SECONDS).done:
                return
            silent += 1

    def result(self) -> T:
        return self._future.result()

    def _report(self, done: int, total: int) -> None:
        self._percent = 100 * done // max(total, 1)
