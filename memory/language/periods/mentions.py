"""Finding the dates in a text: runs of terms, ranges, the words around them, and the tense of their sentence."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from gieok.memory.language.periods.date_terms import Rank, Tense, Term, place
from gieok.memory.language.periods.english_dates import ENGLISH
from gieok.memory.language.periods.grammar import Grammar, compiled
from gieok.memory.language.periods.korean_dates import KOREAN
from gieok.memory.language.periods.numeric import NUMERIC
from gieok.memory.language.periods.period import Period

_SENTENCE_END = r"(?<!\d)[.!?](?=\s+\D)|\n"
_LOOK_BEHIND = 24
# One character for one, so that positions hold in the original.
_PLAIN = str.maketrans("０１２３４５６７８９～〜／．\u00a0\u3000\t", "0123456789~~/.   ")


@dataclass(frozen=True)
class Phrase:
    """A run of terms that names one date."""

    start: int
    end: int
    terms: tuple[Term, ...]  # coarsest first

    @property
    def weak(self) -> bool:
        head = self.terms[0]
        return head.weak and (
            len(self.terms) == 1 or (head.cycle == "month" and self.terms[1].rank is not Rank.WEEKDAY)
        )


@dataclass(frozen=True)
class Setting:
    """What a date's sentence says about it; see `Grammar`."""

    tense: Tense
    talk: bool
    wording: bool
    timeless: bool


@dataclass(frozen=True)
class Mention:
    """One date, or the two ends of a range. Its span includes the prepositions and particles."""

    start: int
    end: int
    phrases: tuple[Phrase, ...]
    roles: frozenset[str]  # of "since", "after", "until", "before", "habit" and "list"
    setting: Setting

    def periods(self, today: date, tense: Tense) -> list[Period] | None:
        """One for each phrase, or None if a date does not exist."""
        if len(self.phrases) == 1:
            placed = [place(self.phrases[0].terms, today, tense)]
        else:
            placed = _place_pair(self.phrases[0].terms, self.phrases[1].terms, today, tense, "list" in self.roles)
        periods = [period for period in placed if period]
        return periods if len(periods) == len(placed) else None


def narrows(outer: Term, inner: Term) -> bool:
    if outer.rank >= inner.rank or inner.shift is not None:
        return False
    if inner.rank is Rank.OFFSET:
        return True
    if inner.cycle == "year":
        return outer.rank <= Rank.SEASON
    if inner.cycle == "week":
        return outer.rank in (Rank.WEEK, Rank.DAY)
    if inner.rank is Rank.DAY:
        return inner.cycle is not None and outer.rank is Rank.MONTH
    return inner.cycle is not None


def find_mentions(text: str) -> Iterator[Mention]:
    text = text.translate(_PLAIN)
    grammars = _grammars_of(text)
    phrases = _find_phrases(text, grammars)
    if not phrases:
        return
    starts = [0, *(found.end() for found in compiled(_SENTENCE_END).finditer(text)), len(text) + 1]
    settings: dict[int, Setting] = {}
    for group, roles in _pair_up(text, phrases, grammars):
        sentence = bisect_right(starts, group[0].start)
        if sentence not in settings:
            settings[sentence] = _setting(text[starts[sentence - 1] : starts[sentence]], grammars)
        yield _in_context(text, group, roles, settings[sentence], grammars)


def _grammars_of(text: str) -> list[Grammar]:
    return [grammar for grammar in (NUMERIC, KOREAN, ENGLISH) if compiled(grammar.script).search(text)]


