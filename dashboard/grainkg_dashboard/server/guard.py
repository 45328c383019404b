"""The gate in front of Streamlit. Every page, socket, upload and download passes through it."""

import asyncio
import hashlib
import hmac
import html
import ipaddress
import re
import secrets
from importlib.resources import files
from urllib.parse import parse_qsl, quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SIGN_IN, _SIGN_OUT, _MAX_FORM_BYTES, _PAUSE_SECONDS = "/sign-in", "/sign-out", 4096, 1.0
_HEADERS = {
    "content-security-policy": "frame-ancestors 'self'; img-src 'self' data: blob:",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    """Return whether this name or address can be reached only from this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware that turns away other sites and, if there is a password, anyone who has not signed in."""

    def __init__(self, app: ASGIApp, password: str | None, port: int) -> None:
        self._app, self._password = app, password
        self._cookie = f"grainkg-{port}"  # cookies do not tell ports apart
        self._visitors: set[bytes] = set()  # the hash of each signed-in visitor's cookie
        self._guess_lock = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def while_signed_in() -> Message:
            """End the socket of a page that is still open in another tab of someone who has signed out."""
            message = await receive()
            return message if self._is_let_in(HTTPConnection(scope)) else {"type": "websocket.disconnect", "code": 1008}

        refusal = None if scope["type"] == "lifespan" else await self._refusal(HTTPConnection(scope), receive)
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (refusal or self._app)(
                scope, while_signed_in if scope["type"] == "websocket" else receive, with_headers
            )

    async def _refusal(self, connection: HTTPConnection, receive: Receive) -> Response | None:
        headers, scope = connection.headers, connection.scope
        host = headers.get("host", "").lower()
        # A site that points its own name at this machine (DNS rebinding) still sends that name.
        if self._password is None and not is_loopback(_host_name(host)):
            return PlainTextResponse("Without a password, the dashboard answers only to localhost.", 403)
        foreign = headers.get("origin", f"//{host}").lower().partition("//")[2] != host
        follows_link = headers.get("sec-fetch-dest") == "document" and scope.get("method") == "GET"
        if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link):
            return PlainTextResponse("The dashboard takes no requests from other sites.", 403)
        if self._password and (scope.get("method"), scope["path"]) == ("POST", _SIGN_IN):
            return await self._sign_in(Request(scope, receive), self._password)
        if (scope.get("method"), scope["path"]) == ("POST", _SIGN_OUT):
            self._visitors.discard(_hashed(connection.cookies.get(self._cookie, "")))
            (response := RedirectResponse("/", 303)).delete_cookie(self._cookie)
            return response
        wanted = quote(scope["path"]) + (f"?{query}" if (query := scope["query_string"].decode("latin-1")) else "")
        return None if self._is_let_in(connection) else _sign_in_page("", wanted)

    def _is_let_in(self, connection: HTTPConnection) -> bool:
        return self._password is None or _hashed(connection.cookies.get(self._cookie, "")) in self._visitors

    async def _sign_in(self, request: Request, password: str) -> Response:
        body = b""
        async for part in request.stream():
            body += part
            if len(body) > _MAX_FORM_BYTES:
                return PlainTextResponse("That is too long for a password.", 413)
        form = dict(parse_qsl(body.decode(errors="replace")))
        # Only a page of this dashboard is led to. A browser takes // and /\ for the start of another site.
        wanted = form["next"] if re.fullmatch(r"/(?![/\\])[!-~]*", form.get("next", "")) else "/"
        async with self._guess_lock:
            if not hmac.compare_digest(_hashed(form.get("password", "")), _hashed(password)):
                await asyncio.sleep(_PAUSE_SECONDS)
                return _sign_in_page("That is not the password.", wanted)
        response, token = RedirectResponse(wanted, 303), secrets.token_urlsafe(32)
        self._visitors.add(_hashed(token))
        secure = request.url.scheme == "https"
        response.set_cookie(self._cookie, token, httponly=True, samesite="strict", secure=secure)
        return response


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _sign_in_page(complaint: str, wanted: str) -> Response:
    page = files("grainkg_dashboard.server").joinpath("sign_in.html").read_text(encoding="utf-8")
    return HTMLResponse(
        page.replace("COMPLAINT", complaint).replace("WANTED", html.escape(wanted)), 401, {"cache-control": "no-store"}
    )
