"""How a call reaches another server: through which proxy, and trusting which certificates."""

from __future__ import annotations

import ipaddress
import re
import socket
from typing import TYPE_CHECKING

from pincite_gateway.errors import ProviderFault

if TYPE_CHECKING:  # the client of Milvus needs only the first function, and starts sooner without these
    import ssl

    import httpx


def is_this_machine(host: str) -> bool:
    """Whether a connection to `host` stays on this machine, in any spelling of the address. No name is looked up."""
    if host.lower().rstrip(".").rpartition(".")[2] == "localhost":
        return True
    try:
        address = ipaddress.ip_address(socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)[0][4][0])
    except (OSError, ValueError):
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """The proxy that the environment names for this URL. Text for a server on this machine never goes through one."""
    from urllib.request import getproxies, proxy_bypass

    import httpx

    proxies = getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if scheme not in proxies or is_this_machine(url.host) or any(map(proxy_bypass, (url.host, url.netloc.decode()))):
        return None
    value = proxies[scheme].strip()
    try:
        proxy = httpx.Proxy(value if "://" in value else f"http://{value}")  # curl reads HOST:PORT this way too
        has_address = re.fullmatch(r"[\w.:-]+", proxy.url.host) and 0 <= (proxy.url.port or 0) < 2**16
        if proxy.url.scheme in ("http", "https") and has_address:
            return proxy
    except (ValueError, httpx.InvalidURL):
        pass
    raise ProviderFault(  # the value is left out, because it may hold a password
        f"The variable {scheme}_proxy does not name an HTTP proxy, and Pincite can use no other kind, such as SOCKS. "
        "Set it to http://HOST:PORT, or add the server's host to no_proxy.",
        code="invalid_proxy",
    )


def tls_context(url: httpx.URL, proxy: httpx.Proxy | None) -> ssl.SSLContext:
    """Trusts what model downloads trust: SSL_CERT_FILE or SSL_CERT_DIR if one is set, or else the system's store."""
    import ssl

    if "https" not in (url.scheme, proxy and proxy.url.scheme):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it trusts nobody, which saves loading the certificates
    import httpx2  # the hub's client downloads with it; httpx itself trusts only certifi's list

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise ProviderFault(
            f"The trusted certificates cannot be loaded ({error.strerror}). Check SSL_CERT_FILE.",
            code="invalid_certificates",
        ) from None
