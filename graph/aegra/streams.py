"""The buffer from which a run's events are streamed. No transaction reaches it, so it goes soon after its run."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aegra_api.core.redis_manager import redis_manager
from aegra_api.services.broker import broker_manager
from aegra_api.services.redis_broker import RedisBrokerManager, RedisRunBroker
from redis import RedisError

from gieok.graph.aegra import incognito

# Time for a client whose connection broke to fetch the rest.
LINGER_SECONDS = 10


class _Broker(RedisRunBroker):
    async def _publish_event(self, message: str) -> None:
        # First, since a client that has seen the end may hang up, which cancels whatever its run still does.
        if json.loads(message)["payload"][0] == "end":
            await let_go(self.run_id)
        await super()._publish_event(message)

    async def aiter(self) -> AsyncIterator[tuple[str, Any]]:
        """Aegra reads the buffer and only then subscribes, which loses what is published in between."""
        live = super().aiter()
        first = await anext(live, None)
        # The reader skips the events that it has already sent.
        for buffered in await self.replay(None):
            yield buffered
        if first:
            yield first
        async for event in live:
            yield event


def install() -> None:
    if isinstance(broker_manager, RedisBrokerManager):
        make = broker_manager._make_broker

        def make_broker(run_id: str) -> Any:
            if aside := incognito.held.get(run_id):
                return aside.events
            usual = make(run_id)
            return _Broker(run_id, usual._channel, usual._cache_key, usual._counter_key)

        broker_manager._make_broker = make_broker  # type: ignore[method-assign]


async def let_go(run_id: str) -> None:
    """Call it when the run has ended."""
    asyncio.get_running_loop().call_later(LINGER_SECONDS, _drop, run_id)
    if isinstance(broker_manager, RedisBrokerManager):
        with suppress(RedisError):
            await redis_manager.get_client().expire(broker_manager._cache_prefix + run_id, LINGER_SECONDS)


def _drop(run_id: str) -> None:
    incognito.held.pop(run_id, None)
    broker_manager.remove_broker(run_id)
