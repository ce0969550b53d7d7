"""Taking back what an abandoned branch of a conversation taught."""

from collections.abc import Sequence

from gieok.memory.records import Episode
from gieok.memory.store import episodes, memories, sessions, work
from gieok.memory.store.transaction import Transaction


def retire(tx: Transaction, session_id: str, abandoned: Sequence[Episode]) -> None:
    """The episodes stay, hidden, since the user can switch back to their branch."""
    if not abandoned:
        return
    ids = [episode.id for episode in abandoned]
    episodes.flag(tx, ids, "retired")
    work.finish(tx, "extract", ids)
    taught = memories.drop_sources_in(tx, ids)
    supported = {source.memory for source in memories.sources(tx, taught)}
    for memory in memories.with_ids(tx, taught - supported):
        memories.withdraw(tx, memory)
    memories.reinstate(tx, ids)
    session = sessions.get(tx, session_id)
    if session and session.summarised_through >= min(episode.position for episode in abandoned):
        sessions.set_summary(tx, session_id, "", 0)
