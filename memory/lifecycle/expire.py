"""How long things are kept, and letting go of the unused. Old episodes fold into their month's digest first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import takewhile

from gieok.memory.lifecycle.jobs import retried_on_failure
from gieok.memory.owner import Owner
from gieok.memory.records import LEARNED_KINDS, Episode, Kept, Kind, Source, new_id
from gieok.memory.settings import Settings
from gieok.memory.store import checkpoints, episodes, erasure_log, expiry, memories, sessions, work
from gieok.memory.store.transaction import Transaction
from gieok.memory.store.visibility import ANY_MODEL

_EPISODES_PER_CALL = 30
_FALLBACK_LENGTH = 200
# An idle thread then keeps its last checkpoint only.
_EDITABLE_FOR = timedelta(days=7)


def expiring(owner: Owner, by: datetime) -> dict[str, int]:
    """How many of each kind will have expired by then, unless they are used or pinned first."""
    with owner.read() as tx:
        counts: Counter[str] = Counter(memory.kind for memory in _expired_memories(tx, owner, by))
        counts["episode"] = sum(_expired_sessions(tx, owner, by).values())
    return dict(+counts)


def drop_expired(owner: Owner) -> dict[str, int]:
    """Drop the expired memories, and make a digest due for each session with expired episodes."""
    now = owner.now()
    with owner.write() as tx:
        expired = _expired_memories(tx, owner, now)
        memories.delete(tx, [memory.id for memory in expired])
        if expired:
            episodes.bury(tx, episodes.EXPIRED, [memory.id for memory in expired])
        unscheduled = [session for session in _expired_sessions(tx, owner, now) if not work.get(tx, "digest", session)]
        work.schedule(tx, "digest", unscheduled, now)
        erasure_log.lapse_requests(tx, now - erasure_log.ANSWER_WITHIN)
        for thread in checkpoints.idle_threads(tx, now - _EDITABLE_FOR):
            checkpoints.prune(tx, thread, keep=1, slack=1)
    return dict(Counter(memory.kind for memory in expired))


def digest(owner: Owner, session: str) -> int:
    """Fold a session's expired episodes into digests, and return how many went."""
    now, span = owner.now(), lifetime("episode", owner.settings)
    folded = 0
    with retried_on_failure(owner, "digest", session):
        while span and (batch := _next_batch(owner, session, now - span)):
            folded += _fold(owner, batch, now, now - span)
    with owner.write() as tx:
        work.finish(tx, "digest", [session])
    return folded


def lifetime(kind: Kind, settings: Settings) -> timedelta | None:
    days = {
        "episode": settings.episode_days,
        "fact": settings.fact_days,
        "experience": settings.experience_days,
        "digest": settings.digest_days,
        "rule": settings.rule_days,
    }.get(kind)
    return timedelta(days) if days and settings.expiry else None


def expires_at(item: Kept | Episode, used_at: datetime | None, settings: Settings) -> datetime | None:
    span = lifetime(item.kind if isinstance(item, Kept) and not item.passing else "episode", settings)
    if span is None or item.pinned or item.imported:
        return None
    return max(item.stored_at, used_at or item.stored_at) + span


def check_at(memory: Kept, settings: Settings) -> datetime | None:
    """When a fact that tends to change starts to need confirmation."""
    if not memory.changeable or memory.passing or memory.status == "superseded":
        return None
    return memory.confirmed_at + timedelta(settings.stale_days)


def is_stale(memory: Kept, now: datetime, settings: Settings) -> bool:
    due = check_at(memory, settings)
    return due is not None and due <= now


def _expired_memories(tx: Transaction, owner: Owner, at: datetime) -> list[Kept]:
    kinds: tuple[Kind, ...] = (*LEARNED_KINDS, "digest")
    spans = {kind: span for kind in kinds if (span := lifetime(kind, owner.settings))}
    expired = [memory for kind, span in spans.items() for memory in expiry.unused_memories(tx, kind, at - span)]
    span = lifetime("episode", owner.settings)
    return expired + (expiry.unused_passing(tx, at - span) if span else [])


def _expired_sessions(tx: Transaction, owner: Owner, at: datetime) -> dict[str, int]:
    span = lifetime("episode", owner.settings)
    return expiry.sessions_with_unused(tx, at - span) if span else {}


def _next_batch(owner: Owner, session: str, since: datetime) -> list[Episode]:
    with owner.read() as tx:
        expired = expiry.unused_episodes(tx, session, since, _EPISODES_PER_CALL)
    return list(takewhile(lambda episode: _day(owner, episode) == _day(owner, expired[0]), expired))


def _fold(owner: Owner, batch: Sequence[Episode], now: datetime, since: datetime) -> int:
    session, month = batch[0].session, f"{_day(owner, batch[0]):%Y-%m}"
    entry = _entry(owner, [episode for episode in batch if ANY_MODEL.sees(episode) and not episode.retired])
    with owner.write() as tx:
        # Another sweep, a pin or a recall may have come in while the mind wrote.
        if expiry.unused_episodes(tx, session, since, len(batch)) != batch:
            return 0
        if entry:
            at = entry.said_at
            blank = Kept(
                id=new_id(), kind="digest", text="", said_at=at, confirmed_at=at, stored_at=now, attribute=month
            )
            old = _digest_of(tx, month) or blank
            new = replace(old, text=f"{old.text}\n{entry.quote}".lstrip(), stored_at=now)
            memories.save(tx, new)
            # Once, after all of the month's sessions, since the digest grows with each.
            work.schedule(tx, "index", [new.id], now)
            memories.add_source(tx, replace(entry, memory=new.id))
        _bury(tx, batch)
        expiry.delete_episodes(tx, [episode.id for episode in batch])
        if sessions.delete_if_empty(tx, session):
            checkpoints.delete(tx, [session])
    return len(batch)


def _bury(tx: Transaction, batch: Sequence[Episode]) -> None:
    """A later erasure cannot name what has expired, so an old export is kept from bringing it back now."""
    tombstones = {
        batch[0].session: [episode.ref for episode in batch if episode.ref],
        episodes.EXPIRED: [episode.id for episode in batch if not episode.retired],
        episodes.ERASED: [episode.id for episode in batch if episode.retired],
    }
    episodes.bury_all(tx, tombstones)


def _entry(owner: Owner, turns: Sequence[Episode]) -> Source | None:
    """One day of one session. It keeps both, so that it can be erased by either."""
    if not turns:
        return None
    first = turns[0]
    summary = owner.engine.without_secrets(owner.mind.summarise("", turns)).strip() or first.text[:_FALLBACK_LENGTH]
    quote = f"{_day(owner, first)}\n{summary}"
    return Source(memory="", quote=quote, said_at=first.said_at, session=first.session)


def _digest_of(tx: Transaction, month: str) -> Kept | None:
    return next(iter(memories.with_attribute(tx, month, ["digest"], 1)), None)


def _day(owner: Owner, episode: Episode) -> date:
    return owner.local(episode.said_at).date()
