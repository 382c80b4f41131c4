"""Authentication: checks the server's key, and refuses requests that another web site made a browser send."""

import hmac
import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.requests import Request

from pincite_gateway.errors import Forbidden, Unauthorized

# A browser cannot send a bearer token. Given a request and the server's key, this says whether to admit it anyway.
AdmitsBrowser = Callable[[Request, str], bool]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_key(offered: bytes, key: str) -> bool:
    return hmac.compare_digest(offered, key.encode())


def admit(request: Request, key: str | None, admits_browser: AdmitsBrowser) -> None:
    if not key:
        # Any web page could otherwise read the user's files, by pointing its own name at 127.0.0.1 (DNS rebinding).
        if not is_loopback(_host_and_netloc(f"//{request.headers.get('host', '')}")[0]) or _is_cross_site(request):
            raise Forbidden(
                "This server has no key, so it refuses a foreign Host or Origin. "
                "Reach it as localhost, or set PINCITE_SERVER_API_KEY."
            )
        return
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and is_key(offered.encode("latin-1"), key):
        return
    if not admits_browser(request, key):
        raise Unauthorized("This server needs its key. Send it as `Authorization: Bearer KEY`.")
    if _is_cross_site(request):
        raise Forbidden("This request came from another site. Send it from this server's own pages.")


def _is_cross_site(request: Request) -> bool:
    """Detect cross-site request forgery (CSRF). Another site may link to this server, but not post to it."""
    headers = request.headers
    if headers.get("sec-fetch-site") == "same-origin":  # The browser knows, even if a proxy has rewritten the Host.
        return False
    if "origin" in headers and _host_and_netloc(headers["origin"])[1] != headers.get("host"):
        return True
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link


def _host_and_netloc(url: str) -> tuple[str | None, str | None]:
    try:
        return urlsplit(url).hostname, urlsplit(url).netloc
    except ValueError:
        return None, None
