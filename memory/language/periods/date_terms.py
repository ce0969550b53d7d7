"""What the words of a date mean, in any language, and where that puts it on the calendar.

A term's own `place` raises ValueError or OverflowError for an impossible date.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, IntEnum

from gieok.memory.language.periods.period import DAY, EARLIEST, Period, Unit, around, months, moved, one_day

# How many cycles to look back and ahead: enough to reach a 29 February.
_REACH = 4
_LATEST = date(2199, 12, 31)


class Rank(IntEnum):
    """The order in which terms narrow one another."""

    YEAR = 0
    SEASON = 1
    MONTH = 2
    WEEK = 3
    PART = 4
    DAY = 5
    WEEKDAY = 6
    OFFSET = 7


_RANKS = {"day": Rank.DAY, "week": Rank.WEEK, "month": Rank.MONTH, "year": Rank.YEAR}


@dataclass(frozen=True)
class Term:
    rank: Rank
    place: Callable[[Period], Period]  # given the period that it narrows; given today when it has no cycle
    cycle: Unit | None = None  # "March" comes round each year; "last month" does not come round
    shift: int | None = None  # -1, 0 and 1 for "last", "this" and "next" March
    weak: bool = False  # a date only beside another term: "May", "2023", "5일"
    absolute: bool = False
    vague: bool = False  # enough to search by, but not to write down
    as_offset: "Term | None" = None  # what it means straight after another date
    only_in_future: bool = False  # "in two weeks" is a duration in a sentence about the past

    @property
    def floats(self) -> bool:
        """Nothing in the words says which March, or which Friday."""
        return self.cycle is not None and self.shift is None


class Tense(Enum):
    PAST = "past"
    FUTURE = "future"
    PRESENT = "present"
    MIXED = "mixed"  # "I booked it for Friday"
    UNKNOWN = "unknown"


def weak(term: Term, when: bool = True) -> Term:
    return replace(term, weak=when)


def vague(term: Term, when: bool = True) -> Term:
    return replace(term, vague=when)


def only_in_future(term: Term) -> Term:
    return replace(term, only_in_future=True)


def shifted(term: Term, shift: int | None) -> Term:
    return replace(term, shift=shift)


def relative(unit: Unit, shift: int) -> Term:
    return Term(_RANKS.get(unit, Rank.SEASON), lambda today: around(today.first, unit, shift))


def same_day(unit: Unit, shift: int) -> Term:
    return Term(Rank.DAY, lambda today: one_day(moved(today.first, shift, unit)))


def trailing(count: int, unit: Unit) -> Term:
    """The last `count` units, up to today."""
    return Term(Rank.DAY, lambda today: Period(moved(today.first, -count, unit) + DAY, today.first))


def between_ago(least: int, most: int, unit: Unit) -> Term:
    def place(today: Period) -> Period:
        return Period(around(today.first, unit, -max(least, most)).first, around(today.first, unit, -least).last)

    return Term(Rank.DAY, place, vague=True)


def year(number: int) -> Term:
    return Term(Rank.YEAR, lambda _: months(number, 1, 12), absolute=True)


def full_date(year: int, month: int, day: int) -> Term:
    return Term(Rank.DAY, lambda _: one_day(date(year, month, day)), absolute=True)


def month(number: int) -> Term:
    def place(outer: Period) -> Period:
        # A winter runs into the next year.
        return months(outer.first.year if number >= outer.first.month else outer.last.year, number)

    return Term(Rank.MONTH, place, "year")


def season(first_month: int, length: int = 3) -> Term:
    """Also a quarter or a half. A year's winter is the one that starts in it."""
    return Term(Rank.SEASON, lambda outer: months(outer.first.year, first_month, length), "year")


def day_of_month(number: int) -> Term:
    """A number of -1 is the month's last day."""
    return Term(Rank.DAY, lambda outer: one_day(outer.last if number < 0 else outer.first.replace(day=number)), "month")


def holiday(month: int, day: int) -> Term:
    return Term(Rank.DAY, lambda outer: one_day(date(outer.first.year, month, day)), "year")


def weekday(number: int, length: int = 1) -> Term:
    """Monday is 0. A length makes it the weekend or the working week."""

    def place(outer: Period) -> Period:
        if outer.first == outer.last:
            return outer  # "Friday, 3 June": the date decides
        first = outer.first + DAY * ((number - outer.first.weekday()) % 7)
        return Period(first, first + DAY * (length - 1))

    return Term(Rank.WEEKDAY, place, "week")


def nth_week(number: int) -> Term:
    """Seven days, counted from the start; a number of -1 is the last seven."""

    def place(outer: Period) -> Period:
        first = outer.last - DAY * 6 if number < 0 else outer.first + DAY * 7 * (number - 1)
        return Period(first, min(first + DAY * 6, outer.last))

    return Term(Rank.WEEK, place, "month")


