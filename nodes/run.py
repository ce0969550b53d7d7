"""What a node works with: the agent as it was built, and the run that it is in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from gieok.memory.engine import Engine, Owner
from gieok.memory.errors import InputError
from gieok.memory.language.text import identifier
from gieok.memory.search.context import Entry
from gieok.memory.store.users import Profile
from gieok.nodes.state import State

FindUser = Callable[[RunnableConfig, Any], str | None]
# What other stores have on a question, and the notices about those that failed.
Knowledge = Callable[[Owner, str], tuple[list[Entry], list[str]]]


def from_context(context: Any, name: str) -> Any:
    """A host graph passes its own context, which may be an object, a dict or nothing."""
    return context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)


def user_in_context(config: RunnableConfig, context: Any) -> str | None:
    user_id: str | None = from_context(context, "user_id") or config.get("configurable", {}).get("user_id")
    return user_id


@dataclass(frozen=True, kw_only=True)
class Agent:
    engine: Engine
    find_user: FindUser = user_in_context
    system_prompt: str = ""
    tools: Sequence[Any] = ()
    memory_tools: Sequence[Any] = ()
    knowledge: Knowledge | None = None
    foreign_checkpoints: bool = False  # a checkpointer was given, which erasure cannot reach


@dataclass(frozen=True)
class Run:
    agent: Agent
    config: RunnableConfig
    context: Any

    @property
    def user_id(self) -> str:
        user_id = self.agent.find_user(self.config, self.context)
        if user_id is None:
            raise InputError('Say whose memory to use: pass context={"user_id": "..."}.')
        return identifier(user_id, "user_id")

    @property
    def incognito(self) -> bool:
        return False in (from_context(self.context, "remember"), self._configurable.get("remember"))

    @property
    def thread(self) -> str | None:
        thread = self._configurable.get("thread_id")
        return None if thread is None else identifier(thread, "thread_id")

    @property
    def nested(self) -> bool:
        return "|" in self._configurable.get("checkpoint_ns", "")

    @property
    def hosted(self) -> bool:
        return self.nested or self.agent.foreign_checkpoints

    @property
    def can_interrupt(self) -> bool:
        """Resuming needs a checkpoint, which neither an incognito run nor a host without a checkpointer has."""
        return self._configurable.get("__pregel_checkpointer") is not None and not self.incognito

    @property
    def forked(self) -> bool:
        """Whether the caller chose the checkpoint to start from, as an edit or a regeneration does."""
        return bool(self.config.get("metadata", {}).get("checkpoint_id"))

    def owner(self, state: State) -> Owner:
        """Fenced as of the start of the turn."""
        profile = Profile(**state["turn"]["profile"])
        return Owner(self.agent.engine, self.user_id, profile=profile, incognito=self.incognito)

    @property
    def _configurable(self) -> Mapping[str, Any]:
        return self.config.get("configurable", {})


def question_in(state: State) -> BaseMessage:
    asked = (message for message in reversed(state.get("messages", [])) if isinstance(message, HumanMessage))
    return next(asked, HumanMessage(""))
