"""The period that a question names, and the dates that a memory means."""

import re
from datetime import date, datetime

from gieok.memory.language.periods.grammar import compiled
from gieok.memory.language.periods.mentions import Mention, find_mentions
from gieok.memory.language.periods.period import DAY, EARLIEST, Period, around
from gieok.memory.language.periods.placing import Tense

_RESOLVED = r" ?\(\d{4}[-)]"


def read_period(text: str, now: datetime) -> Period | None:
    """The period that a question about past conversation names. `now` is in the user's zone."""
    found = _asked(text, now.date())
    return found[1] if found else None


def without_period(text: str, now: datetime) -> str:
    """The text less the words that `read_period` read."""
    found = _asked(text, now.date())
    if not found:
        return text
    before, after = text[: found[0].start].rstrip(), text[found[0].end :].lstrip(" ,")
    return (before + ("" if after[:1] in "?.!" else " ") + after).strip()


def resolve_dates(text: str, said_at: datetime) -> str:
    """The text with the absolute date beside each relative one. Habits and vague dates stay as they are."""
    pieces, done = [], 0
    for mention in find_mentions(text):
        periods = mention.periods(said_at.date(), mention.tense) if _needs_date(mention, text) else None
        if periods:
            end = mention.phrases[-1].end
            space = "" if re.match("[가-힣]", text[end - 1]) else " "
            pieces += [text[done:end], f"{space}({_written(periods, 'list' in mention.roles)})"]
            done = end
    return "".join([*pieces, text[done:]])


def _asked(text: str, today: date) -> tuple[Mention, Period] | None:
    fallback = None
    for mention in find_mentions(text):
        period = _past_period(mention, today)
        head = mention.phrases[0].terms[0]
        # In "the March trip that I mentioned last week", the talk was last week.
        if period and (head.cycle is None or head.shift is not None):
            return mention, period
        if period and not fallback:
            fallback = mention, period
    return fallback


def _past_period(mention: Mention, today: date) -> Period | None:
    head = mention.phrases[0].terms[0]
    if "habit" in mention.roles or head.only_in_future:
        return None
    periods = mention.periods(
        today, Tense.UNKNOWN if head.shift == 0 and mention.tense is not Tense.PAST else Tense.PAST
    )
    if not periods:
        return None
    period = Period(min(each.first for each in periods), max(each.last for each in periods))
    may_be_ahead = (head.cycle is not None and head.shift is None) or (period.last >= today and not head.absolute)
    if may_be_ahead and mention.tense in (Tense.FUTURE, Tense.PRESENT):
        return None
    if len(periods) == 1:
        period = _opened(period, mention.roles, today)
    return period if period.first <= min(today, period.last) else None


def _opened(period: Period, roles: frozenset[str], today: date) -> Period:
    if "since" in roles:
        return Period(period.first, today)
    if "after" in roles:
        return Period(period.last + DAY, today)
    if "until" in roles:
        return Period(EARLIEST, period.last)
    if "before" in roles:
        return Period(EARLIEST, period.first - DAY)
    return period


def _needs_date(mention: Mention, text: str) -> bool:
    heads = [phrase.terms[0] for phrase in mention.phrases]
    if "habit" in mention.roles or any(head.absolute or head.vague for head in heads):
        return False
    if compiled(_RESOLVED).match(text, mention.phrases[-1].end):
        return False
    if heads[0].only_in_future and mention.tense is Tense.PAST:
        return False
    if all(head.cycle and head.shift is None for head in heads):
        # "My birthday is 5 March" comes round every year; only a tense ties it to one.
        return mention.tense in (Tense.PAST, Tense.FUTURE)
    return True


def _written(periods: list[Period], listed: bool) -> str:
    if listed:
        return ", ".join(_written([period], listed=False) for period in periods)
    first, last = periods[0].first, periods[-1].last
    if around(first, "year") == Period(first, last):
        return str(first.year)
    width = len("2026-03") if first.day == 1 and (last + DAY).day == 1 else None
    return "~".join(dict.fromkeys(day.isoformat()[:width] for day in (first, last)))
