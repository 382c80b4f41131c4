"""Who may reach the server, and with how much."""

from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.helpers import cli, server

SEARCH = {"query": "refund"}


@pytest.mark.parametrize(
    "headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}, {"Host": "["}]
)
def test_without_a_key_a_foreign_host_or_origin_is_refused(sample_server, headers):
    assert sample_server.post("/v1/search", json=SEARCH, headers=headers).status_code == 403
    assert sample_server.get("/?q=refund", headers=headers).status_code == 403


def test_a_key_guards_all_but_the_health_routes(tmp_path):
    with server(tmp_path, PINCITE_SERVER_API_KEY="sesame") as client:
        assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200
        for offered in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Bearer é".encode()}):
            assert client.post("/v1/search", json=SEARCH, headers=offered).status_code == 401
        assert client.get("/?q=refund").status_code == 401
        assert client.post("/v1/search", json=SEARCH, headers={"Authorization": "Bearer sesame"}).status_code == 200


def test_it_binds_beyond_loopback_only_with_a_key_and_never_under_local():
    assert "PINCITE_SERVER_API_KEY" in cli("serve", "--host", "0.0.0.0", status=2).stderr
    assert "--local" in cli("serve", "--local", "--host", "0.0.0.0", status=2, PINCITE_SERVER_API_KEY="k").stderr


def test_a_big_body_is_refused_by_name(sample_server):
    reply = sample_server.post("/v1/search", json={"query": "x" * 300_000})
    assert reply.status_code == 413
    assert "262144" in reply.text and "policy.max_body_bytes" in reply.text


@pytest.mark.parametrize(
    ("method", "path", "setting"),
    [
        *[("POST", path, "max_body_bytes") for path in ("/v1/embeddings", "/v1/ask", "/v1/spaces/ruler", "/signin")],
        *[("POST", f"/v1/{path}", "max_image_body_bytes") for path in ("search", "embed", "rerank", "spaces/probe")],
        *[("POST", path, "max_image_body_bytes") for path in ("/v1/spaces/documents", "/picture")],
        ("PUT", "/v1/documents/a/b.md", "max_image_body_bytes"),
        ("POST", "/library", "max_upload_bytes"),
    ],
)
def test_each_route_has_its_own_body_limit(sample_server, method, path, setting):
    with closing(HTTPConnection("127.0.0.1", sample_server.base_url.port, timeout=10)) as connection:
        connection.request(method, path, headers={"Content-Length": str(2**40)})
        reply = connection.getresponse()
        assert reply.status == 413 and f"policy.{setting}." in reply.read().decode()


def test_a_port_in_use_is_explained(sample_server):
    assert "Try another --port" in cli("serve", "--port", sample_server.base_url.port, status=1).stderr
