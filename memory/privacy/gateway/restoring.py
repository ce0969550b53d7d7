"""A chat model whose replies come back with their placeholders restored, token by token."""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, cast
from uuid import uuid4

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import Field

from gieok.memory.privacy.gateway.deadline import streamed_within, within
from gieok.memory.privacy.gateway.destination import Destination
from gieok.memory.privacy.gateway.failures import explained, failure, why_unfinished
from gieok.memory.privacy.gateway.outgoing import UNRESTORED, rewritten_data
from gieok.memory.privacy.placeholders import StreamRestorer, restore

# LangGraph streams the tokens of every model call but those with this tag.
UNSTREAMED: RunnableConfig = {"tags": ["nostream"]}


class RestoringChatModel(BaseChatModel):
    inner: Any = Field(exclude=True, repr=False)
    destination: Destination
    seconds: float  # for each whole call
    key: dict[str, str] = Field(exclude=True, repr=False)

    @property
    def _llm_type(self) -> str:
        return "gieok-gateway"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[LanguageModelInput, AIMessage]:
        with explained(self.destination):
            return self.model_copy(update={"inner": self.inner.bind_tools(tools, **options)})

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **options: Any,
    ) -> ChatResult:
        with explained(self.destination):
            reply = within(self.seconds, lambda: self.inner.invoke(messages, UNSTREAMED, stop=stop, **options))
        return ChatResult(generations=[ChatGeneration(message=self._restored(reply))])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **options: Any,
    ) -> Generator[ChatGenerationChunk, None, None]:
        restorer = StreamRestorer(self.key)
        chunks: list[AIMessage] = []
        stream = streamed_within(self.seconds, lambda: self.inner.stream(messages, UNSTREAMED, stop=stop, **options))
        with explained(self.destination), closing(stream):
            for chunk in stream:
                chunks.append(chunk)
                if text := restorer.feed(chunk.text):
                    yield ChatGenerationChunk(message=AIMessageChunk(content=text))
            whole = (
                cast(AIMessageChunk, chunks[0]) + cast(list[AIMessageChunk], chunks[1:]) if chunks[1:] else chunks[0]
            )
        # Tool calls wait for the end, since a placeholder can only be restored in whole JSON.
        reply = self._restored(whole)
        calls = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index)
            for index, call in enumerate(reply.tool_calls)
        ]
        last = AIMessageChunk(
            content=restorer.flush() if whole.text else reply.text,
            tool_call_chunks=calls,
            response_metadata=reply.response_metadata,
            usage_metadata=reply.usage_metadata,
        )
        yield ChatGenerationChunk(message=last)

    def _restored(self, reply: AIMessage) -> AIMessage:
        text = reply.text or _refusal_in(reply)
        if advice := _why_unusable(reply, text):
            raise failure(self.destination, advice)
        restored = partial(restore, values=self.key)
        metadata = {name: value for name, value in reply.response_metadata.items() if name != "output_version"}
        blocks = [block for block in reply.content if isinstance(block, dict) and block.get("type") != "text"]
        extras = {name: value for name, value in reply.additional_kwargs.items() if value and name != "tool_calls"}
        if reply.tool_calls and (blocks or extras):
            metadata[UNRESTORED] = {"blocks": blocks, "extras": extras}
        # Some compatible servers give a call no id, and its result could not name it.
        calls = [
            {**call, "id": call["id"] or uuid4().hex, "args": rewritten_data(call["args"], restored)}
            for call in reply.tool_calls
        ]
        return AIMessage(
            restored(text), tool_calls=calls, response_metadata=metadata, usage_metadata=reply.usage_metadata
        )


def _refusal_in(reply: AIMessage) -> str:
    """Chat Completions has a field for it, and the Responses API a block."""
    places = [reply.additional_kwargs, *(block for block in reply.content if isinstance(block, dict))]
    return "".join(place.get("refusal") or "" for place in places)


def _why_unusable(reply: AIMessage, text: str) -> str | None:
    if reply.tool_calls:
        # LangChain completes the JSON of a streamed call that was cut off, which would then run with half a value.
        return why_unfinished(reply)
    if text.strip():
        return None
    wrong = "wrote a tool call that is not valid JSON" if reply.invalid_tool_calls else "gave an empty reply"
    return why_unfinished(reply) or f"{wrong}: try again, or choose another GIEOK_MODEL"
