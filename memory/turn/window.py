"""The part of a session that the model sees word for word: all that the summary does not cover yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from gieok.memory.lifecycle.summarise import fold, round_trips
from gieok.memory.owner import Owner
from gieok.memory.records import Episode
from gieok.memory.store import episodes, erasure_log, sessions
from gieok.memory.turn.messages import (
    ERASED,
    answers_every_call,
    is_ours,
    rebuilt,
    refs_of,
    split_round_trips,
    turns_of,
)
from gieok.memory.turn.threads import set_aside

# Beyond this many windows of backlog, the summary is not waited for.
_LONGEST_BACKLOG = 6


@dataclass(frozen=True)
class Window:
    summary: str = ""
    summarised_through: int = 0
    episodes: Sequence[Episode] = ()
    session: str = ""
    erased_at: datetime | None = None  # when the user last erased anything

    def before(self, ref: str | None) -> list[Episode]:
        """When a reply is regenerated, the first one is still there, after its question."""
        return list(takewhile(lambda episode: ref is None or episode.ref != ref, self.episodes))


def load_window(owner: Owner, session_id: str) -> Window:
    window = _stored(owner, session_id)
    if len(round_trips(window.episodes)) <= _LONGEST_BACKLOG * owner.settings.window or owner.asker.incognito:
        return window
    # A long recorded session, or a model that keeps failing: the built-in mind catches up without a model call.
    fold(owner, session_id, owner.engine.builtin_mind())
    return _stored(owner, session_id)


def shown_messages(owner: Owner, window: Window, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The episodes are the truth. Where the thread's messages agree, they serve, for their tool calls and images."""
    *earlier, current = split_round_trips([message for message in messages if not isinstance(message, SystemMessage)])
    if owner.asker.incognito:
        whole = [trip for trip in _showable(owner, window.session, earlier) if answers_every_call(trip)]
        return [message for trip in whole for message in _without_ours(trip)] + current
    by_opening = {trip[0].id: trip for trip in earlier}
    shown: list[BaseMessage] = []
    for stored in round_trips(window.before(current[0].id)):
        allowed = list(filter(owner.asker.sees, stored))
        trip = by_opening.get(stored[0].ref)
        # A call's arguments are in no episode, so a host's copy of them may hold what has been erased since.
        if trip and window.erased_at and stored[0].stored_at <= window.erased_at:
            trip = None if any(isinstance(message, ToolMessage) for message in trip) else trip
        shown += _without_ours(trip) if trip and _agrees(trip, allowed) else rebuilt(allowed)
    return shown + (_without_erased(owner, window.session, current) if window.erased_at else current)


def covered_messages(owner: Owner, session_id: str, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Those that a checkpoint no longer needs, since the summary covers them."""
    trips = split_round_trips([message for message in messages if not isinstance(message, SystemMessage)])
    oldest = trips[: -owner.settings.window]
    if not oldest:
        return []
    with owner.read() as tx:
        session = sessions.get(tx, session_id)
        stored = episodes.with_refs(tx, session_id, [trip[0].id or "" for trip in oldest])
    uncovered = {ref for ref, episode in stored.items() if session and episode.position > session.summarised_through}
    return [message for trip in oldest if trip[0].id not in uncovered for message in trip]


def has_local_only(owner: Owner, session_id: str) -> bool:
    with owner.read() as tx:
        return sessions.window_has_local_only(tx, session_id)


def _stored(owner: Owner, session_id: str) -> Window:
    with owner.read() as tx:
        session = sessions.get(tx, session_id)
        erased_at = next((erasure.erased_at for erasure in erasure_log.latest(tx, 1)), None)
        if session is None:
            return Window(session=session_id, erased_at=erased_at)
        through = session.summarised_through
        return Window(
            session.summary, through, episodes.of_session(tx, session_id, after=through), session_id, erased_at
        )


def _agrees(trip: Sequence[BaseMessage], stored: Sequence[Episode]) -> bool:
    refs = [turn.ref for turn in turns_of(trip)]
    whole = not any(episode.redacted for episode in stored)
    return whole and refs == [episode.ref for episode in stored] and answers_every_call(trip)


def _without_ours(trip: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Earlier look-ups in the store are left out: what they found may since have been corrected or erased."""
    ours = {message.tool_call_id for message in trip if isinstance(message, ToolMessage) and is_ours(message)}
    kept: list[BaseMessage] = []
    for message in (message for message in trip if not is_ours(message)):
        if isinstance(message, AIMessage) and any(call["id"] in ours for call in message.tool_calls):
            calls = [call for call in message.tool_calls if call["id"] not in ours]
            kept += [AIMessage(message.text, tool_calls=calls)] if calls or message.text else []
        else:
            kept.append(message)
    return kept


def _showable(owner: Owner, session: str, trips: Sequence[Sequence[BaseMessage]]) -> list[Sequence[BaseMessage]]:
    """For an incognito turn, which has only the thread to go by: the round trips that may still reach the model."""
    refs = [turn.ref for trip in trips for turn in turns_of(trip) if turn.ref]
    with owner.read() as tx:
        gone = episodes.erased_refs(tx, session, refs) - episodes.erased_refs(tx, set_aside(tx, session), refs)
        stored = episodes.with_refs(tx, session, refs)
    withheld = gone | {ref for ref, episode in stored.items() if episode.redacted or not owner.asker.sees(episode)}
    return [trip for trip in trips if not any(message.id in withheld for message in trip)]


def _without_erased(owner: Owner, session: str, trip: Sequence[BaseMessage]) -> list[BaseMessage]:
    """A round trip under way, which an erasure may have overtaken while it waited in a host's checkpoint."""
    refs = refs_of(turns_of(trip))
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
