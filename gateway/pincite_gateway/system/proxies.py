"""Chooses the proxy and the trusted certificates for a call to another server."""

import re
import ssl
from urllib.request import getproxies, proxy_bypass

import httpx

from pincite_gateway.errors import ProviderFault
from pincite_gateway.system.network import is_this_machine


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """Return the proxy that the environment names for this URL. A call to this machine never uses a proxy."""
    proxies = getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if scheme not in proxies or is_this_machine(url.host) or any(map(proxy_bypass, (url.host, url.netloc.decode()))):
        return None
    value = proxies[scheme].strip()
    try:
        proxy = httpx.Proxy(value if "://" in value else f"http://{value}")  # curl also accepts a bare HOST:PORT.
        has_address = re.fullmatch(r"[\w.:-]+", proxy.url.host) and 0 <= (proxy.url.port or 0) < 2**16
        if proxy.url.scheme in ("http", "https") and has_address:
            return proxy
    except ValueError, httpx.InvalidURL:
        pass
    raise ProviderFault(  # The message omits the value, because it may hold a password.
        f"The variable {scheme}_proxy does not name an HTTP proxy, and Pincite can use no other kind, such as SOCKS. "
        "Set it to http://HOST:PORT, or add the server's host to no_proxy.",
        code="invalid_proxy",
    )


def tls_context(url: httpx.URL, proxy: httpx.Proxy | None) -> ssl.SSLContext:
    """Trust what model downloads trust: SSL_CERT_FILE or SSL_CERT_DIR if one is set, or else the system's store."""
    if "https" not in (url.scheme, proxy and proxy.url.scheme):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Plain HTTP needs no certificates, and they are slow to load.
    import httpx2  # Models are downloaded with httpx2, whereas httpx trusts only certifi's list.

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        message = f"The trusted certificates cannot be loaded ({error.strerror}). Check SSL_CERT_FILE."
        raise ProviderFault(message, code="invalid_certificates") from None
