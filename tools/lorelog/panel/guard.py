"""What a request must show before any route sees it.

The token is the first part of every path. A cookie would be sent to all other servers on this machine as well.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 2_000_000

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_NO_TOKEN = (
    "Open the link that `lorelog panel` printed. It is new at each start.\n"
    "请打开 `lorelog panel` 输出的链接，每次启动都会更换。"
)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.token = secrets.token_urlsafe(24)
        self._app = app
        self._ticket = ""

    def issue_ticket(self) -> str:
        """A secret that leads to the token once."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        given, slash, rest = scope["path"].removeprefix("/").partition("/")
        answer = self._intercept(scope["method"], Headers(scope=scope), given, bool(slash)) or self._app
        await answer({**scope, "path": f"/{rest}"}, receive, send_with_headers)

    def _intercept(self, method: str, headers: Headers, given: str, whole: bool) -> Response | None:
        host, reads = ",".join(headers.getlist("host")), method in ("GET", "HEAD")
        if not _LOOPBACK_HOST.fullmatch(host):
            return PlainTextResponse("The panel answers only at 127.0.0.1 or localhost.", 403)
        origins = headers.getlist("origin")
        if origins != [f"http://{host}"] and (origins or not reads):
            return PlainTextResponse("This request did not come from the panel's own page.", 403)
        if reads and _matches(given, self._ticket):
            self._ticket = ""
            return RedirectResponse(f"/{self.token}/", 303)
        if not _matches(given, self.token):
            return PlainTextResponse(_NO_TOKEN, 403)
        if not whole:
            return RedirectResponse(f"/{self.token}/", 303)
        return None if reads else _refuse_body(headers)


def _matches(given: str, secret: str) -> bool:
    return bool(secret) and secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refuse_body(headers: Headers) -> Response | None:
    """The server reads no more than the stated length, so checking that caps the body."""
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return PlainTextResponse("The body must be application/json.", 415)
    length = headers.get("content-length", "")
    if "transfer-encoding" in headers or not length.isdecimal():
        return PlainTextResponse("The body must have a stated length.", 411)
    if int(length) > MAX_BODY:
        return PlainTextResponse(f"The body is over the limit of {MAX_BODY:,} bytes.", 413)
    return None
