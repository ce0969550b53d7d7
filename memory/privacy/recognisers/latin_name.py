"""Names in Latin letters. Lists and context settle the plain cases; the tagger reads the words around the others."""

from collections.abc import Iterator, Sequence

from gieok.memory.language.korean import has_hangul
from gieok.memory.privacy.recognisers.base import Recogniser, windows
from gieok.memory.privacy.recognisers.latin_words import Guess, Token, guessed_tokens, is_ordinary
from gieok.memory.privacy.spans import Span, disjoint
from gieok.memory.privacy.tagger import tagger
from gieok.memory.privacy.wordlists import words

_CONTEXT = 5  # tokens that the tagger sees on each side of a word in doubt
_LONGEST_READING = 64
_LONGEST_NAME = 6


class LatinName(Recogniser):
    TYPES = ("PERSON",)
    SCORE = 0.5

    def find(self, text: str) -> Iterator[Span]:
        for offset, window in windows(text, 4000):
            tokens = guessed_tokens(window)
            for index in _people(tokens):
                first, last = (tokens[_reach(window, tokens, index, step)] for step in (-1, 1))
                yield Span("PERSON", offset + first.start, offset + last.end)


def _people(tokens: Sequence[Token]) -> Iterator[int]:
    yield from (index for index, token in enumerate(tokens) if token.guess is Guess.SURE)
    for reading in _readings(tokens):
        odds = tagger().person_odds([_as_in_news(tokens[index]) for index in reading])
        yield from (index for index, odd in zip(reading, odds, strict=True) if odd > _threshold(tokens[index]))


def _readings(tokens: Sequence[Token]) -> Iterator[range]:
    unsure = (index for index, token in enumerate(tokens) if token.guess in (Guess.DOUBT, Guess.LIKELY))
    for run in disjoint(Span("", max(0, index - _CONTEXT), min(len(tokens), index + _CONTEXT + 1)) for index in unsure):
        for start in range(run.start, run.end, _LONGEST_READING):
            yield range(start, min(run.end, start + _LONGEST_READING))


def _as_in_news(token: Token) -> str:
    """The tagger learnt from English news, where a name has one capital."""
    if has_hangul(token.text) or token.text.isspace():
        return "."
    miscased = token.guess is not Guess.NO and (token.text.islower() or token.text.isupper())
    return token.text.title() if miscased or token.text == "i" else token.text


def _threshold(token: Token) -> float:
    # The capital that we lent a word is itself much of what the tagger goes by.
    lent_a_capital = token.text.islower() and token.text not in words("english_given_names")
    if token.guess is Guess.DOUBT:
        return 0.7 if lent_a_capital else 0.4
    if token.guess is Guess.LIKELY:
        return 0.4 if lent_a_capital else 0.1
    return 1.0


def _reach(text: str, tokens: Sequence[Token], index: int, step: int) -> int:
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


def _is_link(tokens: Sequence[Token], at: int) -> bool:
    """An initial, its full stop, or a joining word: part of a name only if more of it comes."""
    token = tokens[at - 1] if tokens[at].text == "." and at else tokens[at]
    is_initial = token.is_word and len(token.text) == 1 and token.text not in "aiI"
    return is_initial or tokens[at].text.lower() in words("name_joiners")


def _continues_name(token: Token, *, capitalised: bool, forwards: bool) -> bool:
    word = token.text
    if not token.is_word or len(word) < 2 or word.lower() in words("english_not_names"):
        return False
    if capitalised:
        return word[0].isupper() and (not is_ordinary(word) or (forwards and token.guess is not Guess.NO))
    if token.guess is Guess.SURE or not forwards:
        return token.guess is Guess.SURE
    is_rare = len(word) > 3 and not is_ordinary(word) and not word.endswith(("ed", "ing", "ly"))
    return is_rare or word in words("english_surnames")
