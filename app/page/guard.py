"""What holds for every request: none comes from another site, and no answer is cached, framed or able to run text."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    # Under "no-referrer" a browser would also blank the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # nginx would otherwise hold progress back, and might spool the answer to its disk.
    "X-Accel-Buffering": "no",
}
_REFUSAL = "This request came from another site, so it was refused.\n다른 사이트에서 온 요청이라 거부했어요.\n"


class Guard:
    def __init__(self, app: ASGIApp, *, open_to_links: bool) -> None:
        """With `open_to_links`, a link on another site may lead here. It arrives without the cookie."""
        self._app = app
        self._open_to_links = open_to_links

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refused = scope["type"] == "http" and not self._admits(scope["method"], Headers(scope=scope))
        await (PlainTextResponse(_REFUSAL, 403) if refused else self._app)(scope, receive, send_with_headers)

    def _admits(self, method: str, headers: Headers) -> bool:
        is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return not _is_cross_site(headers) or (is_link and self._open_to_links)


def _is_cross_site(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site to https and loopback, and Origin with every POST. Another port is another site."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
