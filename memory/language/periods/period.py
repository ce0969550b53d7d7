"""A run of local days, and the calendar arithmetic on it. Weeks start on Monday."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

Unit = Literal["day", "week", "month", "quarter", "half", "year"]

DAY = timedelta(days=1)
# Where "before March" starts: older than any conversation, and safe to convert between zones.
EARLIEST = date(1900, 1, 1)

_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12}


@dataclass(frozen=True)
class Period:
    """Inclusive local dates."""

    first: date
    last: date

    def bounds(self, zone: tzinfo | None) -> tuple[datetime, datetime]:
        """The first instant of the period and the first instant after it."""
        end = datetime.combine(self.last + DAY, time.min, zone)
        return datetime.combine(self.first, time.min, zone), end


def one_day(day: date) -> Period:
    return Period(day, day)


def moved(day: date, count: int, unit: Unit) -> date:
    """The same day `count` units later, or the end of that month where it is too short."""
    if unit in _DAYS:
        return day + DAY * _DAYS[unit] * count
    year, month = divmod(day.year * 12 + day.month - 1 + _MONTHS[unit] * count, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def months(year: int, month: int, count: int = 1) -> Period:
    first = date(year, month, 1)
    return Period(first, moved(first, count, "month") - DAY)


def around(day: date, unit: Unit, shift: int = 0) -> Period:
    """The calendar unit that holds the day, or the one `shift` units later."""
    day = moved(day, shift, unit)
    if unit == "day":
        return one_day(day)
    if unit == "week":
        monday = day - DAY * day.weekday()
        return Period(monday, monday + DAY * 6)
    return months(day.year, day.month - (day.month - 1) % _MONTHS[unit], _MONTHS[unit])
