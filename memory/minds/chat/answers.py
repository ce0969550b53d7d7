"""The model's answers: the shapes asked for, finding one in what it wrote, and checking it against the user's words."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from gieok.memory.errors import ModelError
from gieok.memory.language.cues import is_question, is_sensitive
from gieok.memory.language.korean import has_hangul
from gieok.memory.language.terms import terms
from gieok.memory.privacy.masking import Masking
from gieok.memory.privacy.placeholders import restore
from gieok.memory.proposals import Proposal

_OBJECT_START = re.compile(r'\{\s*"')
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

_IMPORTANCE = (0.3, 0.6, 0.9)
_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")
_LONGEST_TEXT = 500


def _without_defaults(schema: dict[str, Any]) -> None:
    # The defaults forgive a model that leaves a field out, but a strict schema may not have any.
    for field in schema["properties"].values():
        field.pop("default", None)


class Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra=_without_defaults)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class Candidate(Answer):
    quote: str
    text: str
    kind: Annotated[Literal["fact", "experience", "rule"], _ANY_CASE]
    outcome: Annotated[Literal["success", "failure"] | None, _ANY_CASE] = None
    lasting: bool = True
    subject: str | None = None
    attribute: str | None = None
    topics: list[str] = []
    importance: int = 2
    scope: str | None = None
    changeable: bool = False
    inferred: bool = False
    retraction: bool = False


class Extraction(Answer):
    """What to remember from one message."""

    memories: list[Candidate]


class PairVerdict(Answer):
    pair: int
    relation: Annotated[Literal["coexist", "same", "update", "retract", "conflict"], _ANY_CASE]


class Judgement(Answer):
    """How each new statement bears on an old one."""

    verdicts: list[PairVerdict]


class SuggestedRule(Answer):
    text: str
    feedback: list[int]


class Habits(Answer):
    """Rules for feedback that recurs."""

    rules: list[SuggestedRule]


Shape = TypeVar("Shape", bound=Answer)


@cache
def schema_of(shape: type[Answer]) -> dict[str, Any]:
    return convert_to_openai_function(shape, strict=True)


def prose_of(reply: AIMessage) -> str:
    """Some servers send the closing tag alone, and a reply that was cut off has only the opening one."""
    return reply.text.rpartition("</think>")[2].partition("<think>")[0].strip()


def read(reply: AIMessage, shape: type[Shape]) -> Shape:
    """Only the last attempt counts, since prose tends to repeat the format, with an empty list, before it answers."""
    [key] = shape.model_fields
    attempts = [*_attempts(prose_of(reply), key), *(call["args"] for call in reply.tool_calls)]
    with suppress(ValidationError):
        return shape.model_validate(attempts[-1] if attempts else None)
    raise ModelError("The model refused, or did not answer in the JSON asked for: if this lasts, choose another.")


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


def _attempts(text: str, key: str) -> Iterator[Any]:
    """Each object that has the key, with None for one that is broken."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
            if f'"{key}"' in text[start.start() : position]:
                yield None
        except RecursionError:
            yield None
            return
        else:
            if key in found:
                yield found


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
