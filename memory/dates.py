"""A user's time zone, and dates read in it."""

from datetime import date, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from gieok.memory.engine import Owner
from gieok.memory.errors import InputError
from gieok.memory.language.periods import Period
from gieok.memory.store import users

# Far enough from the ends of the calendar for any zone's offset.
_EARLIEST, _LATEST = date(2, 1, 1), date(9998, 12, 31)


def set_zone(owner: Owner, name: str | None) -> None:
    try:
        zone = name and ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError("Give a time zone by its IANA name, such as Asia/Seoul.") from None
    with owner.write() as tx:
        users.set_zone(tx, zone)


def period_between(owner: Owner, since: date | str | None, until: date | str | None) -> Period | None:
    if since is None and until is None:
        return None
    first, last = (
        _day(moment(owner, bound)) if bound else end for bound, end in ((since, _EARLIEST), (until, _LATEST))
    )
    if first > last:
        raise InputError("`since` is later than `until`: swap them.")
    return Period(max(first, _EARLIEST), min(last, _LATEST))


def moment(owner: Owner, value: date | str) -> date:
    """A date, or a datetime in the user's zone, from either or from its ISO spelling."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value) if ":" in value else date.fromisoformat(value)
        except ValueError:
            raise InputError("Give a date as YYYY-MM-DD.") from None
    return owner.local(value) if isinstance(value, datetime) else value


def _day(value: date) -> date:
    return value.date() if isinstance(value, datetime) else value
