"""The shapes that the model is asked to answer in, and finding one in whatever it wrote."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from gieok.memory.errors import ModelError

_OBJECT_START = re.compile(r'\{\s*"')
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _without_defaults(schema: dict[str, Any]) -> None:
    # The defaults forgive a model that leaves a field out, but a strict schema may not have any.
    for field in schema["properties"].values():
        field.pop("default", None)


class Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra=_without_defaults)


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
    """The last fitting object, since prose tends to repeat the format before it answers."""
    for found in reversed([*_objects(prose_of(reply)), *(call["args"] for call in reply.tool_calls)]):
        with suppress(ValidationError):
            return shape.model_validate(found)
    raise ModelError("The model refused, or did not answer in the JSON asked for: if this lasts, choose another.")


def _objects(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
        except RecursionError:
            return
        else:
            yield found
