"""What went to models, summed by day and host."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from gieok.memory.engine import Owner
from gieok.memory.store import overview

DAYS = 14


@dataclass(frozen=True)
class LedgerDay:
    day: date  # in the user's zone
    host: str
    model: str
    calls: dict[str, int] = field(default_factory=dict)  # by purpose
    masked: dict[str, int] = field(default_factory=dict)  # by type


@dataclass(frozen=True)
class Ledger:
    days: list[LedgerDay]  # latest first
    earlier: date | None  # the last day before these on which anything was sent


def by_day(owner: Owner, until: date | None) -> Ledger:
    """The two weeks that end with the last call made by `until`."""
    zone = owner.now().tzinfo
    with owner.read() as tx:
        last = overview.last_disclosure(tx, datetime.combine(until + timedelta(1), time.min, zone) if until else None)
        if last is None:
            return Ledger([], None)
        first = last.astimezone(zone).date() - timedelta(DAYS - 1)
        midnights = [datetime.combine(first + timedelta(day), time.min, zone) for day in range(DAYS + 1)]
        tallies, earlier = overview.disclosed(tx, midnights), overview.last_disclosure(tx, midnights[0])
    days: dict[tuple[date, str, str], LedgerDay] = {}
    for tally in tallies:
        key = first + timedelta(tally.day), tally.host, tally.model
        line = days.setdefault(key, LedgerDay(*key))
        (line.calls if tally.is_purpose else line.masked)[tally.name] = tally.count
    return Ledger(list(days.values()), earlier.astimezone(zone).date() if earlier else None)
