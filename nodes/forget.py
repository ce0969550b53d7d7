"""The three steps of forgetting: preview, confirm, erase."""

from langchain_core.messages import RemoveMessage
from langgraph.types import interrupt

from gieok.memory.conversation.messages import note, text_of
from gieok.memory.engine import Owner
from gieok.memory.privacy.erasure import dialogue
from gieok.memory.privacy.erasure.plan import Receipt
from gieok.memory.privacy.requests import is_clear_yes
from gieok.nodes.run import Run, question_in
from gieok.nodes.state import Data, State


def preview(state: State, run: Run) -> Data:
    reply = dialogue.ask(_owner(run), state["turn"]["session"], text_of(question_in(state)))
    # Where the graph cannot be interrupted, the next message gives the answer.
    waits = reply.receipt is not None and run.can_interrupt
    turn = {**state["turn"], "route": "confirm" if waits else "done"}
    return {"messages": [note(reply.text)], "turn": turn, "erasure": _report(reply.receipt)}


def confirm(state: State, run: Run) -> Data:
    """A resumed node runs again from its top, so this one does nothing but ask."""
    answer = interrupt({"text": text_of(state["messages"][-1]), **(state.get("erasure") or {})})
    agreed = answer is True or (isinstance(answer, str) and is_clear_yes(answer))
    return {"turn": {**state["turn"], "route": "erase" if agreed else "decline"}}


def erase(state: State, run: Run) -> Data:
    owner, session, like = _owner(run), state["turn"]["session"], text_of(question_in(state))
    agreed = state["turn"]["route"] == "erase"
    reply = dialogue.carry_out(owner, session, like) if agreed else dialogue.withdraw(owner, session, like)
    # The thread starts again from its episodes. A host's messages are not ours to remove.
    cleared = (
        [RemoveMessage(message.id or "") for message in state["messages"]] if reply.receipt and not run.nested else []
    )
    return {"messages": [*cleared, note(reply.text)], "erasure": _report(reply.receipt)}


def _owner(run: Run) -> Owner:
    return Owner(run.agent.engine, run.user_id, incognito=run.incognito)


def _report(receipt: Receipt | None) -> Data | None:
    if receipt is None:
        return None
    left = {
        "hosts": list(receipt.hosts),
        "host_threads": list(receipt.host_threads),
        "remaining": list(receipt.remaining),
    }
    return {"id": receipt.id, "scope": receipt.scope, "counts": receipt.counts, **(left if receipt.id else {})}
