"""Asking an `Auth`, ours or a host's, who sent a request."""

import inspect
import runpy
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from langgraph_sdk import Auth
from starlette.exceptions import HTTPException
from starlette.requests import Request

from gieok.graph.asynchrony import in_thread
from gieok.memory.errors import SetupError
from gieok.memory.language.text import identifier

_OFFERED = frozenset({"authorization", "headers", "method", "path", "query_params", "request", "scope"})
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def load_auth(path: str) -> Auth:
    """From `module:name` or `file.py:name`."""
    source, _, name = path.rpartition(":")
    advice = "set GIEOK_AUTH to `file.py:name` or `module:name` of a langgraph_sdk.Auth, or unset it to use tokens."
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(import_module(source))
    except (ImportError, OSError, TypeError, ValueError) as error:
        raise SetupError(f"Cannot load {path} ({error}): {advice}") from None
    if not isinstance(auth := names.get(name), Auth):
        raise SetupError(f"{path} is no Auth: {advice}")
    return auth


def check_auth(auth: Auth) -> None:
    if auth._authenticate_handler is None:
        raise SetupError("The Auth has no @auth.authenticate handler, and Gieok never serves without one: add it.")
    if unknown := inspect.signature(auth._authenticate_handler).parameters.keys() - _OFFERED:
        raise SetupError(f"The authenticate handler asks for {min(unknown)}: use only {', '.join(sorted(_OFFERED))}.")


async def identify(auth: Auth, request: Request) -> dict[str, Any]:
    """The caller's `identity`, and whatever else the handler says of them."""
    handler: Any = auth._authenticate_handler
    offered = {
        "authorization": request.headers.get("authorization"),
        # Handlers written for LangGraph's server look up bytes, and those written for Aegra strings.
        "headers": dict[str | bytes, str | bytes]([*request.headers.raw, *request.headers.items()]),
        "method": request.method,
        "path": request.scope["path"],
        "query_params": dict(request.query_params),
        "request": Request(request.scope),
        "scope": request.scope,
    }
    arguments = {name: offered[name] for name in inspect.signature(handler).parameters}
    try:
        found = await (
            handler(**arguments) if inspect.iscoroutinefunction(handler) else in_thread(handler, **arguments)
        )
    except Auth.exceptions.HTTPException as refusal:
        raise HTTPException(refusal.status_code, refusal.detail, {**_CHALLENGE, **(refusal.headers or {})}) from None
    except AssertionError:
        found = None
    caller = _described(found)
    if not caller.get("identity") or not caller.get("is_authenticated", True):
        raise HTTPException(401, "The credentials were not accepted.", _CHALLENGE)
    return {**caller, "identity": identifier(caller["identity"], "user_id")}


def _described(found: object) -> Mapping[str, Any]:
    if isinstance(found, str):
        return {"identity": found}
    if isinstance(found, Mapping):
        return found
    return {
        name: getattr(found, name) for name in ("identity", "is_authenticated", "permissions") if hasattr(found, name)
    }
