"""The shapes that the model is asked to answer in, and finding one in whatever it wrote."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WrapValidator, model_validator

from gieok.memory.errors import ModelError

_OBJECT_START = re.compile(r'\{\s*"')
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _or_none(value: Any, validate: Callable[[Any], Any]) -> Any:
    with suppress(ValidationError):
        return validate(value)
    return None


def _sound_items(items: Any, validate: Callable[[Any], Any]) -> Any:
    """One bad item does not discard its neighbours. If all are bad, so is the answer."""
    if not isinstance(items, list):
        return validate(items)
    return [sound for item in items for sound in _or_none([item], validate) or ()] or validate(items)


_OR_NONE, _SOUND_ITEMS = WrapValidator(_or_none), WrapValidator(_sound_items)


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


class Bearing(Answer):
    known: int
    relation: Annotated[Literal["coexist", "same", "update", "amend", "unsure", "retract", "conflict"], _ANY_CASE]


class Candidate(Answer):
    quote: str
    text: str
    kind: Annotated[Literal["fact", "experience", "rule"], _ANY_CASE]
    outcome: Annotated[Literal["success", "failure"] | None, _ANY_CASE, _OR_NONE] = None
    lasting: bool = True
    subject: str | None = None
    attribute: str | None = None
    topics: Annotated[list[str] | None, _OR_NONE] = None
    importance: Annotated[float | None, _OR_NONE] = None
    tense: Annotated[Literal["past", "present", "planned"] | None, _ANY_CASE, _OR_NONE] = None
    start: Annotated[str | None, _OR_NONE] = None
    end: Annotated[str | None, _OR_NONE] = None
    private: Annotated[Literal["health", "religion", "politics", "sex", "money"] | None, _ANY_CASE, _OR_NONE] = None
    scope: str | None = None
    changeable: bool = False
    inferred: bool = False
    retraction: bool = False
    bears_on: Annotated[list[Bearing] | None, _OR_NONE] = None


class Named(Answer):
    known: int | None = None
    names: Annotated[list[str], _SOUND_ITEMS] = []
    relation: str | None = None


class Extraction(Answer):
    """What to remember from one message."""

    memories: Annotated[list[Candidate], _SOUND_ITEMS]
    subjects: Annotated[list[Named] | None, _SOUND_ITEMS, _OR_NONE] = None


class PairVerdict(Answer):
    pair: int
    relation: Annotated[Literal["coexist", "same", "update", "unsure", "retract", "conflict"], _ANY_CASE]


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
    key, text = next(iter(shape.model_fields)), prose_of(reply)
    attempts = [*_attempts(text, key), *(call["args"] for call in reply.tool_calls)]
    last = attempts[-1] if attempts else None
    if last is None and shape is Extraction:
        # A bare list, or one that breaks off: its whole items still count.
        items = list(filter(None, _attempts(text.rpartition(f'"{key}"')[2], "quote")))
        last = {key: items} if items or text == "[]" else None
    with suppress(ValidationError):
        return shape.model_validate(last)
    raise ModelError("The model refused, or did not answer in the JSON asked for: if this lasts, choose another.")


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
