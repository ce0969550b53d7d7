"""Dates written in figures, which both languages use."""

from re import Match

from gieok.memory.language.periods import date_terms
from gieok.memory.language.periods.date_terms import Term
from gieok.memory.language.periods.grammar import Grammar

NUMERIC = Grammar(script=r"\d", through=r" ?[-~–—] ?")
rule = NUMERIC.rule

YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:1[0-2]|0?[1-9])"
_START = r"(?<![\w./#$])(?<![a-z]-)"
_END = r"(?![\d/]|\.\d|-\d{1,3}\b|(?!T\d)[a-z])"


@rule(rf"{_START}({YEAR})(?:[-/]|\. ?)(\d\d?)(?:[-/]|\. ?)(\d\d?){_END}")
@rule(rf"{_START}(20[0-3]\d)(0[1-9]|1[0-2])([0-3]\d)\b(?![-원명개])")
def _year_first(match: Match[str]) -> Term:
    return date_terms.full_date(int(match[1]), int(match[2]), int(match[3]))


@rule(rf"{_START}(\d\d?)([-/.])(\d\d?)\2({YEAR}){_END}")
def _year_last(match: Match[str]) -> Term:
    month, day = int(match[1]), int(match[3])
    if month > 12 or (match[2] == "." and day <= 12):
        month, day = day, month
    return date_terms.full_date(int(match[4]), month, day)


@rule(rf"{_START}(?<!version )(?<!버전 )(?P<year>{YEAR})[-/.](?P<month>1[0-2]|0[1-9]){_END}")
@rule(rf"{_START}(?P<month>{_MONTH})/(?P<year>{YEAR}){_END}")
def _year_and_month(match: Match[str]) -> tuple[Term, ...]:
    return date_terms.year(int(match["year"])), date_terms.month(int(match["month"]))


# Without a word that makes it a date, 3/4 is a fraction.
@rule(rf"(?:(?<=\bon )|(?<=\bsince )|(?<=\bfrom )|(?<=\buntil ))({_MONTH})/([0-3]?\d){_END}(?! of\b)")
@rule(rf"{_START}({_MONTH})/([0-3]?\d)(?=에|부터|까지|일| ?날| ?(?:대화|회의|얘기|이야기))")
def _month_and_day(match: Match[str]) -> tuple[Term, ...]:
    return date_terms.month(int(match[1])), date_terms.day_of_month(int(match[2]))


@rule(rf"{_START}(?<!\d-)({_MONTH})/([0-3]?\d){_END}")
def _month_and_day_or_fraction(match: Match[str]) -> Term:
    return date_terms.weak(date_terms.holiday(int(match[1]), int(match[2])))


@rule(r"\b(?:Q([1-4])|([1-4])Q)\b(?![.:)]\s)")
def _quarter(match: Match[str]) -> Term:
    maker = match.string[max(0, match.start() - 8) : match.start()].lower()
    return date_terms.weak(date_terms.season(int(match[1] or match[2]) * 3 - 2), maker.endswith(("audi ", "아우디 ")))


@rule(r"\bH([12])\b")
def _half(match: Match[str]) -> Term:
    cued = match.string[max(0, match.start() - 3) : match.start()].lower() == "in "
    return date_terms.weak(date_terms.season(int(match[1]) * 6 - 5, 6), not cued)
