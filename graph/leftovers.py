"""What is left of erased words in a host's checkpoint. A receipt has no content, so the store's messages decide."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import Interrupt

from gieok.graph.scrubbing import rewrite_all
from gieok.memory.conversation.hosts import ERASED
from gieok.memory.conversation.messages import is_ours, text_of
from gieok.memory.language.sentences import sentences

# The channels in which a turn reports what it recalled and learned.
_REPORTS: dict[str, Any] = {"notices": [], "recalled": [], "extracted": [], "reconciled": [], "consolidated": None}
# A shorter sentence, such as "Yes.", turns up inside other texts by chance.
_TELLING_LENGTH = 10


class Leftovers:
    def __init__(self, messages: Collection[BaseMessage], texts: Mapping[tuple[str | None, str], str]) -> None:
        """`texts` has what is left of each message, by its id and text, that the store no longer holds as it is."""
        ours = {(message.id, text_of(message)): ERASED for message in messages if is_ours(message)}
        self._texts = {**texts, **ours}
        intact = {text_of(message) for message in messages if (message.id, text_of(message)) not in self._texts}
        self._whole = {old: new for (_, old), new in self._texts.items() if old.strip() and old not in intact}
        self._left = "\n".join(dict.fromkeys(map(self._text_left, messages))).casefold()
        lost = {old[start:end] for (_, old) in texts for start, end in sentences(old)}
        held = "\n".join([*texts.values(), *(text for text in intact if text in lost)])
        self._sentences = sorted((text for text in lost if len(text) >= _TELLING_LENGTH and text not in held), key=len)
        self._answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}

    def removed(self, channel: str, value: Any) -> Any:
        if channel in _REPORTS:
            return _REPORTS[channel]
        if isinstance(value, dict) and "turn" in value and "recalled" in value:
            value = {name: _REPORTS.get(name, report) for name, report in value.items()}
        return rewrite_all(value, self._text, self._replaced)

    def _text(self, text: str) -> str:
        """Raw input has no message ids yet, and a host's other channels may hold copies."""
        if text in self._whole:
            return self._whole[text]
        for sentence in reversed(self._sentences):
            text = text.replace(sentence, ERASED)
        return text

    def _text_left(self, message: BaseMessage) -> str:
        return self._texts.get((message.id, text_of(message)), text_of(message))

    def _replaced(self, value: Any) -> Any:
        match value:
            case BaseMessage():
                return self._message(value)
            case {"type": "tool_call", "id": call, "args": dict()} if call in self._answered:
                return self._call(value)
            case Interrupt(value={"text": _, "scope": _, "counts": _}):
                return Interrupt({**value.value, "text": ERASED}, id=value.id)
            case _:
                return value

    def _message(self, message: BaseMessage) -> BaseMessage:
        changes: dict[str, Any] = {}
        if (left := self._texts.get((message.id, text_of(message)))) is not None:
            changes = {"content": left, **({"artifact": None} if isinstance(message, ToolMessage) else {})}
        if isinstance(message, AIMessage) and any(call["id"] in self._answered for call in message.tool_calls):
            changes = {"content": self._text_left(message), "tool_calls": list(map(self._call, message.tool_calls))}
        # Providers keep the raw calls and the reasoning in these.
        return (
            message.model_copy(update={**changes, "additional_kwargs": {}, "response_metadata": {}})
            if changes
            else message
        )

    def _call(self, call: Any) -> Any:
        """No episode holds a call's arguments, so only those stay that the remaining messages give anyway."""
        said = {name: str(value).casefold() in self._left for name, value in call["args"].items()}
        return {**call, "args": {name: value if said[name] else ERASED for name, value in call["args"].items()}}


def messages_in(values: Iterable[Any]) -> list[BaseMessage]:
    """Each version of each message that has an id."""
    found: dict[tuple[str, str], BaseMessage] = {}

    def note(value: Any) -> Any:
        if isinstance(value, BaseMessage) and value.id:
            found.setdefault((value.id, text_of(value)), value)
        return value

    rewrite_all(list(values), str, note)
    return list(found.values())
