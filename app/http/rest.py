"""The REST application: its routes, its OpenAPI page, and the status of each error."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from langgraph_sdk import Auth
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from gieok import (
    ErasedMeanwhileError,
    GieokError,
    InputError,
    Memory,
    ModelError,
    NotFoundError,
    OwnershipError,
    StoreError,
)
from gieok.graph.asynchrony import in_thread
from gieok.graph.auth import check_auth
from gieok.http.routes import router
from gieok.internals import reach_database, settings_of, token_auth

_STATUSES = {
    InputError: 422,
    NotFoundError: 404,
    OwnershipError: 403,
    ErasedMeanwhileError: 409,
    ModelError: 502,
    StoreError: 503,
    GieokError: 500,
}


def rest_app(
    memory: Memory, auth: Auth | None = None, *, check: Callable[[], Awaitable[None]] | None = None, **options: Any
) -> FastAPI:
    """Without `auth`, it takes Gieok's own tokens. `check` joins the health check, and `options` go to FastAPI."""
    # It comes with the `serve` extra, without which this module must still import.
    from fastapi_offline import FastAPIOffline

    app = FastAPIOffline(title="Gieok", version=version("gieok"), redoc_url=None, static_url="/docs/assets", **options)
    app.state.memory, app.state.auth = memory, auth or token_auth(memory)
    check_auth(app.state.auth)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=settings_of(memory).max_body_bytes)
    app.add_exception_handler(GieokError, _explain)
    app.exception_handler(RequestValidationError)(_explain_invalid)
    app.include_router(router)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It needs no token, and gives 503 while the database or Redis does not answer."""
        try:
            await in_thread(reach_database, memory)
        except StoreError:
            # The usual message names the database's address.
            raise StoreError("The database does not answer.") from None
        if check:
            await check()
        return {"status": "ok"}

    return app


async def _explain(_request: Request, error: Exception) -> JSONResponse:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    return JSONResponse({"detail": str(error)}, status)


async def _explain_invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"])).encode(errors="replace").decode()
    return JSONResponse({"detail": f"Correct {place}: {first['msg']}."}, 422)
