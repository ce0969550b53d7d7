"""What `langgraph.json` names: the graph and its checkpointer, on the memory that the settings describe."""

import atexit
from contextlib import ExitStack
from typing import Any

from langchain_core.runnables import RunnableConfig

from gieok.graph.guard import GuardedCheckpointer
from gieok.graph.wiring import build_graph
from gieok.memory.engine import Handle
from gieok.memory.opening import open_engine
from gieok.memory.settings import Settings
from gieok.nodes.run import Agent, user_in_context

_closing = ExitStack()
atexit.register(_closing.close)
_engine = open_engine(_closing, Settings.load())


def _find_user(config: RunnableConfig, context: Any) -> str:
    return user_in_context(config, context) or _engine.settings.user


# The server refuses a graph that brings its own checkpointer, and takes ours from `langgraph.json`.
graph = build_graph(Handle(_engine), checkpointer=False, find_user=_find_user)
checkpointer = GuardedCheckpointer(Agent(engine=_engine, find_user=_find_user))
