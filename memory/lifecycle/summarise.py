"""The rolling summary: round trips that leave the window fold into it."""

from collections.abc import Sequence
from itertools import chain

from gieok.memory.lifecycle.jobs import retried_on_failure
from gieok.memory.owner import Owner
from gieok.memory.proposals import Mind
from gieok.memory.records import Episode
from gieok.memory.store import episodes, sessions, work
from gieok.memory.store.visibility import ANY_MODEL

_ROUND_TRIPS_PER_CALL, _MOST_CALLS = 5, 5


def round_trips(turns: Sequence[Episode]) -> list[list[Episode]]:
    """Each begins with the user's message, so a cut between two never parts a tool call from its result."""
    trips: list[list[Episode]] = []
    for turn in turns:
        if turn.role == "user" or not trips:
            trips.append([])
        trips[-1].append(turn)
    return trips


def summarise(owner: Owner, session: str) -> None:
    with owner.read() as tx:
        backlog = sessions.unsummarised_round_trips(tx, session) - owner.settings.window
    # After an erasure a whole session is due again, and a model call for every few turns of it could cost a fortune.
    if (excess := backlog - _MOST_CALLS * _ROUND_TRIPS_PER_CALL) > 0:
        fold(owner, session, owner.engine.builtin_mind(), excess)
    with retried_on_failure(owner, "summarise", session):
        while fold(owner, session, owner.mind, _ROUND_TRIPS_PER_CALL):
            pass


def fold(owner: Owner, session_id: str, mind: Mind, at_most: int | None = None) -> bool:
    """Fold the oldest round trips beyond the window, and return whether to look again."""
    with owner.read() as tx:
        session = sessions.get(tx, session_id)
        trips = round_trips(episodes.of_session(tx, session_id, after=session.summarised_through)) if session else []
    oldest = list(chain.from_iterable(trips[: -owner.settings.window][:at_most]))
    if session is None or not oldest:
        with owner.write() as tx:
            unchanged = sessions.get(tx, session_id) == session
            if unchanged:
                work.finish(tx, "summarise", [session_id])
            return not unchanged
    shared = list(filter(ANY_MODEL.sees, oldest))
    summary = owner.engine.without_secrets(mind.summarise(session.summary, shared)) if shared else session.summary
    if owner.engine.chat:
        # The detector remembers, which spares the next turn reading the summary for names.
        owner.engine.detector.find(summary)
    with owner.write() as tx:
        current = sessions.get(tx, session_id)
        still_oldest = episodes.of_session(tx, session_id, after=session.summarised_through, limit=len(oldest))
        if current and current.summarised_through == session.summarised_through and _ids(still_oldest) == _ids(oldest):
            sessions.set_summary(tx, session_id, summary, oldest[-1].position)
    return True


def _ids(turns: Sequence[Episode]) -> list[str]:
    return [turn.id for turn in turns]
