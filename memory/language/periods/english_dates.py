"""The English words for dates, and those around one that join it, bound it and tell its tense."""

from re import Match
from typing import cast

from gieok.memory.language.periods import date_terms
from gieok.memory.language.periods.date_terms import Term
from gieok.memory.language.periods.grammar import Grammar, compiled
from gieok.memory.language.periods.numeric import YEAR
from gieok.memory.language.periods.period import Unit

ENGLISH = Grammar(
    script="[a-z]",
    joins=r"(?:['’]s)?,?[ -]?(?:(?:of|in|on) )?(?:the )?",
    through=r" (?:to|through|thru|until|till|up to|up until) (?:the )?",
    also=r",? (?:and|or|&) (?:on |in )?(?:the )?",
    before_date=(
        r"\b(?:(?P<habit>every(?: other)?|each|per|any)|(?P<since>(?:ever )?since|starting(?: from| in| on)?)"
        r"|(?P<after>after)|(?P<until>(?:up )?until|till|up to)|(?P<before>before|prior to|(?:older|earlier) than)"
        r"|(?:back |sometime )?(?:in|on|during|from|between|over|around|about|at|within|throughout|for|of)|the)"
        r" (?:the )?$"
    ),
    after_date=(
        r"(?P<since> onwards?| (?:to|until|till|and) now)|(?P<habit> (?:of )?(?:every|each) (?:year|month|week))"
        r"|['’]s\b| (?:morning|afternoon|evening|night)\b"
    ),
    past=(
        r"\b(?:did|didn['’]t|was|were|had|been|ago|said|told|went|got|made|met|saw|bought|took|gave|came|left|wrote"
        r"|ate|spoke|sent|began|ran|found|lost|won|paid|spent|thought|brought|so far|earlier|have (?:we|i|you)"
        r"|(?<!\bam )(?<!\bis )(?<!\bare )(?<!\bbe )(?<!['’]m )(?<!getting )(?!need|hundred|speed|feed)[a-z]{2,20}ed"
        r")\b"
    ),
    future=(
        r"\b(?:will|won['’]t|shall|should|going to|gonna|plan(?:ning)?|upcoming|due|remind me (?:to|on|in|at)"
        r"|need to|have to|want to|let['’]s|(?:re)?scheduled?|book(?:ed)?|planned|postponed|decided|promised|excited"
        r"|(?:am|is|are) [a-z]{2,20}ing)\b"
        r"|['’]ll\b|['’](?:m|re) [a-z]{2,20}ing\b"
    ),
    present=r"\b(?:is|are|am|do|does|can|have|feel|recommend|suggest|love|like|hate)\b|(?:what|how|it|i)['’][sm]\b",
    talk=r"\b(?:conversations?|chats?|discussions?|recap|notes|messages|history|remember|recall|summari[sz]e)\b",
    wording=(
        r"\b(?:synonyms?|antonyms?|translate|spell|pronounce|rhymes?|lyrics|chords|idiom|poem|haiku|how many days)\b"
    ),
    timeless=(
        r"\b(?:every|usually|always|often|normally|used to|born|birthday|anniversary|married|as a (?:kid|child))\b"
    ),
    idioms=(
        r"\b(?:born|like it was|as if it were) yesterday|yesterday['’]s news|like there['’]s no tomorrow"
        r"|\b(?:usa today|today show|last week tonight|saturday night live|sunday (?:roast|school|times)|taco tuesday"
        r"|(?:black|casual|good) friday|cyber monday|weekend (?:warrior|bag)|the (?:last|next) (?:day|night) (?=[iw]))"
        r"|\bthe (?:last|next) (?:month|year) of (?!\d|last|this|next|the year)"
        r"|\bfriday the 13th(?! of)|\b(?:the|a) march (?:on|of|for|to|against)\b"
        # A quantity is no year.
        r"|\b(?:19|20)\d\d ?(?:%|(?:[mµn]s|(?<= )s|[kmgt]i?b|[km]?(?:g|m|w|hz|l)|cm|px|dpi|rpm|fps|k?cal"
        r"|lbs?|ft|sq|usd|eur|(?:milli|micro|kilo)?(?:sec(?:ond)?|gram|met(?:er|re)|byte|calorie)s?"
        r"|(?:min(?:ute)?|hour|day|mile|step|word|character|line|row|page|token|file|item|request|epoch|iteration"
        r"|user|piece|dollar|euro|pound)s)\b)"
        # A capital in mid-sentence makes it a title.
        r"|(?-i:(?<=[a-z] )(?:Yesterday|Tomorrow|Today|Tonight|Last (?:Night|Christmas|Summer))\b)"
    ),
)

