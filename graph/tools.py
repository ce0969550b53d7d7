"""Tools with which a chat model looks into the memory by itself."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.prebuilt import ToolRuntime

from gieok.memory.conversation.messages import own_id
from gieok.memory.conversation.reading import read_whole, search_again
from gieok.memory.engine import Owner
from gieok.memory.errors import InputError, NotFoundError
from gieok.memory.search.context import Entry

Runtime = ToolRuntime[Any, Any]
# The user on whose behalf a tool runs, and their session.
Caller = Callable[[Runtime], tuple[Owner, str]]


def reading_tools(caller: Caller) -> list[BaseTool]:
    @tool
    def search_memory(query: str, runtime: Runtime) -> ToolMessage:
        """Search the user's past conversations, facts and documents, when the memory block lacks what you need.

        The query may name a period, such as "last March".
        """
        return _result(runtime, lambda: search_again(*caller(runtime), query))

    @tool
    def read_memory(id: str, runtime: Runtime, part: int = 1) -> ToolMessage:
        """Read a whole message or document by the id of its excerpt. A very long one comes in numbered parts."""
        return _result(runtime, lambda: [read_whole(*caller(runtime), id, part)])

    return [search_memory, read_memory]


def _result(runtime: Runtime, find: Callable[[], Sequence[Entry]]) -> ToolMessage:
    try:
        entries = find()
        text = "\n\n".join(map(_described, entries)) or "Nothing was found."
    except (InputError, NotFoundError) as error:
        entries, text = [], str(error)
    artifact = [asdict(replace(entry, text="")) for entry in entries]
    return ToolMessage(text, tool_call_id=runtime.tool_call_id, id=own_id(), artifact=artifact)


def _described(entry: Entry) -> str:
    # Quoted by line and not as JSON, since the result is masked afterwards and an escape would hide a name's edge.
    heading = ", ".join([f"{entry.kind} {entry.id}", entry.date, f"from {entry.source}", *entry.notes])
    return "\n> ".join([" ".join(heading.split()), *entry.text.splitlines()])
