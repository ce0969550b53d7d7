"""The second step: choose what the model is told from memory. That is rules, core facts and this message's hits."""

from collections.abc import Sequence
from dataclasses import replace

from gieok.memory.errors import ErasedMeanwhileError
from gieok.memory.language.text import MAX_CHARACTERS
from gieok.memory.lifecycle.tool_failures import latest_failures
from gieok.memory.owner import Owner
from gieok.memory.search.recall import find, note_use
from gieok.memory.search.results import Hit, Query
from gieok.memory.store import memories
from gieok.memory.store.visibility import ANY_MODEL
from gieok.memory.turn.entries import ALWAYS, Entry, entry_for_hit, entry_for_memory, fit
from gieok.memory.turn.messages import question_in
from gieok.memory.turn.state import TurnState
from gieok.memory.turn.window import load_window

_CORE_IMPORTANCE, _CORE_FACTS, _PASSING = 0.8, 6, 10
_HITS = 12
_RECENT_TURNS = 4


def brief(turn: TurnState) -> None:
    """It also moves the turn's fence up, since nothing that was read before it is used again."""
    while True:
        owner = turn.owner.fenced()
        turn.profile = owner.profile or turn.profile
        try:
            turn.recalled = _briefing(owner, turn)
        except ErasedMeanwhileError:
            continue
        return


def _briefing(owner: Owner, turn: TurnState) -> list[Entry]:
    knowledge = turn.run.agent.knowledge
    elsewhere, notices = knowledge(owner, turn.question) if knowledge else ([], [])
    turn.notices += [notice for notice in notices if notice not in turn.notices]
    failures = _failures(owner, turn)
    query = _query(owner, turn)
    hits = find(owner, query).hits if query.text.strip() else ()
    extra = [*failures, *elsewhere]
    given = fit(_entries(owner, hits), extra, owner.settings.context_tokens)
    own = [entry for entry in given if entry not in extra]
    note_use(owner, {entry.id: hits[entry.rank - 1].why if entry.rank else ALWAYS for entry in own})
    recalled = {entry.id for entry in own}
    return [entry for entry in given if not (entry in failures and entry.id in recalled)]


def _query(owner: Owner, turn: TurnState) -> Query:
    window = load_window(owner, turn.session)
    earlier = window.before(question_in(turn.messages).id)
    # A chat model sees the window anyway; the built-in mind has only its hits.
    in_prompt = window.summarised_through if owner.engine.chat or not earlier else earlier[-1].position
    return Query(
        text=turn.question[:MAX_CHARACTERS],  # markers can be longer than the secrets were
        k=_HITS,
        recent=tuple(episode.text for episode in earlier[-_RECENT_TURNS:] if ANY_MODEL.sees(episode)),
        asked_after=None if owner.asker.incognito else in_prompt,
    )


def _entries(owner: Owner, hits: Sequence[Hit]) -> list[Entry]:
    now = owner.now()
    with owner.read() as tx:
        always = [
            *memories.rules_in_force(tx),
            *memories.latest_passing(tx, _PASSING),
            *memories.core_facts(tx, _CORE_IMPORTANCE, _CORE_FACTS),
        ]
        found = {kept.id: kept for kept in memories.with_ids(tx, [hit.id for hit in hits if hit.kind != "episode"])}
        conflicts = memories.conflicts(tx, of=[*found, *(kept.id for kept in always)])
        seen = memories.seen(tx, [kept.id for pair in conflicts for kept in pair])

    entries = {kept.id: entry_for_memory(kept, now, owner.settings) for kept in always}
    for rank, hit in enumerate(hits, 1):
        recalled = entry_for_hit(hit, rank, found.get(hit.id), now, owner.settings)
        if hit.id in entries:
            entries[hit.id] = replace(entries[hit.id], why=recalled.why, rank=rank, score=hit.score)
        else:
            entries[hit.id if hit.kind != "document" else f"{hit.id} {len(entries)}"] = recalled
    for pair in (pair for pair in conflicts if all(kept.id in seen for kept in pair)):
        for kept, other in (pair, pair[::-1]):
            entry = entries.get(kept.id) or entry_for_memory(kept, now, owner.settings)
            entries[kept.id] = replace(entry, notes=(*entry.notes, f"in open conflict with {other.id}"), core=True)
    return list(entries.values())


def _failures(owner: Owner, turn: TurnState) -> list[Entry]:
    names, now = [tool.name for tool in turn.run.agent.tools if hasattr(tool, "name")], owner.now()
    return [
        replace(entry_for_memory(failure, now, owner.settings), why="a recent failure of one of the agent's tools")
        for failure in latest_failures(owner, names)
    ]
