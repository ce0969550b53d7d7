"""Finding the runs of terms that each name one date."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gieok.memory.language.periods.english import ENGLISH
from gieok.memory.language.periods.grammar import Grammar, compiled
from gieok.memory.language.periods.korean import KOREAN
from gieok.memory.language.periods.numeric import NUMERIC
from gieok.memory.language.periods.terms import Rank, Term


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    terms: tuple[Term, ...]  # coarsest first

    @property
    def weak(self) -> bool:
        head = self.terms[0]
        return head.weak and (
            len(self.terms) == 1 or (head.cycle == "month" and self.terms[1].rank is not Rank.WEEKDAY)
        )


def grammars_of(text: str) -> list[Grammar]:
    return [grammar for grammar in (NUMERIC, KOREAN, ENGLISH) if compiled(grammar.script).search(text)]


def find_phrases(text: str, grammars: Sequence[Grammar]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for phrase in _longest_matches(text, grammars):
        # "The end of the first week of May": a new term may let earlier ones join too.
        while phrases and (joined := _join(text, phrases[-1], phrase, grammars)):
            phrases.pop()
            phrase = joined
        phrases.append(phrase)
    return phrases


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
