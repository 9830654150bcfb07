"""Who may use the console: its own page, and with a token only whoever knows that."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

STATIC = Path(__file__).parent / "static"

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _from_another_site(request: web.Request) -> bool:
    """Following a link to the page is allowed: that shows the other site nothing, and changes nothing."""
    if (
        request.path == "/"
        and request.method == "GET"
        and request.headers.get("Sec-Fetch-Dest") == "document"
    ):
        return False
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
        return True
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


def guard(app: web.Application, token: str) -> None:
    """Put the checks in front of everything else that `app` does."""
    secret = _digest(token)
    cookie = f"lkcat-{_digest(secret)[:4]}"  # cookies know no ports, and a robot may have two consoles

    def knows(digest: str) -> bool:
        return hmac.compare_digest(digest.encode(errors="replace"), secret.encode())

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if _from_another_site(request):
            raise web.HTTPForbidden(text="requests from another site's page are refused")
        # A site can point its own name at 127.0.0.1, and would then be of the same origin.
        name = request.host.rpartition("]")[0][1:] or request.host.partition(":")[0]
        if not token and not is_loopback(name):
            raise web.HTTPForbidden(text="without a token, the console answers only to localhost")
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="send application/json")
        if not token or request.path == "/static/console.css":
            return await handler(request)
        if request.path == "/" and knows(_digest(request.query.get("token", ""))):
            entry = web.Response(status=303, headers={"Location": "/"})
            entry.set_cookie(cookie, secret, httponly=True, samesite="Lax")
            return entry
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if knows(request.cookies.get(cookie, "")) or knows(_digest(bearer)):
            return await handler(request)
        if request.path == "/":
            return web.Response(
                body=(STATIC / "login.html").read_bytes(), status=401, content_type="text/html"
            )
        raise web.HTTPUnauthorized(text="this console needs its token; reload the page to enter it")

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")

    app.middlewares.insert(0, check)
    app.on_response_prepare.append(add_headers)
