"""The page for one user on their own machine, entered by a link that works once."""

import secrets
from hmac import compare_digest
from threading import Lock

from fastapi import Request, Response
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Router
from starlette.types import ASGIApp

from gieok import Memory
from gieok.page.app import pages
from gieok.page.guard import Guard
from gieok.page.screen import Screen
from gieok.page.visit import Site, Visiting, sign_in

_ELSEWHERE = "Open the link that `gieok ui` printed.\n`gieok ui`가 출력한 링크를 열어 주세요.\n"


def local_app(memory: Memory, user_id: str) -> tuple[ASGIApp, str]:
    """Returns the app, and the path and query of the link."""
    ticket, session, unused = secrets.token_urlsafe(24), secrets.token_urlsafe(32), Lock()
    # A cookie goes to every port of its host. Under a path that they cannot guess, other local servers never get it.
    prefix = f"/{secrets.token_hex(8)}"
    app = pages(Site(memory, lambda token: user_id if _same(token, session) else None, local=True))

    @app.get("/enter")
    def enter(request: Request, token: str = "") -> Response:
        screen = Screen(request)
        return sign_in(screen, session) if _same(token, ticket) and unused.acquire(False) else screen.redirect("/")

    @app.post("/scrub")
    def clear_disk(visit: Visiting) -> Response:
        memory.scrub_disk()
        still_due = any(erasure.scrub_due for erasure in visit.user.erasures(limit=1))
        return visit.redirect("/erasures", done="not_scrubbed" if still_due else "scrubbed")

    mounted = Router([Mount(prefix, app)], default=PlainTextResponse(_ELSEWHERE, 404))
    # A site that points its own name at 127.0.0.1 is same-origin to the browser, but its Host gives it away.
    own_host = TrustedHostMiddleware(mounted, ["127.0.0.1", "localhost"], www_redirect=False)
    return Guard(own_host, open_to_links=False), f"{prefix}/enter?token={ticket}"


def _same(given: str, secret: str) -> bool:
    return compare_digest(given.encode(), secret.encode())
