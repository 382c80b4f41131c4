"""The sign-in page, which trades the server's key for a session cookie, and the check of that cookie."""

import hmac
import re
import time
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from pincite_gateway.http.access import is_key
from pincite_web.rendering import render

PATH = "/signin"
COOKIE = "pincite_session"
SESSION_SECONDS = 14 * 86_400
# Signing in leads only to a path on this server, so that a link cannot use it as an open redirect.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


def session(key: str, until: str | None = None) -> str:
    """Return an expiry time signed with the key (HMAC). It does not reveal the key, and a new key invalidates it."""
    until = until or str(int(time.time()) + SESSION_SECONDS)
    return f"{until}.{hmac.digest(key.encode(), f'session until {until}'.encode(), 'sha256').hex()}"


def admits_browser(request: Request, key: str) -> bool:
    """Anyone may load the sign-in page and the static files. Every other route needs a valid session cookie."""
    if request.scope["path"] == PATH or request.scope["path"].startswith("/static/"):
        return True
    cookie = request.cookies.get(COOKIE, "")
    until = cookie.partition(".")[0]
    fresh = cookie.isascii() and until.isdecimal() and len(until) < 12 and int(until) > time.time()
    return fresh and hmac.compare_digest(cookie, session(key, until))


def routes(server_key: str) -> APIRouter:
    router = APIRouter()

    @router.get(PATH)
    def form(next: str = "/") -> Response:
        return render("signin.html", next=next)

    @router.post(PATH)
    def sign_in(request: Request, key: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/") -> Response:
        if not is_key(key.strip().encode(errors="replace"), server_key):
            return render("signin.html", 401, next=next, wrong=True)
        reply = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)
        secure = request.headers.get("origin", "").startswith("https:")
        reply.set_cookie(COOKIE, session(server_key), SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
        return reply

    return router