rule = ENGLISH.rule

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SHIFTS = {"last": -1, "past": -1, "previous": -1, "prior": -1, "this": 0, "current": 0, "next": 1, "coming": 1}
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth"
_CARDINAL = {word: n for n, word in enumerate(f"{_SMALL} eighteen nineteen twenty".split(), 1)}
_CARDINAL |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
_ORDINAL = {
    word: n
    for n, word in enumerate(f"{_ORDINALS} fifteenth sixteenth seventeenth eighteenth nineteenth twentieth".split(), 1)
} | {"thirtieth": 30}
_VALUES = _CARDINAL | _ORDINAL | {"a": 1, "an": 1, "last": -1, "final": -1}
_HOLIDAYS = {
    "christmas eve": (12, 24),
    "christmas(?: day)?|xmas": (12, 25),
    "boxing day": (12, 26),
    "new year['’]?s eve": (12, 31),
    "new year['’]?s(?: day)?": (1, 1),
    "valentine['’]?s(?: day)?": (2, 14),
    r"st\.? patrick['’]?s day": (3, 17),
    "april fool['’]?s['’]?(?: day)?": (4, 1),
    "independence day": (7, 4),
    "halloween": (10, 31),
}

_COUNT = rf"(?<![\d.,])(\d{{1,4}}|an?|(?:(?:twenty|thirty|forty)[ -])?(?:{'|'.join(_CARDINAL)}))"
_NTH = rf"(\d\d?(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -])?(?:{'|'.join(_ORDINAL)})|last|final)"
_UNIT = r"(day|night|week|fortnight|month|quarter|year|yr|wk)s?"
_SHIFT = rf"(?:(?:this )?({'|'.join(_SHIFTS)}) )"
_WEEKDAY = r"((?:mon|tues|wednes|thurs|fri|satur|sun)day|week-?end)"
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?|may(?! (?:be|not|need|want|help|seem|also|never|well|have been)\b))"
)
_NOT_COUNTED = (
    r"(?![:%/]|[.,]\d|[가-힣]| ?(?:[ap]m|times|people|percent|dollars|won|euros|points|items|things|users|words"
    r"|(?:second|minute|hour|day|week|month|year)s?)\b)"
)
_TIME_WORD = (
    r"\b(?:in|during|since|until|till|throughout|between|around|before|after|from|through|over|of|for) (?:the )?$"
)
# "A message from April" and "the plan for May" may be about a person.
_SURE_TIME_WORD = r"\b(?:in|during|since|until|till|throughout|(?:chats?|conversations?|notes|everything) from) $"


def _number(words: str) -> int:
    if words[0].isdigit():
        return int(words.lower().rstrip("stndrh"))
    return sum(_VALUES[word] for word in words.lower().replace("-", " ").split())


def _amount(count: int, unit: str) -> tuple[int, Unit]:
    unit = unit.lower()
    if unit == "fortnight":
        return count * 2, "week"
    return count, cast(Unit, {"night": "day", "yr": "year", "wk": "week"}.get(unit, unit))


def _shift(word: str | None) -> int | None:
    return _SHIFTS[word.lower()] if word else None


def _follows(match: Match[str], pattern: str) -> bool:
    return compiled(pattern).search(match.string, max(0, match.start() - 24), match.start()) is not None


def _days_of_week(word: str) -> Term:
    return (
        date_terms.weekday(5, 2)
        if word.lower().endswith("end")
        else date_terms.weekday(_WEEKDAYS.index(word[:3].lower()))
    )


@rule(r"\b(?:(?:earlier )?todays?|tonight|this (?:morning|afternoon|evening))\b")
def _today(match: Match[str]) -> Term:
    return date_terms.relative("day", 0)


@rule(r"\b(?:yesterdays?|yday|last (?:nights?|evening)|(tomorrow|tmrw))\b")
def _next_to_today(match: Match[str]) -> Term:
    return date_terms.relative("day", 1 if match[1] else -1)


@rule(
    rf"\b(?:earlier )?{_SHIFT}(week|wk|month|quarter|year|yr)s?\b(?!-?end| of "
    rf"(?:my|his|her|the|a|school|last|this|{YEAR}|{_MONTH})\b)"
)
def _named_unit(match: Match[str]) -> Term:
    count, unit = _amount(1, match[2])
    word = match[1].lower()
    if word == "past" or (word == "last" and _follows(match, r"\b(?:in|over|during|within|for) the $")):
        return date_terms.trailing(count, unit)
    return date_terms.weak(
        date_terms.relative(unit, _SHIFTS[word]), word == "last" and _follows(match, r"\b(?:my|his|her) $")
    )


