"""The sign-in page, which trades the server's key for a cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from pincite_gateway.http.access import COOKIE, SESSION_SECONDS, SIGN_IN, is_key, session
from pincite_web.rendering import render

_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")  # so that a link to this page cannot send someone to another site


def routes(server_key: str) -> APIRouter:
    router = APIRouter()

    @router.get(SIGN_IN)
    def form(next: str = "/") -> Response:
        return render("signin.html", next=next)

    @router.post(SIGN_IN)
    def sign_in(request: Request, key: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/") -> Response:
        if not is_key(key.strip().encode(errors="replace"), server_key):
            return render("signin.html", 401, next=next, wrong=True)
        reply = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)
        secure = request.headers.get("origin", "").startswith("https:")
        reply.set_cookie(COOKIE, session(server_key), SESSION_SECONDS, httponly=True, samesite="lax", secure=secure)
        return reply

    return router
