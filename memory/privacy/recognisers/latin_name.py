"""Names in Latin letters. Lists and context settle the plain cases; the tagger reads the words around the others.

The tagger learnt from news, where names have a capital, so a word in doubt is given one before the tagger sees it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gieok.memory.language.korean import has_hangul
from gieok.memory.privacy.english import could_be_subject_or_object, introduced, opens_sentence, treated_as_person
from gieok.memory.privacy.particles import said_of_a_person
from gieok.memory.privacy.recognisers.base import Recogniser, windows
from gieok.memory.privacy.spans import Span, disjoint
from gieok.memory.privacy.tagger import tagger
from gieok.memory.privacy.wordlists import words

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
_TOKEN = re.compile(
    rf"(?P<word>(?:[OD]')?[{_LETTERS}]++(?:-[{_LETTERS}]++)?+)(?![0-9_@(=\\]|[./][a-z])"
    rf"|'[a-z]{{1,2}}\b|[0-9{_LETTERS}_][0-9{_LETTERS}_@=\\]*(?:[./][0-9{_LETTERS}_@-]+)*|[가-힣]+|[.,:;?!\"()&]"
)
_JOINERS = frozenset(["van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "du", "la", "le", "bin", "ibn", "al", "el"])
_INFLECTION = re.compile(r"(?:s|es|e?d|ing|ly|er|ers|est|y|ness|ful|able|ish)$")
_CONTEXT = 5  # tokens that the tagger sees on each side of a word in doubt
_LONGEST_READING = 64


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
    guess: Guess

    @property
    def as_in_news(self) -> str:
        if has_hangul(self.text):
            return ","
        recased = self.guess is not Guess.NO and (self.text.islower() or self.text.isupper())
        return self.text.title() if recased or self.text == "i" else self.text


class LatinName(Recogniser):
    TYPES = ("PERSON",)
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, 4000):
            tokens = [Token(match[0], *match.span(), _guess(window, match)) for match in _TOKEN.finditer(window)]
            names = (_whole_name(window, tokens, index) for index in _people(tokens))
            yield from (Span("PERSON", offset + name.start, offset + name.end) for name in disjoint(names))


def _guess(text: str, match: re.Match[str]) -> Guess:
    word, (start, end) = match[0], match.span()
    if not match["word"] or not 2 <= len(word) <= 30 or word.lower() in words("english_not_names"):
        return Guess.NO
    if word.lower() in words("english_given_names"):
        in_longer_name = re.search(r"[A-Z][a-z]+\.? $", text[max(0, start - 16) : start]) or re.match(
            " [A-Z]", text[end : end + 2]
        )
        return Guess.LIKELY if in_longer_name else Guess.SURE
    nameable = word.lower() in words("english_word_names") or not _is_ordinary(word.lower())
    if introduced(text, start) and (nameable or word.istitle()):
        return Guess.SURE if nameable and not text[start - 2 : start].startswith(":") else Guess.LIKELY
    if has_hangul(text[max(0, start - 2) : start] + text[end : end + 2]) and not word.isupper():
        if said_of_a_person(text, start, end) and nameable:
            return Guess.SURE
        if not re.search(r"[a-z] [A-Z]", text[max(0, start - 2) : end + 2]):
            return Guess.NO
    return _guess_by_case(text, match, nameable=nameable)


def _guess_by_case(text: str, match: re.Match[str], *, nameable: bool) -> Guess:
    word, (start, end) = match[0], match.span()
    if word.isupper():
        return (
            Guess.DOUBT
            if nameable and len(word) > 3 and re.search("[A-Z]{2} [A-Z]{2}", text[max(0, start - 3) : end + 3])
            else Guess.NO
        )
    if not nameable:
        return (
            Guess.DOUBT if word.istitle() and not opens_sentence(text, start) and not _is_calendar(word) else Guess.NO
        )
    if treated_as_person(text, start, end):
        return Guess.LIKELY
    if word[0].isupper():
        return Guess.NO if _is_calendar(word) else Guess.DOUBT
    rare = word.islower() and word not in words("english_word_names") and "-" not in word and len(word) > 3
    return Guess.DOUBT if rare and could_be_subject_or_object(text, start, end) else Guess.NO


def _is_ordinary(word: str) -> bool:
    """A word of the tagger's lower-case vocabulary, or an inflection or compound of such words."""
    if "-" in word:
        return all(map(_is_ordinary, word.split("-")))
    stem = _INFLECTION.sub("", word)
    return tagger().knows(word) or (len(stem) > 3 and stem != word and any(map(tagger().knows, (stem, f"{stem}e"))))


def _is_calendar(word: str) -> bool:
    return bool(re.fullmatch(r"\w+days?|(?:Jan|Febr)uary|March|July|August|\w+[mo]ber", word))


def _people(tokens: Sequence[Token]) -> Iterator[int]:
    yield from (index for index, token in enumerate(tokens) if token.guess is Guess.SURE)
    for reading in _readings(tokens):
        tags = tagger().tag([tokens[index].as_in_news for index in reading])
        for index, tag in zip(reading, tags, strict=True):
            if tag.person > _threshold(tokens[index]):
                yield index


def _readings(tokens: Sequence[Token]) -> Iterator[range]:
    unsure = (index for index, token in enumerate(tokens) if token.guess in (Guess.DOUBT, Guess.LIKELY))
    for run in disjoint(Span("", max(0, index - _CONTEXT), min(len(tokens), index + _CONTEXT + 1)) for index in unsure):
        for start in range(run.start, run.end, _LONGEST_READING):
            yield range(start, min(run.end, start + _LONGEST_READING))


def _threshold(token: Token) -> float:
    if token.guess is Guess.DOUBT:
        return 0.97 if token.text.islower() else 0.5
    if token.guess is Guess.LIKELY:
        return 0.5 if token.text.islower() and token.text not in words("english_given_names") else 0.1
    return 1.0


def _whole_name(text: str, tokens: Sequence[Token], index: int) -> Span:
    """Take in the initials and further names on both sides: "Mary J. van Dyke"."""
    return Span("PERSON", tokens[_reach(text, tokens, index, -1)].start, tokens[_reach(text, tokens, index, 1)].end)


def _reach(text: str, tokens: Sequence[Token], index: int, step: int) -> int:
    reached, capitalised = index, tokens[index].text[0].isupper()
    for at in range(index + step, min(len(tokens), max(-1, index + 6 * step)), step):
        token, (left, right) = tokens[at], sorted((at, at - step))
        if text[tokens[left].end : tokens[right].start] not in ("", " "):
            break
        after_initial = token.text == "." and at > 0 and len(tokens[at - 1].text) == 1 and tokens[at - 1].text.isupper()
        if (
            after_initial
            or token.text.lower() in _JOINERS
            or (len(token.text) == 1 and token.text.isalpha() and token.text not in "aiI")
        ):
            continue
        if not _continues_name(token, capitalised=capitalised, step=step):
            break
        reached = at
    return reached


def _continues_name(token: Token, *, capitalised: bool, step: int) -> bool:
    word = token.text.lower()
    if not re.fullmatch(f"[{_LETTERS}][{_LETTERS}'-]{{1,30}}", word) or word in words("english_not_names"):
        return False
    if capitalised:
        return (
            token.text[0].isupper()
            and (token.guess is not Guess.NO or token.text.isupper())
            and (step > 0 or not _is_ordinary(word))
        )
    is_rare = not _is_ordinary(word) and not _INFLECTION.search(word.removesuffix("s").removesuffix("er"))
    return token.guess is Guess.SURE or (
        step > 0 and (word in words("english_surnames") or (is_rare and len(word) > 3))
    )
