"""When a memory will be checked or dropped."""

from datetime import datetime, timedelta

from gieok.memory.records import Episode, Kept, Kind
from gieok.memory.settings import Settings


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
