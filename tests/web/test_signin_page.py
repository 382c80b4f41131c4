"""Signing in and out, in real Chromium, directly and behind a TLS proxy."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from tests.helpers import NOTES, need
from tests.web.gestures import drop

KEY = {"PINCITE_SERVER_API_KEY": "open sesame"}


def sign_in(page, key="open sesame"):
    page.get_by_label("Key").fill(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@contextmanager
def tls_proxy(target, keeps_host):
    """Ends TLS on loopback. Unless it keeps the Host header, it rewrites it, as nginx does by default."""
    command = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
        "-subj",
        "/CN=localhost",
    ]
    subprocess.run([need(shutil.which("openssl"), "openssl"), *command], check=True, capture_output=True)

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            headers = {name: value for name, value in self.headers.items() if keeps_host or name != "Host"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = httpx.request(self.command, f"{target}{self.path}", headers=headers, content=body, trust_env=False)
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.multi_items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = forward

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"https://localhost:{proxy.server_port}"
        proxy.shutdown()


def test_after_a_sign_out_the_cookie_is_dead_and_back_shows_nothing(page, serve):
    (client := serve(NOTES, **KEY)).open("/?q=comet")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not the key")
    sign_in(page)
    expect(page.locator(".hit").first).to_contain_text("comets.txt")
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and "sesame" not in cookie["value"]
    with page.expect_navigation():
        page.get_by_text("Sign out").click()
    page.go_back()
    expect(page.get_by_label("Key")).to_be_visible()
    for each in (client, serve(**KEY)):
        assert each.get("/library", headers={"Cookie": f"{cookie['name']}={cookie['value']}"}).status_code == 401


def test_an_upload_that_meets_an_ended_sign_in_says_so(page, serve):
    serve(**KEY).open("/library")
    sign_in(page)
    page.context.clear_cookies()
    page.locator("[type=file]").first.set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a" * 20_000_000}
    )
    expect(page.get_by_role("alert")).to_contain_text("what you sent was not saved")
    sign_in(page)
    assert page.url.endswith("/library")


@pytest.mark.parametrize("keeps_host", [True, False])
def test_sign_in_behind_a_tls_proxy(browser, serve, keeps_host):
    client = serve(NOTES, **KEY)
    with tls_proxy(client.base_url, keeps_host) as address, browser.new_page(ignore_https_errors=True) as page:
        page.goto(f"{address}/library")
        sign_in(page)
        drop(page, "walrus.txt", b"A walrus.")
        expect(page.locator(".documents")).to_contain_text("walrus.txt", timeout=30_000)
        assert page.url.startswith(address) and page.context.cookies()[0]["secure"]
        page.get_by_text("Sign out").click()
        expect(page.get_by_label("Key")).to_be_visible()
