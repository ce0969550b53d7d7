"""A first guess, from lists, letter case and context, at which words in Latin letters are names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from gieok.memory.language.korean import has_hangul
from gieok.memory.privacy.english import could_be_person, introduced, treated_as_person
from gieok.memory.privacy.particles import said_of_a_person
from gieok.memory.privacy.tagger import tagger
from gieok.memory.privacy.wordlists import any_of, words

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
# Addresses, paths and code stay whole, so that no part of them passes for a word.
_TOKEN = re.compile(
    rf"(?P<word>(?:[OD]')?[{_LETTER}]++(?:-[{_LETTER}]++)?+)(?![0-9_@=\\]|\([a-z)]|[./][a-z])|'[a-z]{{1,2}}\b"
    rf"|[0-9{_LETTER}_][0-9{_LETTER}_@=\\]*(?:[./][0-9{_LETTER}_@-]+)*|[가-힣]+|[.,:;?!\"()&]|\n+"
)
_COMPANY = re.compile(rf"(?i)\b{any_of('english_companies')}")
_INFLECTION = re.compile(r"(?:s|es|e?d|ing|ly|er|ers|est|y|ness|ful|able|ish)$")
_CAPITALISED_BEFORE = re.compile(rf"([A-ZÀ-Þ][{_LETTER}]+)(?: [A-Z]\.?)? $")


class Guess(Enum):
    NO = auto()
    DOUBT = auto()
    LIKELY = auto()
    SURE = auto()


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int
    is_word: bool
    guess: Guess


def guessed_tokens(text: str) -> list[Token]:
    text = _COMPANY.sub(lambda company: "\ufffc" * len(company[0]), text)
    tokens = [
        Token(match[0], *match.span(), bool(match["word"]), _guess(text, match)) for match in _TOKEN.finditer(text)
    ]
    return [
        replace(token, guess=Guess.LIKELY) if _keeps_company(tokens, index) else token
        for index, token in enumerate(tokens)
    ]


def is_ordinary(word: str) -> bool:
    """A word of the tagger's lower-case vocabulary, or an inflection or compound of such words."""
    word = word.lower()
    if "-" in word:
        return all(map(is_ordinary, word.split("-")))
    if tagger().knows(word):
        return True
    stem = _INFLECTION.sub("", word)
    return len(stem) > 3 and stem != word and (tagger().knows(stem) or tagger().knows(f"{stem}e"))


def _is_nameable(word: str) -> bool:
    word = word.lower()
    return word not in words("english_not_names") and (word in words("english_word_names") or not is_ordinary(word))


def _guess(text: str, match: re.Match[str]) -> Guess:
    word, (start, end) = match[0], match.span()
    if not match["word"] or not 2 <= len(word) <= 30 or word.lower() in words("english_not_names"):
        return Guess.NO
    if word.lower() in words("english_given_names"):
        # Beside another capital it may be San Diego or Morgan Stanley.
        in_longer_name = _capitalised_before(text, start) or re.match(" [A-Z][a-z]", text[end : end + 3])
        return Guess.LIKELY if in_longer_name else Guess.SURE
    if word.isupper():
        in_capitals = re.search("[A-Z]{2} [A-Z]{2}", text[max(0, start - 3) : end + 3])
        return Guess.DOUBT if in_capitals and len(word) > 3 and _is_nameable(word) else Guess.NO
    return _guess_nameable(text, start, end) if _is_nameable(word) else _guess_ordinary(text, start, end)


def _guess_nameable(text: str, start: int, end: int) -> Guess:
    word = text[start:end]
    if introduced(text, start):
        return Guess.LIKELY if text[start - 2] == ":" else Guess.SURE
    if said_of_a_person(text, start, end):
        return Guess.SURE
    if treated_as_person(text, start, end):
        return Guess.LIKELY
    if word[0].isupper():
        # One Latin word in a Korean sentence gives the tagger nothing to go by, and is mostly a brand.
        around = text[max(0, start - 2) : end + 2]
        return Guess.NO if has_hangul(around) and not re.search("[a-z] [A-Z]", around) else Guess.DOUBT
    is_rare = word.islower() and len(word) > 2 and word not in words("english_word_names")
    return Guess.DOUBT if is_rare and could_be_person(text, start, end) else Guess.NO


def _guess_ordinary(text: str, start: int, end: int) -> Guess:
    """An everyday word is a name only with a capital, and then as part of a longer name or treated as a person."""
    if not text[start].isupper():
        return Guess.NO
    if introduced(text, start):
        return Guess.LIKELY
    before = _capitalised_before(text, start)
    return Guess.DOUBT if (before and _is_nameable(before)) or treated_as_person(text, start, end) else Guess.NO


def _capitalised_before(text: str, start: int) -> str:
    match = _CAPITALISED_BEFORE.search(text, max(0, start - 32), start)
    return match[1] if match else ""


def _vouches(token: Token) -> bool:
    return token.guess is Guess.SURE or (token.guess is not Guess.NO and token.text.islower())


def _keeps_company(tokens: Sequence[Token], index: int) -> bool:
    """A rare word is likelier a name when it is listed with one, or paired with another word in doubt."""
    token = tokens[index]
    if not token.is_word or token.guess in (Guess.LIKELY, Guess.SURE):
        return False
    sides = tokens[max(0, index - 2) : index][::-1], tokens[index + 1 : index + 3]
    listed = any(len(side) == 2 and side[0].text in (",", "and", "&") and _vouches(side[1]) for side in sides)
    paired = token.guess is Guess.DOUBT and any(side and side[0].guess is Guess.DOUBT for side in sides)
    return (listed or paired) and _is_nameable(token.text)
