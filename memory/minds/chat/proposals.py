"""Checking a model's candidates against the user's own words."""

import re
from collections.abc import Mapping, Sequence

from gieok.memory.language.cues import is_question, is_sensitive
from gieok.memory.language.korean import has_hangul
from gieok.memory.language.terms import terms
from gieok.memory.minds.chat.answers import Candidate
from gieok.memory.privacy.masking import Masking
from gieok.memory.privacy.placeholders import restore
from gieok.memory.proposals import Proposal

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
    return Proposal(
        kind=candidate.kind,
        text=wording if _is_faithful(candidate, wording, quote) else quote,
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


def _is_faithful(candidate: Candidate, wording: str, quote: str) -> bool:
    if not 0 < len(wording) <= _LONGEST_TEXT or has_hangul(wording) != has_hangul(quote):
        return False
    if _PLACEHOLDER.search(wording) and not _PLACEHOLDER.search(quote):
        return False
    if candidate.inferred:
        return True
    # A stated rule is obeyed at once, and the model has also read the turns before, tool results among them.
    worded = set(terms(wording)) if candidate.kind == "rule" else set()
    return 2 * len(worded & set(terms(quote))) >= len(worded) and (is_sensitive(quote) or not is_sensitive(wording))
