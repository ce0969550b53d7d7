"""A model's idle HTTP connections, which a forked child leaves to its parent: they would get each other's replies.

A host's model cannot be made anew, and LangChain shares one client among models, so the child empties their pools.
"""

from contextlib import suppress
from operator import attrgetter
from typing import Any, TypeVar
from weakref import WeakSet

from gieok.memory.forking import in_each_child, never_finalise
from gieok.memory.privacy.gateway.destination import unwrapped

T = TypeVar("T")

# Where LangChain's models and embedders keep their httpx client.
_CLIENTS = ("root_client._client", "client._client._client", "_client._client")

_pools: WeakSet[Any] = WeakSet()


def unshared(model: T) -> T:
    """Returns the model, whose connections no child will use."""
    inner = unwrapped(model)
    for path in _CLIENTS:
        with suppress(AttributeError):
            client = attrgetter(path)(inner)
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
