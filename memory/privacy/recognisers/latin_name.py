"""Names in Latin letters. Lists and context settle the plain cases; the tagger reads the words around the others."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from gieok.memory.language.korean import has_hangul
from gieok.memory.privacy.builtin_lists import any_of, words
from gieok.memory.privacy.english_name_cues import could_be_person, introduced, treated_as_person
from gieok.memory.privacy.particles import said_of_a_person
from gieok.memory.privacy.recognisers import Recogniser, windows
from gieok.memory.privacy.spans import Span, disjoint
from gieok.memory.privacy.tagger import may_read, tagger

_CONTEXT = 5  # tokens that the tagger sees on each side of a word in doubt
_LONGEST_READING = 64
_LONGEST_NAME = 6

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
# Addresses, paths and code stay whole, so that no part of them passes for a word.
_TOKEN = re.compile(
    rf"(?P<word>(?:[OD]')?[{_LETTER}]++(?:-[{_LETTER}]++)?+)(?![0-9_@=\\]|\([a-z)]|[./][a-z])|'[a-z]{{1,2}}\b"
    rf"|[0-9{_LETTER}_][0-9{_LETTER}_@=\\]*(?:[./][0-9{_LETTER}_@-]+)*|[가-힣]+|[.,:;?!\"()&]|\n+"
)
_COMPANY = re.compile(rf"(?i)\b{any_of('english_companies')}")
_INFLECTION = re.compile(r"(?:s|es|e?d|ing|ly|er|ers|est|y|ness|ful|able|ish)$")
_CAPITALISED_BEFORE = re.compile(rf"([A-ZÀ-Þ][{_LETTER}]+)(?: [A-Z]\.?)? $")


class LatinName(Recogniser):
    TYPES = ("PERSON", "WORD")
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, 4000):
            tokens = _guessed_tokens(window)
            for index, type in _people(tokens):
                first, last = (tokens[_reach(window, tokens, index, step)] for step in (-1, 1))
                yield Span(type, offset + first.start, offset + last.end)


class _Guess(Enum):
    NO = auto()
    DOUBT = auto()
    LIKELY = auto()
    SURE = auto()


@dataclass(frozen=True)
class _Token:
    text: str
    start: int
    end: int
    is_word: bool
    guess: _Guess


def _people(tokens: Sequence[_Token]) -> Iterator[tuple[int, str]]:
    yield from ((index, "PERSON") for index, token in enumerate(tokens) if token.guess is _Guess.SURE)
    for reading in _readings(tokens):
        if may_read():
            odds, type = tagger().person_odds([_as_in_news(tokens[index]) for index in reading]), "PERSON"
        else:
            # All that the tagger could have found is hidden, but as a word, which is not taken for a name elsewhere.
            odds, type = [1.0] * len(reading), "WORD"
        yield from ((index, type) for index, odd in zip(reading, odds, strict=True) if odd > _threshold(tokens[index]))


def _readings(tokens: Sequence[_Token]) -> Iterator[range]:
    unsure = (index for index, token in enumerate(tokens) if token.guess in (_Guess.DOUBT, _Guess.LIKELY))
    for run in disjoint(Span("", max(0, index - _CONTEXT), min(len(tokens), index + _CONTEXT + 1)) for index in unsure):
        for start in range(run.start, run.end, _LONGEST_READING):
            yield range(start, min(run.end, start + _LONGEST_READING))


def _as_in_news(token: _Token) -> str:
    """The tagger learnt from English news, where a name has one capital."""
    if has_hangul(token.text) or token.text.isspace():
        return "."
    miscased = token.guess is not _Guess.NO and (token.text.islower() or token.text.isupper())
    return token.text.title() if miscased or token.text == "i" else token.text


def _threshold(token: _Token) -> float:
    # The capital that we lent a word is itself much of what the tagger goes by.
    lent_a_capital = token.text.islower() and token.text not in words("english_given_names")
    if token.guess is _Guess.DOUBT:
        return 0.7 if lent_a_capital else 0.4
    if token.guess is _Guess.LIKELY:
        return 0.4 if lent_a_capital else 0.1
    return 1.0


def _reach(text: str, tokens: Sequence[_Token], index: int, step: int) -> int:
    """The last token in one direction that is still part of the name: "Mary J. van Dyke"."""
    reached, capitalised = index, tokens[index].text[0].isupper()
    for at in range(index + step, min(len(tokens), max(-1, index + _LONGEST_NAME * step)), step):
        left, right = sorted((at, at - step))
        if text[tokens[left].end : tokens[right].start] not in ("", " "):
            break
        if _is_link(tokens, at):
            continue
        if not _continues_name(tokens[at], capitalised=capitalised, forwards=step > 0):
            break
        reached = at
    return reached


def _is_link(tokens: Sequence[_Token], at: int) -> bool:
    """An initial, its full stop, or a joining word: part of a name only if more of it comes."""
    token = tokens[at - 1] if tokens[at].text == "." and at else tokens[at]
    is_initial = token.is_word and len(token.text) == 1 and token.text not in "aiI"
    return is_initial or tokens[at].text.lower() in words("name_joiners")


def _continues_name(token: _Token, *, capitalised: bool, forwards: bool) -> bool:
    word = token.text
    if not token.is_word or len(word) < 2 or word.lower() in words("english_not_names"):
        return False
    if capitalised:
        return word[0].isupper() and (not _is_ordinary(word) or (forwards and token.guess is not _Guess.NO))
    if token.guess is _Guess.SURE or not forwards:
        return token.guess is _Guess.SURE
    is_rare = len(word) > 3 and not _is_ordinary(word) and not word.endswith(("ed", "ing", "ly"))
    return is_rare or word in words("english_surnames")


def _guessed_tokens(text: str) -> list[_Token]:
    """A first guess at which words are names, from lists, letter case and context."""
    text = _COMPANY.sub(lambda company: "\ufffc" * len(company[0]), text)
    tokens = [
        _Token(match[0], *match.span(), bool(match["word"]), _guess(text, match)) for match in _TOKEN.finditer(text)
    ]
    return [
        replace(token, guess=_Guess.LIKELY) if _keeps_company(tokens, index) else token
        for index, token in enumerate(tokens)
    ]


@lru_cache(maxsize=256)  # a word is asked about several times in a row
def _is_ordinary(word: str) -> bool:
    """A word of the tagger's lower-case vocabulary, or an inflection or compound of such words."""
    word = word.lower()
    if "-" in word:
        return all(map(_is_ordinary, word.split("-")))
    if tagger().knows(word):
        return True
    stem = _INFLECTION.sub("", word)
    return len(stem) > 3 and stem != word and (tagger().knows(stem) or tagger().knows(f"{stem}e"))