@rule(rf"\b{_UNIT} (?:(before last)|after next)\b(?! (?:week|month|year|[a-z]{{3,6}}day))")
def _two_away(match: Match[str]) -> Term:
    count, unit = _amount(-2 if match[2] else 2, match[1])
    return date_terms.relative(unit, count)


@rule(rf"\b{_WEEKDAY} before last\b(?! (?:week|month|year))")
def _weekday_before_last(match: Match[str]) -> Term:
    return date_terms.shifted(_days_of_week(match[1]), -2)


@rule(rf"\b{_COUNT} weekends ago\b")
def _weekends_ago(match: Match[str]) -> Term:
    return date_terms.shifted(date_terms.weekday(5, 2), -_number(match[1]))


@rule(rf"\b{_COUNT} ?{_UNIT} (?:ago|back|(from (?:now|today)))\b")
def _ago(match: Match[str]) -> Term:
    count, unit = _amount(_number(match[1]), match[2])
    return date_terms.relative(unit, count if match[3] else -count)


@rule(rf"\bin {_COUNT} {_UNIT}\b(?! (?:of|ago|before|after|from)\b)")
def _ahead(match: Match[str]) -> Term:
    count, unit = _amount(_number(match[1]), match[2])
    return date_terms.only_in_future(date_terms.relative(unit, count))


@rule(r"\bhalf a year ago\b")
def _half_a_year_ago(match: Match[str]) -> Term:
    return date_terms.relative("month", -6)


@rule(rf"\b(?:a )?(?:(couple)(?: of)?|few|several) {_UNIT} (?:ago|back)\b")
def _some_ago(match: Match[str]) -> Term:
    count, unit = _amount(1, match[2])
    return date_terms.between_ago(count * 2, count * (3 if match[1] else 6), unit)


@rule(rf"\b{_COUNT}(?: or | to |-){_COUNT} {_UNIT} ago\b")
def _either_ago(match: Match[str]) -> Term:
    count, unit = _amount(1, match[3])
    return date_terms.between_ago(count * _number(match[1]), count * _number(match[2]), unit)


@rule(
    rf"\b(?:last|past|previous) (?:{_COUNT} |(few |several |couple (?:of )?))?{_UNIT}\b"
    rf"(?! of (?:{_MONTH}\b|\d|the|last|my))"
)
def _trailing(match: Match[str]) -> Term:
    count = _number(match[1]) if match[1] else 1 if not match[2] else 2 if "couple" in match[2].lower() else 5
    lone = not (match[1] or match[2] or match[3].lower() == "fortnight")
    return date_terms.weak(date_terms.vague(date_terms.trailing(*_amount(count, match[3])), bool(match[2])), lone)


