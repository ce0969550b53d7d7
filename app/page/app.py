"""The page as one ASGI app, and what it shows when something goes wrong."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from gieok import ErasedMeanwhileError, GieokError, InputError, Memory, NotFoundError
from gieok.page import conversations, forgetting, kept, outgoing, reasons, signing_in, transfer
from gieok.page.guard import Guard
from gieok.page.screen import Screen
from gieok.page.visit import Authenticate, SignedOutError, Site

_STATUS_PHRASES = {404: "missing", 405: "missing", 413: "too_large"}


def page_app(memory: Memory, authenticate: Authenticate) -> ASGIApp:
    """Mount it under any prefix. `authenticate(token)` gives a user's id or None, and is asked on every request.

    It keeps nothing between requests, so any number of workers can serve it.
    """
    return Guard(pages(Site(memory, authenticate)), open_to_links=True)


def pages(site: Site) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.site = site
    for module in (signing_in, kept, reasons, conversations, forgetting, outgoing, transfer):
        app.include_router(module.routes)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True))
    app.add_exception_handler(SignedOutError, lambda request, _: Screen(request).redirect("/login"))
    for failure in (GieokError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(failure, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case NotFoundError():
            status, phrase, detail = 404, "gone", None
        case ErasedMeanwhileError():
            status, phrase, detail = 409, "meanwhile", None
        case InputError():
            status, phrase, detail = 400, "unusable", str(error)
        case GieokError():
            status, phrase, detail = 503, "unavailable", str(error)
        case HTTPException():
            status, phrase, detail = error.status_code, _STATUS_PHRASES.get(error.status_code, "unusable"), None
        case RequestValidationError():
            status, phrase, detail = 404, "missing", None
        case _:
            status, phrase, detail = 500, "broken", None
    screen = getattr(request.state, "visit", None) or Screen(request)
    return screen.render("error", status=status, phrase=phrase, detail=detail)
