"""Ask the mind what the user's new messages assert."""

from dataclasses import asdict

from gieok.memory.conversation.messages import turns_of
from gieok.memory.conversation.threads import to_mine
from gieok.memory.lifecycle.learn import propose
from gieok.nodes.keeping import postponed_on_failure
from gieok.nodes.run import Run
from gieok.nodes.state import Data, State


def extract(state: State, run: Run) -> Data:
    owner = run.owner(state)
    if owner.incognito or owner.settings.extraction == "background":
        return {"extracted": []}
    extracted = []
    with postponed_on_failure(state) as notices:
        for episode in to_mine(owner, state["turn"]["session"], turns_of(state["messages"])):
            extracted.append({"episode": episode, "proposals": [asdict(found) for found in propose(owner, episode)]})
    return {"extracted": extracted, "notices": [*state.get("notices", []), *notices]}
