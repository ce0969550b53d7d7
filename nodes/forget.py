"""The three nodes of forgetting: preview, confirm, erase."""

from langgraph.types import interrupt

from gieok.memory.turn import forget
from gieok.memory.turn.messages import text_of
from gieok.memory.turn.state import Data, Run, TurnState
from gieok.nodes.state import State


def preview(state: State, run: Run) -> Data:
    turn = TurnState.resumed(run, state)
    forget.preview(turn)
    return {"messages": turn.written, **turn.report("turn", "erasure")}


def confirm(state: State, run: Run) -> Data:
    """A resumed node runs again from its top, so this one does nothing but ask."""
    turn = TurnState.resumed(run, state)
    forget.take_answer(turn, interrupt({"text": text_of(turn.messages[-1]), **(turn.erasure or {})}))
    return turn.report("turn")


def erase(state: State, run: Run) -> Data:
    turn = TurnState.resumed(run, state)
    forget.erase(turn)
    return {"messages": turn.written, **turn.report("erasure")}
