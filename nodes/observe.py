"""Take in tool results: drop their secrets, store them, and learn from failures."""

from itertools import takewhile

from langchain_core.messages import AIMessage, ToolMessage

from gieok.memory.conversation.messages import is_ours, scrubbed_message
from gieok.memory.lifecycle.failures import learn_failure
from gieok.nodes.keeping import postponed_on_failure, store_messages
from gieok.nodes.run import Run
from gieok.nodes.state import Data, State


def observe(state: State, run: Run) -> Data:
    owner, messages = run.owner(state), state["messages"]
    results = [
        result
        for result in takewhile(lambda last: last.type == "tool", messages[::-1])
        if isinstance(result, ToolMessage)
    ]
    calls = {call["id"]: call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls}
    with postponed_on_failure(state) as notices:
        notices += store_messages(state, run, [])
        for result in results:
            if result.status == "error" and not is_ours(result) and not owner.incognito and result.id:
                learn_failure(owner, state["turn"]["session"], result.id, calls[result.tool_call_id])
    scrubbed = [clean for result in results if (clean := scrubbed_message(owner.engine, result)[0]) != result]
    return {"messages": scrubbed, "notices": [*state.get("notices", []), *notices]}
