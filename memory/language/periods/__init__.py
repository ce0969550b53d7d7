"""Dates in Korean or English text: the period that a question names, and the dates that a memory means.

Each language turns words into terms ("last year", "March", "the second week"). Neighbouring terms narrow one another
from coarse to fine, whatever their order in the sentence, so the two languages share everything but their words.
"""

import re
from dataclasses import replace
from datetime import date, datetime
from itertools import islice, pairwise

from gieok.memory.language.periods.date_terms import Rank, Tense
from gieok.memory.language.periods.grammar import compiled
from gieok.memory.language.periods.mentions import Mention, find_mentions, narrows
from gieok.memory.language.periods.period import DAY, EARLIEST, Period, around

__all__ = ["Period", "dates_meant", "period_ahead", "read_period", "resolve_dates", "without_period"]

_MOST_MENTIONS = 50
_JUST_GONE = DAY * 30
# The words of setting a date, on either side of it.
_SET_BEFORE = (
    r"\b(?:to|(?:book|schedul|plann|arrang)ed\b[^.!?]*|(?:set|fixed)\b[^.!?]* for"
    r"|(?:postponed|off)\b[^.!?]* (?:until|till)) (?:the )?\Z"
)
_SET_AFTER = r".{0,3}로 |[^.!?]*(?:기로 ?[했함]|잡[혔았]|예약|예정)"
_FEW_WORDS = r"(?: [a-z]{1,20}){1,3} "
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
    for mention in reversed(found[0]):
        before, after = text[: mention.start].rstrip(), text[mention.end :].lstrip(" ,")
        text = before + ("" if after[:1] in "?.!" else " ") + after
    return text.strip()


def resolve_dates(text: str, said_at: datetime, *, ahead: bool | None = None) -> str:
    """The text with the absolute date beside each relative one. Habits and vague dates stay as they are.

    `ahead` says whether a date without a year is still to come, where that is known.
    """
    pieces, done = [], 0
    for mention in find_mentions(text):
        tense = _meant_tense(mention, text, said_at.date(), ahead)
        periods = mention.periods(said_at.date(), tense) if _needs_date(mention, text, tense) else None
        if periods:
            end = mention.phrases[-1].end
            space = "" if re.match("[가-힣]", text[end - 1]) else " "
            pieces += [text[done:end], f"{space}({_written(periods, 'list' in mention.roles)})"]
            done = end
    return "".join([*pieces, text[done:]])


def dates_meant(text: str, said_at: datetime, *, ahead: bool | None = None) -> list[Period]:
    """The days that a statement names outright, or that `resolve_dates` would write beside its words."""
    found = []
    for mention in islice(find_mentions(text), _MOST_MENTIONS):
        tense = _meant_tense(mention, text, said_at.date(), ahead)
        is_plain = mention.phrases[0].terms[0].absolute and not mention.setting.timeless
        if (is_plain or _needs_date(mention, text, tense)) and (periods := mention.periods(said_at.date(), tense)):
            found += periods if "list" in mention.roles else [Period(periods[0].first, periods[-1].last)]
    return found


def period_ahead(text: str, now: datetime) -> Period | None:
    """The period that a question about what is coming names."""
    for mention in islice(find_mentions(text), _MOST_MENTIONS):
        if (periods := mention.periods(now.date(), Tense.FUTURE)) and periods[-1].last >= now.date():
            first = now.date() if mention.roles & {"until", "before"} else periods[0].first
            return Period(max(first, now.date()), periods[-1].last)
    return None


def _asked(text: str, today: date) -> tuple[list[Mention], Period] | None:
    mentions = list(islice(find_mentions(text), _MOST_MENTIONS))
    for left, right in pairwise(mentions):
        whole = _with_distant_year(text, left, right)
        if whole and (period := _past_period(whole, today)):
            return [left, right], period
    # In "the March trip that I mentioned last week", the talk was last week.
    for mention in sorted(mentions, key=lambda each: each.phrases[0].terms[0].floats):
        if period := _past_period(mention, today):
            return [mention], period
    return None


