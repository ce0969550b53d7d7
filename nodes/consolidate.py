"""End the session."""

from gieok.memory.language.phrases import phrase
from gieok.memory.lifecycle.consolidate import end_session
from gieok.nodes.keeping import postponed_on_failure
from gieok.nodes.run import Run
from gieok.nodes.state import Data, State


def consolidate(state: State, run: Run) -> Data:
    owner = run.owner(state)
    report = None
    with postponed_on_failure(state) as notices:
        if not owner.incognito:
            done = end_session(owner, state["turn"]["session"])
            report = {**vars(done), "suggested": [rule.id for rule in done.suggested]}
            notices += [phrase("suggested_rule", rule.text, id=rule.id, text=rule.text) for rule in done.suggested]
    return {"consolidated": report, "notices": [*state.get("notices", []), *notices]}
