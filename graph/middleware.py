"""Gieok as middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import ExtendedModelResponse, OmitFromInput
from langchain_core.retrievers import RetrieverLike
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from gieok.graph.asynchrony import in_thread
from gieok.graph.calling import admitted
from gieok.graph.hosted_turn import HostedTurns
from gieok.graph.knowledge import TIMEOUT_SECONDS, OtherStores
from gieok.memory.conversation.messages import text_of
from gieok.memory.engine import Handle
from gieok.nodes.run import Agent, FindUser, user_in_context
from gieok.nodes.state import Data

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class MemoryState(AgentState[Any]):
    # What the turn did, under the names of the graph's output: notices, recalled, masked and so on.
    memory: NotRequired[Annotated[Data, OmitFromInput]]


class MemoryMiddleware(AgentMiddleware[MemoryState, Any, Any]):
    """Recall, masking and learning for an existing agent. List it last, so that it sees the model that is called.

    While the store is down the agent answers without memory, unless `require_store` is set.
    """

    state_schema = MemoryState

    def __init__(
        self,
        memory: Handle,
        *,
        find_user: FindUser = user_in_context,
        knowledge: Sequence[RetrieverLike] = (),
        knowledge_timeout: float = TIMEOUT_SECONDS,
        require_store: bool = False,
    ) -> None:
        self._engine = engine = memory._engine
        stores = OtherStores(knowledge, engine.settings, knowledge_timeout)
        agent = Agent(engine=engine, find_user=find_user, knowledge=stores)
        self._turns = HostedTurns(agent, require_store=require_store)

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: MemoryState, runtime: Runtime[Any]) -> Data:
        messages, report = self._turns.begin(state["messages"])
        update = {"messages": messages, "memory": report}
        # A thread that ends in a reply, as when one agent hands over to the next, is the host's to continue.
        if report["open"] or (state["messages"][-1].type == "ai" and not messages):
            return update
        # The model is not called, so the last turn's structured response would pass for this one's.
        return {**update, "jump_to": "end", **({"structured_response": None} if "structured_response" in state else {})}

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: MemoryState, runtime: Runtime[Any]) -> Data:
        return await in_thread(self.before_agent, state, runtime)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> ExtendedModelResponse[Any]:
        masked, report = self._masked(request)
        return ExtendedModelResponse(handler(masked), report)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        masked, report = await in_thread(self._masked, request)
        return ExtendedModelResponse(await handler(masked), report)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return admitted(self._engine, handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await in_thread(admitted, self._engine, await handler(request))

    def after_agent(self, state: MemoryState, runtime: Runtime[Any]) -> Data:
        return {"memory": self._turns.finish(state["messages"], state.get("memory", {}))}

    async def aafter_agent(self, state: MemoryState, runtime: Runtime[Any]) -> Data:
        return await in_thread(self.after_agent, state, runtime)

    def _masked(self, request: Request) -> tuple[Request, Command[Any]]:
        instructions = text_of(request.system_message) if request.system_message else ""
        state: Any = request.state
        model, prompt, report = self._turns.prepare(
            request.model, instructions, request.tools, request.messages, state.get("memory", {})
        )
        parts: Any = {"model": model, "system_message": prompt[0], "messages": list(prompt[1:])}
        return request.override(**parts), Command(update={"memory": report})
