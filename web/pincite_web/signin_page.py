"""The sign-in page, which trades the server's key for a session cookie, and the check of that cookie."""

import hmac
import re
import secrets
import time
from typing import Annotated, Protocol

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from pincite_gateway.clients import Client
from pincite_gateway.http.access import Keys, client_with
from pincite_web.rendering import is_signed_in, render

PATH = "/signin"
COOKIE = "pincite_session"
NOBODY = Client("-", read_only=True, binding={"-": []})  # No document passes this filter.
SESSION_SECONDS = 14 * 86_400
_SESSION = re.compile(r"([0-9]{1,11})\.([0-9a-f]{32})\.[0-9a-f]{64}")
# Signing in leads only to a path on this server, so that a link cannot use it as an open redirect.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


class SignOuts(Protocol):
    def add(self, session: str, expires: int) -> None: ...

    def __contains__(self, session: object) -> bool: ...


class SignOutsInMemory(dict[str, int]):
    """A gateway alone has no store to keep them in."""

    def add(self, session: str, expires: int) -> None:
        self[session] = expires


def cookie_for(key: str, until: str | None = None, session: str | None = None) -> str:
    """Return an expiry time and a session's ID, signed with the key (HMAC). It does not reveal the key."""
    signed = f"{until or int(time.time()) + SESSION_SECONDS}.{session or secrets.token_hex(16)}"
    return f"{signed}.{hmac.digest(key.encode(), f'session {signed}'.encode(), 'sha256').hex()}"


def admits_browser(sign_outs: SignOuts, request: Request, keys: Keys) -> Client | None:
    """Anyone may load the sign-in page and the static files. Every other route needs a valid session cookie."""
    if request.scope["path"] == PATH or request.scope["path"].startswith("/static/"):
        return NOBODY
    found = _SESSION.fullmatch(request.cookies.get(COOKIE, ""))
    if not found or int(found[1]) <= time.time():
        return None
    for key, client in keys.items():
        if hmac.compare_digest(found[0], cookie_for(key, found[1], found[2])) and found[2] not in sign_outs:
            is_signed_in.set(True)
            return client
    return None


def routes(keys: Keys, sign_outs: SignOuts) -> APIRouter:
    router = APIRouter()

    @router.get(PATH)
    def form(next: str = "/", unsent: bool = False) -> Response:
        return render("signin.html", next=next, unsent=unsent)

    @router.post(PATH)
    def sign_in(request: Request, key: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/") -> Response:
        if not client_with(key.strip().encode(errors="replace"), keys):
            return render("signin.html", 401, next=next, wrong=True)
        reply = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)
        secure = request.headers.get("origin", "").startswith("https:")
        reply.set_cookie(COOKIE, cookie_for(key.strip()), SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
        return reply

    @router.post("/signout")
    def sign_out(request: Request) -> Response:
        """Deleting the cookie is not enough, since someone may have a copy of it."""
        if found := _SESSION.fullmatch(request.cookies.get(COOKIE, "")):
            sign_outs.add(found[2], int(found[1]))
        reply = RedirectResponse(PATH, 303)
        reply.delete_cookie(COOKIE, httponly=True)
        return reply

    return router
