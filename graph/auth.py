"""Who is calling a server, and what they may reach."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph_sdk import Auth

from gieok.graph.asynchrony import in_thread
from gieok.memory import tokens
from gieok.memory.engine import Engine
from gieok.memory.language.text import identifier
from gieok.memory.store import sessions
from gieok.nodes.run import user_in_context

NO_TOKEN = "Send `Authorization: Bearer TOKEN`, with a valid token from `gieok token create`."
NO_THREAD = "You have no thread with that id."
CLOSED = "Gieok serves no store, crons or assistants of your own, since erasure could not follow what they hold."

# The permission of whoever sits at the machine: like the command line's --user, they may name any user.
_LOCAL = "gieok:local"


def token_auth(engine: Engine, *, trust_local: bool = False) -> Auth:
    """Gieok's own tokens. With `trust_local`, a caller who sends none is the local user."""
    auth = Auth()

    @auth.authenticate
    async def authenticate(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
        token = _token_in(headers)
        if trust_local and not token.startswith(tokens.PREFIX):
            return {"identity": engine.settings.user, "permissions": [_LOCAL]}
        if user_id := await in_thread(tokens.holder, engine, token):
            return {"identity": user_id, "permissions": []}
        raise Auth.exceptions.HTTPException(401, NO_TOKEN)

    return auth


def keep_users_apart(auth: Auth, engine: Engine) -> Auth:
    """For LangGraph's own server, which by itself lets any user reach anything."""

    @auth.on
    async def authorise(ctx: Auth.types.AuthContext, value: Any) -> Auth.types.HandlerResult:
        if _LOCAL in ctx.permissions or (ctx.resource == "assistants" and ctx.action in ("read", "search")):
            return True
        if ctx.resource != "threads":
            raise Auth.exceptions.HTTPException(403, CLOSED)
        thread = value.get("thread_id")
        if thread and not await in_thread(may_use, engine, ctx.user.identity, str(thread)):
            raise Auth.exceptions.HTTPException(404, NO_THREAD)
        owner = {"owner": ctx.user.identity}
        if ctx.action in ("create", "create_run", "update"):
            value.setdefault("metadata", {}).update(owner)
        return owner

    return auth


def may_use(engine: Engine, user_id: str, thread: str) -> bool:
    """A server knows only the threads made through it, while `gieok chat` and the library checkpoint beside them."""
    with engine.database.read() as tx:
        return sessions.thread_owner(tx, identifier(thread, "thread_id")) in (None, user_id)


def authenticated_user(config: RunnableConfig, context: Any) -> str | None:
    """Both servers overwrite this key with whoever authenticated. What the request itself says does not count."""
    user = config.get("configurable", {}).get("langgraph_auth_user")
    if user is None:
        return None
    named = user_in_context(config, context) if _LOCAL in getattr(user, "permissions", ()) else None
    return named or str(user.identity)


def _token_in(headers: Mapping[Any, Any]) -> str:
    """From the Authorization header, or from where `langgraph_sdk` puts its `api_key`."""
    given = {_text(name).lower(): _text(value).strip() for name, value in headers.items()}
    scheme, _, token = given.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else given.get("x-api-key", "")


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value
