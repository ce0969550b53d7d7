"""Putting terms on the calendar."""

from collections.abc import Sequence
from datetime import date
from enum import Enum

from gieok.memory.language.periods.period import EARLIEST, Period, around, one_day
from gieok.memory.language.periods.terms import Rank, Term

# How many cycles to look back and ahead: enough to reach a 29 February.
_REACH = 4
_LATEST = date(2199, 12, 31)


class Tense(Enum):
    PAST = "past"
    FUTURE = "future"
    PRESENT = "present"
    MIXED = "mixed"  # "I booked it for Friday"
    UNKNOWN = "unknown"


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
