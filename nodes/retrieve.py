"""Recall what bears on the user's message."""

from dataclasses import asdict

from gieok.memory.conversation.briefing import brief
from gieok.memory.conversation.messages import text_of
from gieok.memory.conversation.window import load_window
from gieok.memory.errors import ErasedMeanwhileError
from gieok.nodes.run import Run, question_in
from gieok.nodes.state import Data, State


def retrieve(state: State, run: Run) -> Data:
    question, session = question_in(state), state["turn"]["session"]
    while True:
        owner = run.owner(state).fenced()
        try:
            entries = brief(owner, session, text_of(question), load_window(owner, session), question.id)
        except ErasedMeanwhileError:
            continue
        turn = {**state["turn"], "profile": vars(owner.profile)}
        return {"recalled": [asdict(entry) for entry in entries], "turn": turn}
