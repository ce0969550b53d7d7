"""Turning feedback that recurs across sessions into rules that wait for approval."""

from gieok.memory.engine import Owner
from gieok.memory.language.cues import is_sensitive
from gieok.memory.records import Kept, Source, new_id
from gieok.memory.search.indexing import index_memories, prepare
from gieok.memory.store import episodes, memories, work

_RECENT_FEEDBACK = 30


def suggest_rules(owner: Owner, session: str) -> list[Kept]:
    now = owner.now()
    with owner.read() as tx:
        due = work.get(tx, "consolidate", session)
        feedback, rules = episodes.with_feedback(tx, _RECENT_FEEDBACK), memories.rules(tx)
    sessions = {episode.session for episode in feedback}
    if not due or session not in sessions or len(sessions) < 2:
        return []
    habits = [
        habit
        for habit in owner.mind.find_habits(feedback, rules)
        if len({episode.session for episode in habit.evidence}) > 1
        and habit.text.strip()
        and not is_sensitive(habit.text)
    ]
    texts = [owner.engine.scrub(habit.text).text for habit in habits]
    prepared = prepare(owner, texts)
    suggested = []
    with owner.write() as tx:
        # Feedback supports one suggestion only, so a second run, or one that the user erased, suggests nothing again.
        unspent = set(episodes.with_feedback(tx, _RECENT_FEEDBACK))
        for habit, text, ready in zip(habits, texts, prepared, strict=True):
            if not unspent.issuperset(habit.evidence) or any(rule.text == text for rule in rules):
                continue
            said_at = max(episode.said_at for episode in habit.evidence)
            rule = Kept(
                id=new_id(),
                kind="rule",
                text=text,
                said_at=said_at,
                confirmed_at=said_at,
                stored_at=now,
                status="candidate",
                origin="inferred",
                session=session,
            )
            memories.save(tx, rule)
            index_memories(tx, [rule], [ready])
            for episode in habit.evidence:
                memories.add_source(tx, Source.whole(episode, rule.id))
            episodes.flag(tx, [episode.id for episode in habit.evidence], "feedback", False)
            suggested.append(rule)
    return suggested
