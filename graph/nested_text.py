"""Rewriting every text in whatever a graph may checkpoint."""

import dataclasses
import re
from collections import deque
from collections.abc import Callable
from copy import copy
from typing import Any

from langgraph.types import Interrupt, Send
from pydantic import BaseModel

# Ids and encoded files are not prose, and one changed character would break them.
_OPAQUE_KEYS = frozenset({"id", "tool_call_id", "base64", "signature", "encrypted_content"})
_ENCODED = re.compile(r"data:[\w.+/-]+;base64,|[A-Za-z0-9+/]{1000}")

Rewrite = Callable[[str], str]
Replace = Callable[[Any], Any]


def rewrite_all(value: Any, rewrite: Rewrite, replace: Replace = lambda value: value) -> Any:
    """Returns the very same object where nothing changed. `replace` sees each value before its parts are rewritten."""
    match value := replace(value):
        case str():
            new = value if _ENCODED.match(value) and " " not in value else rewrite(value)
            return value if new == value else new
        case None | bool() | int() | float() | bytes():
            return value
        case dict():
            return {**value, **changes} if (changes := _changes(value, rewrite, replace)) else value
        case list() | tuple() | set() | frozenset() | deque():
            items = [rewrite_all(item, rewrite, replace) for item in value]
            same = all(new is old for new, old in zip(items, value, strict=True))
            return value if same else getattr(value, "_make", type(value))(items)
        case BaseModel():
            return value.model_copy(update=changes) if (changes := _changes(dict(value), rewrite, replace)) else value
        case _:
            return _rewrite_object(value, rewrite, replace)


def _rewrite_object(value: Any, rewrite: Rewrite, replace: Replace) -> Any:
    match value:
        case BaseException():
            # LangGraph stores an exception as its repr.
            text = rewrite(repr(value))
            return value if text == repr(value) else Exception(text)
        case Send():
            return Send(value.node, rewrite_all(value.arg, rewrite, replace))
        case _ if isinstance(value, Interrupt) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
            changes = _changes(
                {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, rewrite, replace
            )
            clone = copy(value) if changes else value
            for name, new in changes.items():
                object.__setattr__(clone, name, new)
            return clone
        case _:
            return value


def _changes(fields: dict[Any, Any], rewrite: Rewrite, replace: Replace) -> dict[Any, Any]:
    rewritten = {name: rewrite_all(old, rewrite, replace) for name, old in fields.items() if name not in _OPAQUE_KEYS}
    return {name: new for name, new in rewritten.items() if new is not fields[name]}