def _with_distant_year(text: str, left: Mention, right: Mention) -> Mention | None:
    """One date in two places: "our Q2 chats this year"."""
    inner, outer = left.phrases[0], right.phrases[0]
    if len(left.phrases + right.phrases) > 2 or not compiled(_FEW_WORDS).fullmatch(text, left.end, right.start):
        return None
    if not (inner.terms[0].floats and narrows(outer.terms[-1], inner.terms[0])):
        return None
    return replace(left, phrases=(replace(inner, terms=outer.terms + inner.terms),))


def _past_period(mention: Mention, today: date) -> Period | None:
    head, setting = mention.phrases[0].terms[0], mention.setting
    looks_back = setting.talk or setting.tense in (Tense.PAST, Tense.MIXED)
    if "habit" in mention.roles or head.only_in_future or (setting.wording and not looks_back):
        return None
    periods = mention.periods(today, Tense.UNKNOWN if head.shift == 0 and not looks_back else Tense.PAST)
    if not periods:
        return None
    period = Period(min(each.first for each in periods), max(each.last for each in periods))
    # "3일 전에 예약해야 해" counts from some event, not from today.
    may_be_ahead = (
        head.floats
        or (head.as_offset and setting.tense is Tense.FUTURE)
        or (period.last >= today and not head.absolute)
    )
    if may_be_ahead and not looks_back and setting.tense is not Tense.UNKNOWN:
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


def _meant_tense(mention: Mention, text: str, today: date, ahead: bool | None) -> Tense:
    """Where the date lies. In "we pushed the wedding to October 17", only the pushing is past."""
    head, tense = mention.phrases[0].terms[0], mention.setting.tense
    if ahead is not None:
        return Tense.FUTURE if ahead else Tense.PAST
    if not head.floats or head.cycle == "week" or tense is Tense.FUTURE or len(mention.phrases) > 1:
        return tense
    before, after = text[max(mention.phrases[0].start - 60, 0) : mention.phrases[0].start], text[mention.end - 2 :][:40]
    is_set = compiled(_SET_BEFORE).search(before) or compiled(_SET_AFTER).match(after)
    is_day = head.cycle == "year" and mention.phrases[0].terms[-1].rank is Rank.DAY
    if not (is_set or (is_day and tense in (Tense.PRESENT, Tense.UNKNOWN))):
        return tense
    last_time = mention.periods(today, Tense.PAST)
    just_gone = head.cycle == "year" and last_time and today - last_time[-1].last < _JUST_GONE
    return Tense.PAST if just_gone else Tense.FUTURE


def _needs_date(mention: Mention, text: str, tense: Tense) -> bool:
    heads = [phrase.terms[0] for phrase in mention.phrases]
    if "habit" in mention.roles or any(head.absolute or head.vague for head in heads):
        return False
    if compiled(_RESOLVED).match(text, mention.phrases[-1].end):
        return False
    if heads[0].as_offset and not heads[0].only_in_future and mention.setting.tense is not Tense.PAST:
        return False
    if heads[0].only_in_future and tense in (Tense.PAST, Tense.MIXED):
        return False
    if all(head.floats for head in heads):
        # "My birthday is 5 March" comes round every year; only a tense ties it to one.
        return tense in (Tense.PAST, Tense.FUTURE) and not mention.setting.timeless
    return True


def _written(periods: list[Period], listed: bool) -> str:
    if listed:
        return ", ".join(_written([period], listed=False) for period in periods)
    first, last = periods[0].first, periods[-1].last
    if around(first, "year") == Period(first, last):
        return str(first.year)
    width = len("2026-03") if first.day == 1 and (last + DAY).day == 1 else None
    return "~".join(dict.fromkeys(day.isoformat()[:width] for day in (first, last)))
