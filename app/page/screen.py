"""Answering one request: its language, its links under the mount prefix, its cookies and its templates."""

import re
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from gieok.page.wording import Wording, language_of

LANGUAGE_COOKIE = "gieok_language"

_OWN_PLACE = re.compile(r"(?:/|(?:/\w+)+)(?:\?[\w=&%-]*)?", re.ASCII)


class Screen:
    signed_in = False

    def __init__(self, request: Request) -> None:
        self.request = request
        self.prefix = quote(request.scope.get("root_path", "").rstrip("/"))
        chosen, accepted = request.cookies.get(LANGUAGE_COOKIE), request.headers.get("accept-language", "")
        self.say = Wording(language_of(chosen, accepted))

    @property
    def here(self) -> str:
        """This page's address below the prefix, for a form to come back to."""
        path = quote(self.request.scope["path"]).removeprefix(self.prefix)
        query = {name: value for name, value in self.request.query_params.items() if name in ("view", "page")}
        return own_place(f"{path}?{urlencode(query)}" if query else path)

    def url(self, path: str, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return self.prefix + path + (("&" if "?" in path else "?") + given if given else "")

    def redirect(self, path: str, *, anchor: str | None = None, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query) + (f"#{anchor}" if anchor else ""), 303)

    def render(self, name: str, *, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(self.template(name).render(self.context(**values)), status)

    def template(self, name: str) -> Template:
        return _templates().get_template(f"{name}.html")

    def context(self, **values: Any) -> dict[str, Any]:
        done = self.request.query_params.get("done", "")
        notice = self.say(f"done.{done}") if self.say.has("done", done) else None
        helpers = {"screen": self, "t": self.say, "url": self.url}
        return {**helpers, "notice": notice, "problem": None, **values}

    def set_cookie(self, response: Response, name: str, value: str, max_age: int | None = None) -> Response:
        # Behind a proxy that ends TLS, only the browser's Origin may tell that the connection is https.
        secure = self.request.url.scheme == "https" or self.request.headers.get("origin", "").startswith("https:")
        path = self.prefix or "/"
        response.set_cookie(name, value, max_age, path=path, secure=secure, httponly=True, samesite="strict")
        return response


def own_place(address: str) -> str:
    """A form's way back can lead nowhere but to one of our pages."""
    return address if _OWN_PLACE.fullmatch(address) else "/"


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    return Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
