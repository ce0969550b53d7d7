"""A host's copy of a conversation, which outlives erasure and may come back under fresh message ids."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from gieok.memory.conversation.messages import turns_of
from gieok.memory.engine import Owner
from gieok.memory.language.phrases import phrase
from gieok.memory.language.text import MAX_CHARACTERS
from gieok.memory.records import Turn
from gieok.memory.store import episodes, hosted, users
from gieok.memory.store.transaction import Transaction

ERASED = "[erased]"

_QUESTIONS = ("forget_confirm", "forget_which")
_OUTCOMES = ("forget_nothing", "forget_declined", "forget_stale", "forget_store_down")
_TURNS_COMPARED = 40


def continued_session(owner: Owner, turns: Sequence[Turn]) -> str | None:
    """The session that a history under fresh ids goes on from."""
    texts = [owner.engine.scrub(turn.text[:MAX_CHARACTERS]).text for turn in turns[-_TURNS_COMPARED:-1]]
    with owner.read() as tx:
        if session := hosted.session_ending_with(tx, texts):
            return session
        opens_with_request = _says(turns[-2], _QUESTIONS) and not without_forgetting(turns[:-1])
        asking = hosted.asking_before_any_message(tx) if opens_with_request else []
    # With two, a yes could confirm the other one.
    return asking[0] if len(asking) == 1 else None


def without_forgetting(turns: Sequence[Turn]) -> list[Turn]:
    """A request to forget and its preview quote the very thing, and under fresh ids only their words show them."""
    replies = {index for index, turn in enumerate(turns) if _says(turn, _QUESTIONS + _OUTCOMES)}
    return [turn for index, turn in enumerate(turns) if index not in replies and index + 1 not in replies]


def asks_about_forgetting(reply: str) -> bool:
    return _says(Turn("assistant", reply), _QUESTIONS)


def mark_aside(tx: Transaction, session: str, refs: Sequence[str]) -> None:
    """Tells incognito messages from erased ones, until the next erasure."""
    episodes.bury(tx, _aside(tx, session), refs)


def showable(owner: Owner, session: str, trips: Sequence[Sequence[BaseMessage]]) -> list[Sequence[BaseMessage]]:
    """For an incognito turn, which has only the thread to go by: the round trips that may still reach the model."""
    refs = [turn.ref for trip in trips for turn in turns_of(trip) if turn.ref]
    with owner.read() as tx:
        gone = episodes.erased_refs(tx, session, refs) - episodes.erased_refs(tx, _aside(tx, session), refs)
        stored = episodes.with_refs(tx, session, refs)
    remote = not owner.engine.chats_locally
    withheld = gone | {ref for ref, episode in stored.items() if episode.redacted or (episode.local_only and remote)}
    return [trip for trip in trips if not any(message.id in withheld for message in trip)]


def without_erased(owner: Owner, session: str, trip: Sequence[BaseMessage]) -> list[BaseMessage]:
    """A round trip under way, which an erasure may have overtaken while it waited in a host's checkpoint."""
    refs = [turn.ref for turn in turns_of(trip) if turn.ref]
    with owner.read() as tx:
        stored = episodes.with_refs(tx, session, refs)
        left = dict.fromkeys(episodes.erased_refs(tx, session, set(refs) - stored.keys()), ERASED)
    left |= {ref: episode.text for ref, episode in stored.items() if episode.redacted}

    def cleared(message: BaseMessage) -> BaseMessage:
        content = left.get(message.id or "", message.content)
        if isinstance(message, AIMessage):
            return AIMessage(content, id=message.id, tool_calls=[{**call, "args": {}} for call in message.tool_calls])
        return message.model_copy(update={"content": content})

    return list(map(cleared, trip) if left else trip)


def _aside(tx: Transaction, session: str) -> str:
    return f"{session}\0aside {users.profile(tx).erasures}"


def _says(turn: Turn, names: Sequence[str]) -> bool:
    return turn.role == "assistant" and any(phrase(name, like) in turn.text for name in names for like in ("a", "가"))
