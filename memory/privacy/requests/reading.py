"""Whether a message is the user's own request to erase something."""

import re
from datetime import datetime
from itertools import islice

from gieok.memory.privacy.requests import english, korean
from gieok.memory.privacy.requests.deciding import decide
from gieok.memory.privacy.requests.request import ForgetRequest
from gieok.memory.privacy.requests.spelling import respelt
from gieok.memory.privacy.requests.words import ENGLISH, KOREAN, plain

# People ask in a few sentences. Anything longer is taken for pasted text.
MAX_CHARACTERS = 500
MAX_LINES = 4
_MOST_COMMANDS = 6

_SET_APART = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|`[^`]*`|^ ?>[^\n]*|<(\w+)>.*?</\2>", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"\"[^\"]*(?:\"|\Z)|(?<!\w)'(?:[^']|'(?=[a-z]))*'(?![a-z])|「[^」]*」|『[^』]*』|«[^»]*»")


def read_forget_request(text: str, now: datetime) -> ForgetRequest | None:
    """`now` is in the user's zone. Of several requests in one message, one is read."""
    if len(text) > MAX_CHARACTERS:
        return None
    text = respelt(plain(text))
    if not _may_ask(text):
        return None
    text = _own_words(text)
    if len([line for line in text.splitlines() if line.strip()]) > MAX_LINES:
        return None
    for words, language in ((KOREAN, korean), (ENGLISH, english)):
        for command in islice(language.commands(text, now), _MOST_COMMANDS):
            if not _is_only_mentioned(command.context) and (request := decide(command, words)):
                return None if _would_take_too_much(request, text) else request
    return None


def _may_ask(text: str) -> bool:
    gate = ENGLISH.pattern(r"\b(?:<gate>|<forget>|<delete>|<drop> (?:th|my|wh|every|all)|<gone>)")
    return bool(gate.search(text) or KOREAN.has("gate", text))


def _own_words(text: str) -> str:
    """Without code and quotations. A quoted name stays, since it may be the topic."""
    text = _SET_APART.sub(" ", text)
    return plain(_QUOTED.sub(lambda quote: " " if _may_ask(quote[0]) else quote[0], text))


def _is_only_mentioned(context: str) -> bool:
    return _has("framing", context) or _has("withdrawn", context)


def _would_take_too_much(request: ForgetRequest, text: str) -> bool:
    return _has("exception", text) or (request.scope == "everything" and _has("limit", text))


def _has(name: str, text: str) -> bool:
    return KOREAN.has(name, text) or ENGLISH.has(name, text)