def _is_nameable(word: str) -> bool:
    word = word.lower()
    return word not in words("english_not_names") and (word in words("english_word_names") or not _is_ordinary(word))


def _guess(text: str, match: re.Match[str]) -> _Guess:
    word, (start, end) = match[0], match.span()
    if not match["word"] or not 2 <= len(word) <= 30 or word.lower() in words("english_not_names"):
        return _Guess.NO
    if word.lower() in words("english_given_names"):
        # Beside another capital it may be San Diego or Morgan Stanley.
        in_longer_name = _capitalised_before(text, start) or re.match(" [A-Z][a-z]", text[end : end + 3])
        return _Guess.LIKELY if in_longer_name else _Guess.SURE
    if word.isupper():
        in_capitals = re.search("[A-Z]{2} [A-Z]{2}", text[max(0, start - 3) : end + 3])
        return _Guess.DOUBT if in_capitals and len(word) > 3 and _is_nameable(word) else _Guess.NO
    return _guess_nameable(text, start, end) if _is_nameable(word) else _guess_ordinary(text, start, end)


def _guess_nameable(text: str, start: int, end: int) -> _Guess:
    word = text[start:end]
    if introduced(text, start):
        return _Guess.LIKELY if text[start - 2] == ":" else _Guess.SURE
    if said_of_a_person(text, start, end):
        return _Guess.SURE
    if treated_as_person(text, start, end):
        return _Guess.LIKELY
    if word[0].isupper():
        # One Latin word in a Korean sentence gives the tagger nothing to go by, and is mostly a brand.
        around = text[max(0, start - 2) : end + 2]
        return _Guess.NO if has_hangul(around) and not re.search("[a-z] [A-Z]", around) else _Guess.DOUBT
    is_rare = word.islower() and len(word) > 2 and word not in words("english_word_names")
    return _Guess.DOUBT if is_rare and could_be_person(text, start, end) else _Guess.NO


def _guess_ordinary(text: str, start: int, end: int) -> _Guess:
    """An everyday word is a name only with a capital, and then as part of a longer name or treated as a person."""
    if not text[start].isupper():
        return _Guess.NO
    if introduced(text, start):
        return _Guess.LIKELY
    before = _capitalised_before(text, start)
    return _Guess.DOUBT if (before and _is_nameable(before)) or treated_as_person(text, start, end) else _Guess.NO


def _capitalised_before(text: str, start: int) -> str:
    match = _CAPITALISED_BEFORE.search(text, max(0, start - 32), start)
    return match[1] if match else ""


def _vouches(token: _Token) -> bool:
    return token.guess is _Guess.SURE or (token.guess is not _Guess.NO and token.text.islower())


def _keeps_company(tokens: Sequence[_Token], index: int) -> bool:
    """A rare word is likelier a name when it is listed with one, or paired with another word in doubt."""
    token = tokens[index]
    if not token.is_word or token.guess in (_Guess.LIKELY, _Guess.SURE):
        return False
    sides = tokens[max(0, index - 2) : index][::-1], tokens[index + 1 : index + 3]
    listed = any(len(side) == 2 and side[0].text in (",", "and", "&") and _vouches(side[1]) for side in sides)
    paired = token.guess is _Guess.DOUBT and any(side and side[0].guess is _Guess.DOUBT for side in sides)
    return (listed or paired) and _is_nameable(token.text)
