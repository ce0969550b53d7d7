"""The period that a request names. A date that only belongs to its reason ("we split up yesterday") is none."""

import re
from datetime import datetime

from gieok.memory.erasure.requests.tokens import Message, Token
from gieok.memory.language.periods import Period, read_period
from gieok.memory.language.periods.period import DAY, EARLIEST

_AGE = re.compile(
    r"(?:older|from more) than (?:an? )?(?P<english>(?:\w+ )?(?:day|week|month|year)s?)"
    r"|(?P<korean>(?:\d+|[한두세석네넉일반]) ?(?:일|주일?|달|개월|년))[이가]? ?(?:넘은|넘게|이상|지난 )",
    re.IGNORECASE,
)
_TALK = ("said", "talk", "memory")
_NEAR = 2  # tokens


def period_asked(message: Message, now: datetime) -> Period | None:
    if age := _AGE.search(message.text):
        recent = _read(f"in the past {age['english']}" if age["english"] else f"최근 {age['korean']}", message, now)
        return Period(EARLIEST, recent.first - DAY) if recent else None
    times = _times(message, (*_TALK, "record", "forget", "delete"))
    if not times:
        return None
    nearest = min(times, key=lambda time: time[0])[1]
    first = message.tokens.index(nearest)
    while first and message.tokens[first - 1].kind == "time":
        first -= 1
    return _read(message.text[message.tokens[first].start : times[-1][1].end], message, now)


def period_of_topic(message: Message, topic: slice, now: datetime) -> Period | None:
    """Only an age or a time of talk narrows a topic: "what I said yesterday about Acme", "Acme chats from June"."""
    if _AGE.search(message.text):
        return period_asked(message, now)
    times = [time for time in _times(message, _TALK) if not topic.start <= time[1].start < topic.stop]
    if not any(distance <= _NEAR or token.form == "from" for distance, token in times):
        return None
    return _read(message.text[times[0][1].start : times[-1][1].end], message, now)


def _times(message: Message, kinds: tuple[str, ...]) -> list[tuple[int, Token]]:
    """The words of dates, each with its distance from a word of those kinds."""
    anchors = [at for at, token in enumerate(message.tokens) if token.kind in kinds]
    return [
        (min((abs(at - anchor) for anchor in anchors), default=len(message.tokens)), token)
        for at, token in enumerate(message.tokens)
        if token.kind == "time"
    ]


def _read(dates: str, message: Message, now: datetime) -> Period | None:
    """As a time of past talk, since the tense of a request would put the dates in the future."""
    if not message.words.spaced:
        return read_period(f"{dates} 나눈 대화", now)
    # A bare month needs a word for talk before it, and a capital in mid-sentence makes a name of "Yesterday".
    return read_period(f"our chats {dates}", now) or read_period(f"{dates}, what we said", now)
