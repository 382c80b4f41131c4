"""Proxies and certificates. A second scripted server stands in for the proxy, and every server is on loopback."""

import os
import shutil
import ssl
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest

import pincite
from pincite_indexer.backends.milvus.server import Server
from tests.helpers import need, write
from tests.provider import Provider, chat

ELSEWHERE = "http://model.invalid"  # it is only ever handed to the proxy, so the name is never looked up


@pytest.fixture
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Provider() as running:
        running.address = f"127.0.0.1:{running.server_port}"
        monkeypatch.setenv("http_proxy", f"http://{running.address}")
        yield running


@pytest.fixture(params=["a provider", "a remote gateway"])
def greet(request):
    """Sends a chat message to the server at an address, through one of Pincite's two HTTP clients."""

    def greet(address):
        alias = f"[[models.m]]\nprotocol = 'openai'\nmodel = 'm'\nbase_url = '{address}/a/v1'"
        write(Path(), {"pincite.toml": alias if request.param == "a provider" else f"gateway.url = '{address}/a'"})
        with pincite.open() as store, closing(store.gateway.chat("m", [{"role": "user", "content": "Hi"}])) as pieces:
            return "".join(pieces)

    return greet


@pytest.mark.parametrize(
    ("bound", "host"),
    [
        *[("127.0.0.1", host) for host in ("127.0.0.1", "localhost", "LOCALHOST", "0.0.0.0")],
        ("127.0.0.2", "127.0.0.2"),
        ("::1", "[::1]"),
    ],
)
def test_text_for_this_machine_never_goes_through_a_proxy(proxy, greet, bound, host):
    if sys.platform != "linux" and host in ("0.0.0.0", "127.0.0.2"):
        pytest.skip("only Linux is sure to answer at this address")
    try:
        model = Provider(bound)
    except OSError:
        pytest.skip(f"this machine has no {bound}")
    with model:
        assert greet(f"http://{host}:{model.server_port}") == "Hello there"
        assert model.calls and not proxy.calls


def test_which_hosts_are_sent_to_the_proxy(proxy, monkeypatch):
    from pincite_gateway.system.proxies import proxy_for

    monkeypatch.setenv("no_proxy", ".corp.invalid,ports.invalid:81")
    direct = ["127.1", "[::1]", "[::]", "[::ffff:127.0.0.1]", "localhost.", "ollama.localhost"]
    direct += ["a.corp.invalid", "ports.invalid:81"]
    proxied = ["192.0.2.1", "localhost.invalid", "127.0.0.1.invalid", "ports.invalid:82"]
    assert [host for host in direct + proxied if proxy_for(httpx.URL(f"http://{host}"))] == proxied


def test_a_milvus_on_this_machine_is_not_reached_through_a_proxy(milvus, proxy):
    with closing(Server(milvus.url, "", "unproxied")) as server:
        assert server.names() == [] and not proxy.calls


@pytest.mark.parametrize(
    ("name", "value"),
    [("http_proxy", "http://{}"), ("http_proxy", "{}"), ("http_proxy", "me:pw@{}"), ("ALL_PROXY", "{}")],
)
def test_another_machine_is_reached_through_the_proxy(proxy, greet, monkeypatch, name, value):
    monkeypatch.delenv("http_proxy")
    monkeypatch.setenv(name, value.format(proxy.address))
    proxy.scripts["a"] = lambda body: chat(body, "By proxy")
    assert greet(ELSEWHERE) == "By proxy"
    assert ("Proxy-Authorization" in proxy.headers) == ("@" in value)


@pytest.mark.parametrize(
    "value", ["socks5://me:secret@{}", "socks://{}", "http://", "http://[", "127.0.0.1:port", "127.0.0.1:99999", "://"]
)
def test_a_proxy_that_cannot_be_used_is_named_and_stops_no_local_call(proxy, provider, greet, monkeypatch, value):
    monkeypatch.setenv("http_proxy", value.format(proxy.address))
    with pytest.raises(pincite.Unavailable, match=r"http_proxy.*http://HOST:PORT") as raised:
        greet(ELSEWHERE)
    assert "secret" not in str(raised.value)
    assert greet(f"http://127.0.0.1:{provider.server_port}") == "Hello there"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system's store is not a file")
def test_a_certificate_in_the_systems_store_is_trusted(greet, tmp_path, monkeypatch):
    options = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    openssl = need(shutil.which("openssl"), "openssl")
    subprocess.run([openssl, *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    with Provider(tls=tls) as model:
        address, certificate = f"https://127.0.0.1:{model.server_port}", str(tmp_path / "cert.pem")
        with pytest.raises(pincite.Unavailable, match="cannot be reached"):
            greet(address)
        with monkeypatch.context() as patch:
            patch.setenv("SSL_CERT_FILE", certificate)
            assert greet(address) == "Hello there"
        store = ssl.get_default_verify_paths()._replace(cafile=certificate, openssl_cafile=certificate)
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: store)
        assert greet(address) == "Hello there"
        monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
        with pytest.raises(pincite.Unavailable, match="SSL_CERT_FILE"):
            greet(address)
