"""Remove secrets, store each new message once, and route."""

from gieok.memory.turn import receive as step
from gieok.memory.turn.state import Data, Run, TurnState
from gieok.nodes.state import State


def receive(state: State, run: Run) -> Data:
    turn = TurnState(run, list(state.get("messages", [])), ending=bool(state.get("end_session")))
    step.receive(turn)
    # All of the report, which also clears the last turn's.
    return {"messages": turn.written, **turn.report()}