@rule(r"\b(?:last|past) (\d{1,3}) ?(?:hours|hrs|h)\b")
def _trailing_hours(match: Match[str]) -> Term:
    return date_terms.trailing((int(match[1]) + 23) // 24 + 1, "day")


@rule(r"\b(?:(?:this (?:time|day)|today) last (week|month|year)|a (week|month|year) ago today)\b")
def _same_day(match: Match[str]) -> Term:
    count, unit = _amount(-1, match[1] or match[2])
    return (
        date_terms.relative("month", -12) if "time last year" in match[0].lower() else date_terms.same_day(unit, count)
    )


@rule(rf"\b(?:{_COUNT} )?{_UNIT} (?:(before|prior to|leading up to)|after|following)\b")
def _offset(match: Match[str]) -> Term:
    count, unit = _amount(_number(match[1] or "1"), match[2])
    return date_terms.offset(-count if match[3] else count, unit)


@rule(r"\bweek of\b")
def _week_of(match: Match[str]) -> Term:
    return date_terms.unit_of("week")


@rule(rf"\b{_WEEKDAY} (?:(before)|after)(?= (?:the )?(?:\d|{_MONTH}\b|christmas|halloween|new year))")
def _weekday_beside(match: Match[str]) -> Term:
    return date_terms.weekday_beside(_days_of_week(match[1]), -1 if match[2] else 1)


@rule(rf"\b{_SHIFT}?{_WEEKDAY}(?:\b|(?<=last weekend)s\b)(?!\.com| (?:nights|mornings|evenings))")
def _weekday(match: Match[str]) -> Term:
    return date_terms.shifted(_days_of_week(match[2]), _shift(match[1]))


@rule(rf"\b{_SHIFT}?(mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b")
def _short_weekday(match: Match[str]) -> Term:
    return date_terms.weak(
        date_terms.shifted(_days_of_week(match[2]), _shift(match[1])), not (match[1] or _follows(match, r"\bon $"))
    )


@rule(rf"\b{_NTH} (?:(week)|{_WEEKDAY})(?= (?:of|in) (?:{_MONTH}\b|\d|(?:last|this|next|the) (?:month|year)))")
def _nth_in_month(match: Match[str]) -> tuple[Term, ...]:
    week = date_terms.nth_week(_number(match[1]))
    return (week,) if match[2] else (week, _days_of_week(match[3]))


@rule(rf"\b{_SHIFT}?{_MONTH}\b(?:\.(?= \d))?")
def _month(match: Match[str]) -> Term:
    name = match[2].lower()
    term = date_terms.shifted(date_terms.month(_MONTHS.index(name[:3]) + 1), _shift(match[1]))
    if match[0].lower() in ("this may", "this march") and match[2].islower():
        return date_terms.weak(term, not _follows(match, _TIME_WORD))
    if match[1] or name in ("january", "february", "july", "september", "october", "november", "december"):
        return term
    if match.string.startswith(("'s", "’s"), match.end()) and name != "march":
        return date_terms.weak(term)
    if match[2].islower() and name in ("march", "august") and _follows(match, r"\b(?:the|for|of|a) $"):
        return date_terms.weak(term)
    if name == "march" and match[2][0] == "M" and match.start() > 0:
        return term
    return date_terms.weak(
        term, not _follows(match, _SURE_TIME_WORD if name in ("april", "may", "jan") else _TIME_WORD)
    )


@rule(rf"\b{_SHIFT}?({'|'.join(_SEASONS)})\b(?! (?:boot|framework|rolls?|security|data|cloud|batch|mvc|asleep)\b)")
def _season(match: Match[str]) -> Term:
    term = date_terms.shifted(date_terms.season(_SEASONS[match[2].lower()]), _shift(match[1]))
    return date_terms.weak(term, not (match[1] or _follows(match, r"\b(?:in|during|over|since|from) (?:the )?$")))


@rule(r"\b(first|second|third|fourth|[1-4](?:st|nd|rd|th)|final|last(?= \w+ of)) (?:(quarter)|half)\b")
def _quarter_or_half(match: Match[str]) -> Term:
    number, length = _number(match[1]), 3 if match[2] else 6
    if not match[2] and compiled(rf" of (?:{_MONTH}\b|\w+ month)").match(match.string, match.end()):
        return date_terms.half_of_month(number == 1)
    term = date_terms.season(13 - length if number < 0 else (number - 1) * length + 1, length)
    return date_terms.weak(term, not match[2] or match.string.startswith(" of ", match.end()))


@rule(r"\bthe (year|month|week)\b(?! (?:before|after|of)\b)")
def _current_unit(match: Match[str]) -> Term:
    return date_terms.weak(date_terms.relative(_amount(1, match[1])[1], 0))


@rule(r"\b(?:(early|beginning|start)|(mid|middle)|late|end)\b")
def _part(match: Match[str]) -> Term:
    return date_terms.part(0 if match[1] else 1 if match[2] else 2)


@rule(rf"(?<![\w.,/$#])(?<![a-z]-)({YEAR})\b(?!-\d\d?\b){_NOT_COUNTED}")
def _year(match: Match[str]) -> Term:
    cued = _follows(match, r"\b(?:in|during|since|until|throughout|between|before|after|from|year|all of) $")
    return date_terms.weak(date_terms.year(int(match[1])), not cued)


@rule(r"(?<= )['’](\d\d)\b")
def _short_year(match: Match[str]) -> Term:
    return date_terms.weak(date_terms.year(2000 + int(match[1])))


@rule(rf"(?<![\w.,/$#:])(\d\d?)\b{_NOT_COUNTED}")
@rule(rf"\b(?!last|final){_NTH}\b(?! (?:time|one|floor|place|try|attempt|week|quarter|half)\b)(?: day\b)?")
@rule(r"\b(last) day(?= of\b)")
def _day(match: Match[str]) -> Term:
    ends = compiled(r"(?! (?!about|and|at|i|we|you|when|that|to|in|of)[a-z])").match(match.string, match.end())
    cued = not match[1].isdigit() and ends and _follows(match, r"\b(?:on|since|from|until) the $")
    return date_terms.weak(date_terms.day_of_month(_number(match[1])), not (cued and match[1][0].isdigit()))


@rule(rf"\b{_SHIFT}?(?:{'|'.join(f'({name})' for name in _HOLIDAYS)})\b")
def _holiday(match: Match[str]) -> Term:
    month, day = next(when for group, when in enumerate(_HOLIDAYS.values(), 2) if match[group])
    cued = match[1] or _follows(match, r"\b(?:on|at|over|since|around|during|from|until|before|after) $")
    return date_terms.weak(date_terms.shifted(date_terms.holiday(month, day), _shift(match[1])), not cued)
