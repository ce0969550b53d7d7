"""Recall what bears on the user's message."""

from gieok.memory.turn.brief import brief
from gieok.memory.turn.state import Data, Run, TurnState
from gieok.nodes.state import State


def retrieve(state: State, run: Run) -> Data:
    turn = TurnState.resumed(run, state)
    brief(turn)
    return turn.report("recalled", "turn", "notices")
