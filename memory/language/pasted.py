"""Which parts of a message are the user's own words, as against pasted or quoted matter.

Where pasted matter has no marked end it runs to the end of the message: a fact missed there is still searchable,
whereas a rule taken from someone else's text would be obeyed.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from gieok.memory.language.korean import has_hangul
from gieok.memory.language.phrasebook import Phrasebook
from gieok.memory.language.phrases import phrase

Span = tuple[int, int]

_CUES = Phrasebook("gieok.memory.language", "pasted.toml")
_BREAK = re.compile(r"[:：](?!//|\d)|[.!?](?=\s|$)|\n| [—–-]{1,2} ")
_WORD = re.compile(r"\w")
_REACH = 200  # how far a request's own sentence may stretch on either side of its cue
_LONG_QUOTATION = {False: 8, True: 5}  # words, in English and in Korean


def own_words(text: str) -> list[Span]:
    """The spans that the user wrote as their own, in order and without surrounding space."""
    marked = [match.span() for pattern in (_CUES.pattern("block"), _our_reply()) for match in pattern.finditer(text)]
    marked += _quotations(_blanked(text, marked))
    rest = _blanked(text, marked)
    return list(_outside(text, [*marked, *_mail(rest), *_introduced(rest), *_handed_over(rest)]))


@cache
def _our_reply() -> re.Pattern[str]:
    """What Gieok answers without a chat model, which users paste back. Its lines may come without their heading."""
    heading, notice = ("|".join(re.escape(phrase(name, like)) for like in "a가") for name in ("recalled", "no_model"))
    dated_line = r"^[ \t]{0,8}- .{1,2000} \(\d{4}-\d\d-\d\d(?:, [^()\n]{1,80})?\)[ \r]?$"
    return re.compile(rf"(?:{heading})(?:\s{{1,9}}- .*)*|{notice}|{dated_line}", re.MULTILINE)


def _quotations(text: str) -> list[Span]:
    """A short quotation is a name or a phrase inside the user's sentence, unless it has a speaker of its own."""
    return [
        match.span()
        for match in _CUES.pattern("quotation").finditer(text)
        if len(match[0].split()) >= _LONG_QUOTATION[has_hangul(match[0])]
        or _CUES.found("own_voice", match[0])
        or _CUES.found("reported_before", text[max(0, match.start() - 20) : match.start()])
        or _CUES.found("reported_after", text[match.end() : match.end() + 20])
    ]


def _mail(text: str) -> list[Span]:
    header = _CUES.pattern("mail").search(text)
    return _to_the_end(text, header.start()) if header else []


def _introduced(text: str) -> list[Span]:
    for cue in _CUES.pattern("introduction").finditer(text):
        if not _is_marked_next(text, cue.end()):
            return _to_the_end(text, cue.end())
    return []


def _handed_over(text: str) -> list[Span]:
    """The matter that a request such as "translate this" is about: what follows it, or else what precedes it."""
    for cue in _CUES.pattern("request").finditer(text):
        start, end = _sentence_around(text, cue)
        if _CUES.found("standing", text[start:end]) or _is_marked_next(text, end):
            continue
        following = text[end:].strip()
        if _CUES.found("arrow", cue[0]):
            return [(0, cue.start())]
        points_back = re.search(r"above|(?<![가-힣])위", cue[0], re.IGNORECASE)
        if not _WORD.search(following):
            return [] if text[:start].rstrip().endswith("\0") else [(0, start)]
        # A long passage before a short remark: either might be the matter.
        if points_back or start > max(_REACH, len(following)):
            return [(0, start), *_to_the_end(text, end)]
        return _to_the_end(text, end)
    return []


def _to_the_end(text: str, start: int) -> list[Span]:
    """All from `start` on, but for a last line that is just a request about it."""
    last = text.rstrip().rfind("\n") + 1
    line = text[last:].strip()
    is_request = last > start and len(line) <= 80 and _CUES.found("request", line) and not _BREAK.search(line[:-1])
    return [(start, last if is_request and text[start:last].strip() else len(text))]


def _sentence_around(text: str, cue: re.Match[str]) -> Span:
    breaks = [found.end() for found in _BREAK.finditer(text, max(0, cue.start() - _REACH), cue.start())]
    start = breaks[-1] if breaks else cue.start() if cue.start() > _REACH else 0
    closing = _BREAK.search(text, cue.end() - 1, cue.end() + _REACH)
    if closing and text[closing.end() :].strip():
        return start, closing.end()
    # With no punctuation between, more than a few further words are the matter itself.
    return start, len(text) if len(text[cue.end() :].split()) <= 3 else cue.end()


def _is_marked_next(text: str, position: int) -> bool:
    return text[position : position + 20].lstrip().startswith("\0")


def _blanked(text: str, spans: Iterable[Span]) -> str:
    """Hide spans behind NULs, so that cues inside them are not read and offsets stay as they are."""
    letters = list(text)
    for start, end in spans:
        letters[start:end] = "\0" * (end - start)
    return "".join(letters)


def _outside(text: str, spans: list[Span]) -> Iterator[Span]:
    position = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        piece = text[position:start]
        if piece.strip():
            yield start - len(piece.lstrip()), position + len(piece.rstrip())
        position = max(position, end)
