"""One run of the graph, which Ctrl-C stops at once."""

import asyncio
from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig

from gieok.graph.wiring import Graph


class _Brake(BaseCallbackHandler):
    """A cancelled run leaves its node's thread behind. This ends that thread's reply, at its start or next token."""

    raise_error = True
    pulled = False

    def on_chat_model_start(self, *_: Any, **details: Any) -> None:
        self._stop_if_pulled(details)

    def on_llm_new_token(self, *_: Any, **details: Any) -> None:
        self._stop_if_pulled(details)

    def _stop_if_pulled(self, details: dict[str, Any]) -> None:
        # The mind's own calls, which are not streamed, would take it for the model's failure.
        if self.pulled and "nostream" not in (details.get("tags") or ()):
            raise asyncio.CancelledError


def run_turn(
    graph: Graph, session: str, context: dict[str, Any], message: str, show: Callable[[str, Any], None]
) -> None:
    """Calls `show(mode, event)` for each event. Ctrl-C raises KeyboardInterrupt once the checkpoint is written.

    The run is asynchronous because that can be cancelled: `stream` would wait for the model to answer.
    """
    brake = _Brake()
    config: RunnableConfig = {"configurable": {"thread_id": session}, "callbacks": [brake]}

    async def run() -> None:
        given = {"messages": [("user", message)]}
        modes: Any = ["messages", "updates"]
        async for mode, event in graph.astream(given, config, context=context, stream_mode=modes, durability="exit"):
            show(mode, event)

    try:
        asyncio.run(run())
    finally:
        brake.pulled = True
