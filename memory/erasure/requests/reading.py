"""Whether a message is the user's own request to erase something. A classifier proposes, and guards can refuse."""

import re
from datetime import datetime

from gieok.memory.erasure.requests.classifier import fitted
from gieok.memory.erasure.requests.dates import period_asked, period_of_topic
from gieok.memory.erasure.requests.request import ForgetRequest
from gieok.memory.erasure.requests.spelling import respelt
from gieok.memory.erasure.requests.tokens import Message, tokenised
from gieok.memory.erasure.requests.words import ENGLISH, KOREAN, plain
from gieok.memory.records import is_id

# People ask in a few sentences. Anything longer is taken for pasted text.
MAX_CHARACTERS = 500
MAX_LINES = 4

_SET_APART = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|`[^`]*`|^ ?>[^\n]*|<(\w+)>.*?</\2>", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"\"[^\"]*(?:\"|\Z)|(?<!\w)'(?:[^']|'(?=[a-z]))*'(?![a-z])|「[^」]*」|『[^』]*』|«[^»]*»")
# Only "forget": to delete a file is a task.
_ONE_ITEM = re.compile(
    r"(?:please )?forget (?:about )?(?:the )?(?:file |document |memory |id )?(?P<english>\S+?)(?:,? please)?[.!]?"
    r"|(?P<korean>\S+?) ?(?:파일|문서|기억)?[은는을를]? ?잊어(?: ?줘요?| ?주세요)?[.!]?",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r".+\.(?:txt|md|pdf|docx|csv)", re.IGNORECASE)


def read_forget_request(text: str, now: datetime) -> ForgetRequest | None:
    """`now` is in the user's zone. Of several requests in one message, one is read."""
    if item := _named_item(text):
        return ForgetRequest("topic", item)
    message = candidate(text)
    if message is None or (scope := fitted().scope_of(message)) is None:
        return None
    if scope == "topic":
        return _topic_request(message, now)
    if scope == "period":
        period = period_asked(message, now)
        return ForgetRequest("period", period=period) if period else None
    # A limit that was not understood must not widen into everything.
    return None if scope == "everything" and _has("limit", message.text) else ForgetRequest(scope)


def candidate(text: str) -> Message | None:
    """The user's own words, if they could be a request. Most messages end here, at the cost of a few searches."""
    if len(text) > MAX_CHARACTERS:
        return None
    text = respelt(plain(text))
    if not _may_ask(text):
        return None
    text = _own_words(text)
    if sum(bool(line.strip()) for line in text.splitlines()) > MAX_LINES or not _may_ask(text):
        return None
    if any(_has(guard, text) for guard in ("framing", "withdrawn", "exception", "spared")):
        return None
    return tokenised(text)


def _named_item(text: str) -> str | None:
    """An id or a file's name, which means nothing to a classifier of words."""
    found = _ONE_ITEM.fullmatch(text.strip()) if len(text) <= MAX_CHARACTERS else None
    item = found and (found["english"] or found["korean"])
    return item if item and (is_id(item) or _FILE_NAME.fullmatch(item)) else None


def _may_ask(text: str) -> bool:
    if KOREAN.has("gate", text) or any(ENGLISH.has(name, text) for name in ("forget", "delete", "gate")):
        return True
    return ENGLISH.has("drop", text) and ENGLISH.has("droppable", text)


def _own_words(text: str) -> str:
    """Without code and quotations. A quoted name stays, since it may be the topic."""
    text = _SET_APART.sub(" ", text)
    return plain(_QUOTED.sub(lambda quote: " " if _may_ask(quote[0]) else quote[0], text))


def _topic_request(message: Message, now: datetime) -> ForgetRequest | None:
    where = fitted().topic_of(message)
    if where is None:
        return None
    before, about = message.text[: where.start], message.text[where]
    pointed = message.words.pattern(r"(?<!\w)<determiner> $").search(before) and about == about.lower()
    refers_back = bool(pointed or message.words.pattern("<pronoun>").fullmatch(about))
    return ForgetRequest("topic", about.removesuffix("'s"), period_of_topic(message, where, now), refers_back)


def _has(name: str, text: str) -> bool:
    return KOREAN.has(name, text) or ENGLISH.has(name, text)
