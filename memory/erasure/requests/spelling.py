"""Slips of the finger in the English words that a request turns on."""

import re
from functools import cache

from gieok.memory.erasure.requests.words import ENGLISH

_WORD = re.compile("[A-Za-z]{4,}")


def respelt(text: str) -> str:
    meant = _meant_words()
    return _WORD.sub(lambda word: meant.get(word[0].lower(), word[0]), text)


@cache
def _meant_words() -> dict[str, str]:
    words = ENGLISH.lists["spelling"]
    real = {*words, *ENGLISH.lists["not_typos"]}
    return {slip: word for word in words for slip in _slips(word) - real}


def _slips(word: str) -> set[str]:
    cuts = [(word[:index], word[index:]) for index in range(1, len(word))]
    missing = {left + right[1:] for left, right in cuts}
    doubled = {left + right[0] + right for left, right in cuts}
    swapped = {left + right[1::-1] + right[2:] for left, right in cuts}
    return missing | doubled | swapped
