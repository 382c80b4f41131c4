"""Who may ask: whoever has the key, or a browser that has shown it. With no key, only this machine's own pages."""

import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from starlette.requests import Request

from pincite_gateway.errors import Forbidden, Unauthorized

COOKIE = "pincite_session"
SESSION_SECONDS = 14 * 86_400
SIGN_IN = "/signin"


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_key(offered: bytes, key: str) -> bool:
    return hmac.compare_digest(offered, key.encode())


def session(key: str, until: str | None = None) -> str:
    """Proof that the key was shown, which does not give the key away. A new key ends every session."""
    until = until or str(int(time.time()) + SESSION_SECONDS)
    return f"{until}.{hmac.digest(key.encode(), f'session until {until}'.encode(), 'sha256').hex()}"


def admit(request: Request, key: str | None) -> None:
    headers, path = request.headers, request.scope["path"]
    if not key:
        # Else any web page could read the user's files: by posting here, or by pointing its own name at 127.0.0.1.
        if not is_loopback(_parts(f"//{headers.get('host', '')}")[0]) or _is_cross_site(request):
            raise Forbidden(
                "This server has no key, so it refuses a foreign Host or Origin. "
                "Reach it as localhost, or set PINCITE_SERVER_API_KEY."
            )
        return
    scheme, _, offered = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and is_key(offered.encode("latin-1"), key):
        return
    if path != SIGN_IN and not path.startswith("/static/") and not _has_session(request, key):
        raise Unauthorized("This server needs its key. Send it as `Authorization: Bearer KEY`.")
    if _is_cross_site(request):  # a browser adds its cookie to whatever another site has it send
        raise Forbidden("This request came from another site, and was refused.")


def _has_session(request: Request, key: str) -> bool:
    cookie = request.cookies.get(COOKIE, "")
    until = cookie.partition(".")[0]
    fresh = cookie.isascii() and until.isdecimal() and len(until) < 12 and int(until) > time.time()
    return fresh and hmac.compare_digest(cookie, session(key, until))


def _is_cross_site(request: Request) -> bool:
    """Another site may link to a page here, and nothing more: not post to it, nor show its images."""
    headers = request.headers
    if "origin" in headers and _parts(headers["origin"])[1] != headers.get("host"):
        return True
    a_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not a_link


def _parts(url: str) -> tuple[str | None, str | None]:
    try:
        return urlsplit(url).hostname, urlsplit(url).netloc
    except ValueError:
        return None, None