def part(third: int) -> Term:
    """The early (0), middle (1) or late (2) part."""

    def place(outer: Period) -> Period:
        days = (outer.last - outer.first).days + 1
        if days < 7:
            return outer
        if days > 31:
            count = round(days / 30.4)
            size = max(1, count // 4)
            start, length = ((0, size), (size, count - 2 * size), (count - size, size))[third]
            first = moved(outer.first, start, "month")
            return Period(first, moved(first, length, "month") - DAY)
        start, end = ((0, 3), (1, 4), (3, days))[third] if days < 28 else ((0, 10), (10, 20), (20, days))[third]
        return Period(outer.first + DAY * start, outer.first + DAY * (end - 1))

    return Term(Rank.PART, place, "month", weak=True)


def offset(count: int, unit: Unit) -> Term:
    """So many units before (negative) or after another date."""

    def place(outer: Period) -> Period:
        edge = outer.first if count < 0 else outer.last
        if unit != "week":
            return around(edge, unit, count)
        first = moved(edge, count, unit) - (DAY * 0 if count < 0 else DAY * 6)
        return Period(first, first + DAY * 6)

    return Term(Rank.OFFSET, place, weak=True)


def weekday_beside(days: Term, direction: int) -> Term:
    """The Friday, or the weekend, before (-1) or after (1) another date."""

    def place(outer: Period) -> Period:
        edge = outer.first if direction < 0 else outer.last
        near = (days.place(around(edge, "week", direction * weeks)) for weeks in (0, 1))
        return next(found for found in near if (found.last < edge if direction < 0 else found.first > edge))

    return Term(Rank.OFFSET, place, weak=True)


def unit_of(unit: Unit) -> Term:
    """The week that holds another date."""
    return Term(Rank.OFFSET, lambda outer: around(outer.first, unit), weak=True)


def half_of_month(first_half: bool) -> Term:
    def place(outer: Period) -> Period:
        middle = outer.first.replace(day=15)
        return Period(outer.first, middle) if first_half else Period(middle + DAY, outer.last)

    return Term(Rank.PART, place, "month", weak=True)


def distance(count: int, unit: Unit) -> Term:
    """Counted from today (이틀 전), or from the date just before it (크리스마스 이틀 전)."""
    return replace(relative(unit, count), as_offset=offset(count, unit))


def edge_of(unit: Unit, start: bool) -> Term:
    """The start or end of whichever year or month is meant."""
    return replace(part(0 if start else 2), cycle=unit, weak=False)


def place(terms: Sequence[Term], today: date, tense: Tense) -> Period | None:
    """None for a date that does not exist. The tense picks among the Fridays or Marches that could be meant."""
    head = terms[0]
    if head.cycle is None:
        found = _narrow(terms, one_day(today))
        if found and tense is Tense.PAST and _means_the_winter_before(terms, found, today):
            return _narrow(terms[1:], around(found.first, "year", -1))
        return found
    shift = head.shift
    if shift == 0:
        return _this(terms, today, tense)
    if shift is None:
        return _nearest(terms, today, 1 if tense is Tense.FUTURE else -1, skip=0, strict=False)
    return _nearest(terms, today, 1 if shift > 0 else -1, skip=abs(shift) - 1, strict=True)


def _means_the_winter_before(terms: Sequence[Term], found: Period, today: date) -> bool:
    """In January "작년 겨울" is not the winter under way, and in May "올해 겨울" can only be the one gone by."""
    if len(terms) != 2 or terms[0].absolute or terms[1].rank is not Rank.SEASON or found.first.month != 12:
        return False
    return found.first > today or (found.last >= today and found.first.year < today.year)


def _this(terms: Sequence[Term], today: date, tense: Tense) -> Period | None:
    latest = _nearest(terms, today, -1, skip=0, strict=False)
    if latest and (latest.last >= today or tense is Tense.PAST):
        return latest
    if tense is Tense.FUTURE:
        return _nearest(terms, today, 1, skip=0, strict=False)
    return _narrow(terms, around(today, terms[0].cycle or "day"))


def _nearest(terms: Sequence[Term], today: date, direction: int, *, skip: int, strict: bool) -> Period | None:
    """The nearest occurrence in that direction; a strict one does not hold today."""
    for step in range(-1, _REACH + min(skip, 100) + 1):
        found = _narrow(terms, around(today, terms[0].cycle or "day", step * direction))
        if found is None:
            continue
        if direction < 0:
            fits = found.last < today if strict else found.first <= today
        else:
            fits = found.first > today if strict else found.last >= today
        if fits and skip == 0:
            return found
        skip -= fits
    return None


def _narrow(terms: Sequence[Term], period: Period) -> Period | None:
    try:
        for term in terms:
            period = term.place(period)
    except (ValueError, OverflowError):
        return None
    return period if EARLIEST <= period.first <= period.last <= _LATEST else None
