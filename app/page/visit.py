"""A request by someone who has signed in.

The cookie holds their token, and a key made at sign-in. Whatever an address must say in the user's own words (a search,
a topic, a session's id) is sealed with that key, so that logs and the browser's history hold nothing readable.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated, Any
from urllib.parse import quote, unquote

from cryptography.fernet import Fernet, InvalidToken
from fastapi import Depends, Request, Response
from pydantic import BaseModel
from starlette.background import BackgroundTask

from gieok import GieokError, Kind, Memory, NotFoundError, UserMemory
from gieok.internals import load_encoder, load_korean
from gieok.page.screen import Screen

SESSION_COOKIE = "gieok_session"
MAX_PHRASE = 300  # characters of a search or topic: sealed, it must fit in an address

Authenticate = Callable[[str], str | None]


@dataclass(frozen=True)
class Site:
    memory: Memory
    authenticate: Authenticate
    local: bool = False  # entered by a one-time link, so there is no form to sign in with


class SignedOutError(Exception):
    """The request has no cookie, or its token is no longer good."""


class View(BaseModel, frozen=True):
    """What a page is about."""

    words: str | None = None
    kind: Kind | None = None
    topic: str | None = None
    session: str | None = None
    since: date | None = None
    until: date | None = None
    ids: tuple[str, ...] = ()


class Visit(Screen):
    signed_in = True

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.site: Site = request.app.state.site
        self._seal, token = _read_cookie(request)
        user_id = self.site.authenticate(token)
        if user_id is None:
            raise SignedOutError
        self.user: UserMemory = self.site.memory.user(user_id)
        self.now = self.user.now()
        self.say = replace(self.say, zone=self.now.tzinfo)
        request.state.visit = self

    @property
    def view(self) -> View:
        sealed = self.request.query_params.get("view")
        try:
            return View.model_validate_json(self._seal.decrypt(sealed)) if sealed else View()
        except (InvalidToken, ValueError):
            raise NotFoundError("That link is from an earlier sign-in.") from None

    def place(self, path: str, **view: Any) -> str:
        """The address, below the prefix, of a page about this view."""
        sealed = self._seal.encrypt(View(**view).model_dump_json(exclude_defaults=True).encode())
        return f"{path}?view={quote(sealed)}"

    def link(self, path: str, **view: Any) -> str:
        return self.url(self.place(path, **view))

    def loading_models(self, response: Response) -> Response:
        """For a page on which the user is about to type: the models load meanwhile, and not after Enter."""
        response.background = BackgroundTask(self._load_models)
        return response

    def _load_models(self) -> None:
        # The request that needs what failed tries again, and reports it.
        with suppress(GieokError):
            load_encoder(self.site.memory)
            if self.say.language == "ko":
                load_korean()


def sign_in(screen: Screen, token: str) -> Response:
    cookie = f"{Fernet.generate_key().decode().rstrip('=')}.{quote(token, safe='')}"
    return screen.set_cookie(screen.redirect("/"), SESSION_COOKIE, cookie)


def _read_cookie(request: Request) -> tuple[Fernet, str]:
    key, _, token = request.cookies.get(SESSION_COOKIE, "").partition(".")
    try:
        return Fernet(f"{key}="), unquote(token)
    except ValueError:
        raise SignedOutError from None


Visiting = Annotated[Visit, Depends(Visit)]
