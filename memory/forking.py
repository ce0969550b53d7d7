"""Threads, locks and connections that a forked child must not share with its parent.

A child has a copy of every object, but only the thread that forked. So a worker of the parent's never answers, a lock
that another thread held is never let go, and a socket carries both processes' traffic.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

_PATIENCE_SECONDS = 30


def in_each_child(reset: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def never_finalise(value: T) -> T:
    """Not even at exit: a finaliser would wait for threads that a child lacks, or close what its parent uses."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


class Lock:
    """A re-entrant lock that is free in a child. A fork first waits for its holder, who may be amid an import."""

    def __init__(self) -> None:
        # By process id, since a server written in C may fork without running Python's hooks.
        self._by_process: dict[int, threading.RLock] = {}
        _locks[id(self)] = self

    def __enter__(self) -> None:
        self._own().acquire()

    def __exit__(self, *_: object) -> None:
        self._own().release()

    def outwait(self) -> None:
        if self._own().acquire(timeout=_PATIENCE_SECONDS):
            self._own().release()

    def _own(self) -> "threading.RLock":
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, threading.RLock())


class PerProcess(Generic[T]):
    """A value that each process makes for itself, on first use. Call it to get the value."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._making = Lock()
        self._by_process: dict[int, T] = {}
        _values[id(self)] = self

    def __call__(self) -> T:
        process = os.getpid()
        if process not in self._by_process:
            with self._making:
                if process not in self._by_process:
                    self._by_process[process] = self._make()
        return self._by_process[process]

    def if_made(self) -> T | None:
        return self._by_process.get(os.getpid())

    def abandon(self) -> None:
        never_finalise(self._by_process)
        self._by_process = {}


class cached_property(Generic[T]):  # noqa: N801
    """Before Python 3.12, that of functools computes under one lock for all instances, which a child may find held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


_locks: WeakValueDictionary[int, Lock] = WeakValueDictionary()
_values: WeakValueDictionary[int, PerProcess[Any]] = WeakValueDictionary()


def _outwait_holders() -> None:
    # Unlike iteration, `valuerefs` is safe while other threads add to it.
    for reference in _locks.valuerefs():
        if lock := reference():
            lock.outwait()


def _abandon_values() -> None:
    for value in list(_values.values()):
        value.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_outwait_holders, after_in_child=_abandon_values)
