"""A host's chat model, behind the gateway."""

import threading
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from gieok.graph.asynchrony import in_thread
from gieok.memory.owner import Engine
from gieok.memory.privacy.gateway.chat import ChatGateway
from gieok.memory.privacy.gateway.host import StandInModel

_MODELS_KEPT = 256


class HostModels:
    """An agent shows its model only when it calls it, and may choose another each time. The state holds a ticket."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._known: dict[int, tuple[str, Engine]] = {}  # the gateway holds the model, so its id is not used again
        self._lock = threading.Lock()

    def admit(self, model: BaseChatModel) -> tuple[str, Engine]:
        with self._lock:
            known = self._known.pop(id(model), None) or (
                str(uuid4()),
                replace(self._engine, chat=ChatGateway.to(model, self._engine.settings)),
            )
            self._known[id(model)] = known
            if len(self._known) > _MODELS_KEPT:
                del self._known[next(iter(self._known))]
            return known

    def engine_for(self, ticket: str | None) -> Engine:
        """After a restart the model is unknown, and what it wrote is treated as a local one's: it may be local-only."""
        with self._lock:
            engine = next((engine for known, engine in self._known.values() if known == ticket), None)
        return engine or replace(self._engine, chat=None)


class HostModel(StandInModel):
    """LangChain's own async methods would wait for the model in asyncio's few default threads."""

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return await in_thread(self._generate, messages, stop, **options)

    async def _astream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        chunks = self._stream(messages, stop, **options)
        while (chunk := await in_thread(lambda: next(chunks, None))) is not None:
            yield chunk
