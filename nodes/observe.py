"""Take in tool results: store them, and learn from how the calls went."""

from gieok.memory.turn import learn
from gieok.memory.turn.state import Data, Run, TurnState
from gieok.nodes.state import State


def observe(state: State, run: Run) -> Data:
    turn = TurnState.resumed(run, state)
    learn.observe(turn)
    return turn.report("notices")
