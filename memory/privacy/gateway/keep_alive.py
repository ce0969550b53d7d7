"""A model's idle HTTP connections, which a forked child leaves to its parent: they would get each other's replies.

A host's model cannot be made anew, and LangChain shares one client among models, so the child empties their pools.
"""

from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakSet

from gieok.memory.forking import in_each_child, never_finalise
from gieok.memory.privacy.gateway.destination import unwrapped
from gieok.memory.privacy.gateway.proxies import http_clients

T = TypeVar("T")

_pools: WeakSet[Any] = WeakSet()


def unshared(model: T) -> T:
    """Returns the model, whose connections no child will use."""
    inner = unwrapped(model)
    for client in http_clients(inner):
        with suppress(AttributeError):
            transports = (client._transport, *client._mounts.values())
            _pools.update(transport._pool for transport in transports if hasattr(transport, "_pool"))
    fields = getattr(inner, "__dict__", {})
    for other in filter(None, [fields.get("runnable"), fields.get("default"), *fields.get("fallbacks", ())]):
        unshared(other)
    return model


def _empty_pools() -> None:
    # httpcore has no public way: `close` takes a lock that one of the parent's threads may have held.
    for pool in _pools:
        with suppress(AttributeError):
            never_finalise(pool._connections)
            pool._connections, pool._requests = [], []
            pool._optional_thread_lock = type(pool._optional_thread_lock)()


in_each_child(_empty_pools)
