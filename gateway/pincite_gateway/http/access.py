"""Authentication: checks the server's key, and refuses requests that another web site made a browser send."""

import hmac
import ipaddress
import os
import re
from collections.abc import Callable, Collection, Mapping
from urllib.parse import urlsplit

from starlette.requests import Request

from pincite_gateway.clients import Client
from pincite_gateway.errors import Forbidden, SettingsError, Unauthorized
from pincite_gateway.settings import KeySettings

SERVER_KEY = "PINCITE_SERVER_API_KEY"
Keys = Mapping[str, Client]  # This maps each secret to its client. With none, the server is open on loopback.
# A browser cannot send a bearer token. Given a request, this says which client to admit it as anyway, if any.
AdmitsBrowser = Callable[[Request, Keys], Client | None]


def keys_for(settings: Mapping[str, KeySettings]) -> Keys:
    keys = {secret: Client()} if (secret := os.environ.get(SERVER_KEY)) else {}
    for name, each in settings.items():
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,60}", name):
            raise SettingsError(f"The key {name!r} must have a name of small letters, digits, - and _. Rename it.")
        if not (secret := os.environ.get(each.key_env, "").strip()) or secret in keys:
            raise SettingsError(f"Set {each.key_env} to a secret that only the key {name!r} has, and start again.")
        keys[secret] = Client(name, each.read_only, each.metadata or {})
    return keys


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def client_with(offered: bytes, keys: Keys) -> Client | None:
    return next((client for secret, client in keys.items() if hmac.compare_digest(offered, secret.encode())), None)


def admit(request: Request, keys: Keys, admits_browser: AdmitsBrowser, allowed_origins: Collection[str]) -> Client:
    if not keys:
        is_allowed = is_api(request.scope["path"]) and request.headers.get("origin") in allowed_origins
        # Any web page could otherwise read the user's files, by pointing its own name at 127.0.0.1 (DNS rebinding).
        is_local = is_loopback(_host_and_netloc(f"//{request.headers.get('host', '')}")[0])
        if not is_local or (_is_cross_site(request) and not is_allowed):
            raise Forbidden(
                "This server has no key, so it refuses a foreign Host or Origin. "
                f"Reach it as localhost, list the origin in policy.allowed_origins, or set {SERVER_KEY}."
            )
        return Client()
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (client := client_with(offered.encode("latin-1"), keys)):
        return client
    if not (client := admits_browser(request, keys)):
        raise Unauthorized("This server needs its key. Send it as `Authorization: Bearer KEY`.")
    if _is_cross_site(request):
        raise Forbidden("This request came from another site. Send it from this server's own pages.")
    return client


def is_api(path: str) -> bool:
    """Whether the route is for programs, and not a page for a person."""
    return path.startswith("/v1/") or path == "/mcp"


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