def _find_phrases(text: str, grammars: Sequence[Grammar]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for phrase in _longest_matches(text, grammars):
        # "The end of the first week of May": a new term may let earlier ones join too.
        while phrases and (joined := _join(text, phrases[-1], phrase, grammars)):
            phrases.pop()
            phrase = joined
        phrases.append(phrase)
    return phrases


def _longest_matches(text: str, grammars: Sequence[Grammar]) -> Iterator[Phrase]:
    """Leftmost, then longest, then the rule written first."""
    matches = [
        (match, meaning)
        for grammar in grammars
        for pattern, meaning in grammar.rules
        for match in compiled(pattern).finditer(text)
    ]
    idioms = {
        index
        for grammar in grammars
        for idiom in compiled(grammar.idioms).finditer(text)
        for index in range(*idiom.span())
    }
    end = 0
    for match, meaning in sorted(matches, key=lambda found: (found[0].start(), -found[0].end())):
        if match.start() >= end and match.start() not in idioms:
            end = match.end()
            terms = meaning(match)
            yield Phrase(match.start(), end, terms if isinstance(terms, tuple) else (terms,))


def _join(text: str, left: Phrase, right: Phrase, grammars: Sequence[Grammar]) -> Phrase | None:
    if not any(compiled(grammar.joins).fullmatch(text, left.end, right.start) for grammar in grammars):
        return None
    added = right.terms
    if added[0].as_offset and left.terms[-1].rank >= Rank.DAY:
        added = (added[0].as_offset,)
    terms = tuple(sorted(left.terms + added, key=lambda term: term.rank))
    if all(narrows(outer, inner) for outer, inner in pairwise(terms)):
        return Phrase(left.start, right.end, terms)
    return None


def _pair_up(
    text: str, phrases: Sequence[Phrase], grammars: Sequence[Grammar]
) -> Iterator[tuple[tuple[Phrase, ...], set[str]]]:
    index = 0
    while index < len(phrases):
        pair = tuple(phrases[index : index + 2])
        roles = _link(text, pair[0], pair[1], grammars) if len(pair) == 2 else None
        if roles is not None:
            yield pair, roles
        elif not pair[0].weak:
            yield pair[:1], set()
        index += 1 if roles is None else 2


def _link(text: str, left: Phrase, right: Phrase, grammars: Sequence[Grammar]) -> set[str] | None:
    if left.weak or right.weak:
        # A doubtful end must be of the other's kind: "June 3 to 5", but not "yesterday and May".
        doubtful, other = (left, right) if left.weak else (right, left)
        kind = doubtful.terms[0].rank, doubtful.terms[0].cycle
        if kind not in [(term.rank, term.cycle) for term in other.terms] or (other.weak and kind[1] != "year"):
            return None
    gap = text[left.end : right.start]
    if any(compiled(grammar.through).fullmatch(gap) for grammar in grammars):
        return set()
    if any(compiled(grammar.also).fullmatch(gap) for grammar in grammars):
        if text[max(0, left.start - 12) : left.start].lower().endswith(("between ", "between the ")):
            return set()
        return None if left.weak and right.weak else {"list"}
    return None


def _in_context(
    text: str, phrases: tuple[Phrase, ...], roles: set[str], setting: Setting, grammars: Sequence[Grammar]
) -> Mention:
    start, end = phrases[0].start, phrases[-1].end
    for grammar in grammars:
        before = compiled(grammar.before_date).search(text, max(0, phrases[0].start - _LOOK_BEHIND), phrases[0].start)
        after = compiled(grammar.after_date).match(text, phrases[-1].end)
        for found in filter(None, (before, after)):
            start, end = min(start, found.start()), max(end, found.end())
            roles = roles | {role for role, words in found.groupdict().items() if words}
    return Mention(start, end, phrases, frozenset(roles), setting)


def _setting(sentence: str, grammars: Sequence[Grammar]) -> Setting:
    def has(cue: str) -> bool:
        return any(compiled(getattr(grammar, cue)).search(sentence) for grammar in grammars)

    if has("past"):
        tense = Tense.MIXED if has("future") else Tense.PAST
    else:
        tense = Tense.FUTURE if has("future") else Tense.PRESENT if has("present") else Tense.UNKNOWN
    return Setting(tense, has("talk"), has("wording"), has("timeless"))


def _place_pair(
    left: tuple[Term, ...], right: tuple[Term, ...], today: date, tense: Tense, listed: bool
) -> list[Period | None]:
    first = place(_completed(left, right), today, tense)
    last = place(_completed(right, left), today, tense)
    if not first or not last or listed:
        return [first, last]
    if right[0].floats and left[0].rank <= right[0].rank:
        last = place(right, first.first, Tense.FUTURE)  # "작년 11월부터 2월까지"
    elif left[0].cycle and first.first > last.last:
        first = place(left, last.last, Tense.PAST)  # "November to February 2024"
    return [first, last] if first and last and first.first <= last.last else [None]


def _completed(terms: tuple[Term, ...], other: tuple[Term, ...]) -> tuple[Term, ...]:
    """With the coarser terms that only the other end states: "3 to 5 June", "작년 3월부터 5월까지"."""
    shared = tuple(term for term in other if term.rank < terms[0].rank)
    if shared and len(shared) < len(other) and narrows(shared[-1], terms[0]):
        return shared + terms
    return terms
