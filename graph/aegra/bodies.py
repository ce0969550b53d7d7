"""Making a request's body fit to be stored, before the server sees it."""

import re
from functools import partial
from typing import Any
from uuid import uuid4

from gieok.graph.nested_text import rewrite_all
from gieok.memory.language.text import within_limit
from gieok.memory.owner import Engine
from gieok.memory.turn.messages import SECRETS_REMOVED, with_split_secret_joined

# A run of digits in one could pass for a secret.
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# LangGraph and our checkpointer trust what they find under such keys in a run's config.
_RESERVED = ("__pregel", "__gieok", "langgraph_auth_")


def cleaned(body: dict[str, Any], engine: Engine) -> dict[str, Any]:
    body = _without_reserved(body)
    # The protocol's second version wraps a run in `params`.
    for run in (body, body.get("params")):
        if isinstance(run, dict) and isinstance(given := run.get("input"), dict) and "messages" in given:
            messages = given["messages"] if isinstance(given["messages"], list) else [given["messages"]]
            given["messages"] = [_cleaned_message(message, engine) for message in messages]
    return {name: value if name == "thread_id" else _without_secrets(value, engine, []) for name, value in body.items()}


def _cleaned_message(message: Any, engine: Engine) -> Any:
    """It gets its id here, so that a run that starts again after a crash stores it once."""
    match message:
        case str():
            message = {"role": "user", "content": message}
        case [str(role), content]:
            message = {"role": role, "content": content}
        case {"content": _}:
            pass
        case _:
            return message
    if isinstance(content := message["content"], list):
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
        message = {**message, "content": blocks}
    dropped: list[str] = []
    clean = {**_without_secrets(message, engine, dropped), "id": message.get("id") or str(uuid4())}
    kinds = [kind.lower().replace("_", " ") for kind in dict.fromkeys(dropped)]
    return {**clean, "response_metadata": {SECRETS_REMOVED: kinds}} if kinds else clean


def _without_secrets(value: Any, engine: Engine, dropped: list[str]) -> Any:
    def clean(text: str) -> str:
        if _UUID.fullmatch(text):
            return text
        clean = engine.remove_secrets(within_limit(text))
        dropped.extend(clean.dropped)
        return clean.text

    return rewrite_all(value, clean, partial(with_split_secret_joined, engine))


def _without_reserved(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: _without_reserved(inner) for name, inner in value.items() if not name.startswith(_RESERVED)}
