"""Build the turn's prompt, with placeholders for all that identifies someone."""

from contextlib import suppress

from langchain_core.messages import messages_from_dict, messages_to_dict

from gieok.memory.conversation.prompt import masked_prompt
from gieok.memory.conversation.window import load_window
from gieok.memory.errors import ErasedMeanwhileError
from gieok.memory.privacy.gateway.outgoing import Outgoing
from gieok.memory.privacy.masking import count_types
from gieok.memory.search.context import Entry
from gieok.nodes.run import Run
from gieok.nodes.state import Data, State


def mask_pii(state: State, run: Run) -> Data:
    if run.agent.engine.chat is None:
        # Nothing leaves the process, so nothing needs masking.
        return {"masked": {}}
    with suppress(ErasedMeanwhileError):
        outgoing = _build(state, run)
        # As plain data: LangGraph would stream any message that it finds in an update.
        prompt = {"messages": messages_to_dict(outgoing.messages), "key": outgoing.key, "items": outgoing.items}
        return {"prompt": prompt, "masked": count_types(outgoing.key)}
    return {"prompt": None}


def prompt_for(state: State, run: Run) -> Outgoing:
    """A run that starts from a checkpoint after this node has to build the prompt again."""
    prompt = state.get("prompt")
    return (
        Outgoing(messages_from_dict(prompt["messages"]), prompt["key"], prompt["items"])
        if prompt
        else _build(state, run)
    )


def _build(state: State, run: Run) -> Outgoing:
    owner = run.owner(state)
    entries = [Entry(**entry) for entry in state.get("recalled", [])]
    window = load_window(owner, state["turn"]["session"])
    return masked_prompt(owner, window, state["messages"], entries, run.agent.system_prompt)
