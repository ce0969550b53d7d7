"""Take in tool results: store them, and learn from how the calls went."""

from itertools import takewhile

from langchain_core.messages import AIMessage, ToolMessage

from gieok.memory.conversation.messages import is_ours
from gieok.memory.lifecycle.failures import learn_failure, learn_success
from gieok.nodes.keeping import postponed_on_failure, store_messages
from gieok.nodes.run import Run
from gieok.nodes.state import Data, State


def observe(state: State, run: Run) -> Data:
    owner, messages = run.owner(state), state["messages"]
    latest = takewhile(lambda last: last.type == "tool", messages[::-1])
    results = [result for result in latest if isinstance(result, ToolMessage) and not is_ours(result)]
    calls = {call["id"]: call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls}
    with postponed_on_failure(state) as notices:
        notices += store_messages(state, run, [])
        for result in results:
            if owner.incognito or (call := calls.get(result.tool_call_id)) is None:
                continue
            if result.status == "error":
                learn_failure(owner, state["turn"]["session"], result.id or "", call)
            else:
                learn_success(owner, call)
    return {"notices": [*state.get("notices", []), *notices]}
