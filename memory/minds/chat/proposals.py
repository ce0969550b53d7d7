"""Checking a model's candidates against the user's own words."""

import re
from collections.abc import Mapping, Sequence

from gieok.memory.language.cues import is_question
from gieok.memory.language.korean import has_hangul
from gieok.memory.minds.chat.answers import Candidate
from gieok.memory.minds.protocol import Proposal
from gieok.memory.privacy.masking import Masking
from gieok.memory.privacy.placeholders import restore

_IMPORTANCE = (0.3, 0.6, 0.9)
_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")
_LONGEST_TEXT = 500


def locate(quote: str, text: str, passages: Sequence[tuple[int, int]], masking: Masking) -> tuple[int, int] | None:
    """Where a quote of the masked passages lies in the original text. Letter case and spacing may differ."""
    letters = "".join(quote.split()).strip("\"'“”‘’.…")
    if len(letters) < 2:
        return None
    pattern = re.compile(r"\s*".join(map(re.escape, letters)), re.IGNORECASE)
    for offset, end in passages:
        passage = masking.substituted[text[offset:end]]
        if match := pattern.search(passage.text):
            start, end = passage.original_span(*match.span())
            return offset + start, offset + end
    return None


def proposal_from(candidate: Candidate, text: str, span: tuple[int, int], key: Mapping[str, str]) -> Proposal | None:
    start, end = span
    quote = text[start:end]
    # A quote is found without the question mark that may follow it.
    if candidate.kind != "rule" and is_question(text[start : end + 1]):
        return None
    wording = restore(candidate.text, key).strip()
    drifted = has_hangul(wording) != has_hangul(quote) or (
        _PLACEHOLDER.search(wording) and not _PLACEHOLDER.search(quote)
    )
    return Proposal(
        kind=candidate.kind,
        text=quote if drifted or not 0 < len(wording) <= _LONGEST_TEXT else wording,
        start=start,
        end=end,
        origin="inferred" if candidate.inferred else "stated",
        subject=restore(candidate.subject or "user", key),
        attribute=restore(candidate.attribute, key).lower() if candidate.attribute else None,
        topics=tuple(restore(topic, key) for topic in candidate.topics[:3]),
        importance=_IMPORTANCE[min(max(candidate.importance, 1), 3) - 1],
        outcome=candidate.outcome if candidate.kind == "experience" else None,
        scope=restore(candidate.scope, key) if candidate.scope and candidate.kind == "rule" else None,
        passing=not candidate.lasting,
        changeable=candidate.changeable,
        retraction=candidate.retraction,
    )
