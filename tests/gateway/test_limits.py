"""The key, the body limit and the pool, which embeddings and chat share; and the server's operation."""

import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.gateway.test_embeddings import error, vectors
from tests.helpers import cli, eventually, server, write
from tests.provider import chunk, healthy

ROUTES = ["/v1/embeddings", "/v1/chat/completions"]
CHAT = {"model": "pair", "messages": [{"role": "user", "content": "Hi"}]}


def metric(client, name, **labels):
    samples = (
        sample for family in text_string_to_metric_families(client.get("/metrics").text) for sample in family.samples
    )
    return sum(sample.value for sample in samples if sample.name == name and sample.labels.items() >= labels.items())


@contextmanager
def raw(client, route, headers, body=b"", key="sesame"):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=10) as connection:
        connection.sendall(
            f"POST {route} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n{headers}\r\n\r\n".encode() + body
        )
        yield connection


@pytest.mark.parametrize("route", ROUTES)
def test_a_request_is_refused_without_waiting_for_its_body(gateway, route):
    with raw(gateway, route, "Content-Length: 100", key="wrong") as connection:
        assert b" 401 " in connection.recv(100)
    with raw(gateway, route, "Content-Length: 262145") as connection:
        assert b" 413 " in connection.recv(100)
    with raw(gateway, route, "Transfer-Encoding: chunked", b"50000\r\n" + b" " * 0x50000 + b"\r\n") as connection:
        assert b" 413 " in connection.recv(100)


def test_a_compressed_body_is_measured_as_it_is_unpacked(gateway):
    def post(content, encoding="gzip"):
        return gateway.post("/v1/embeddings", content=content, headers={"Content-Encoding": encoding})

    body = b'{"model": "pair", "input": "a"}'
    assert vectors(post(gzip.compress(body.ljust(262_144)))).shape == (1, 8)
    assert "policy.max_body_bytes" in error(post(gzip.compress(body.ljust(100_000_000))), 413)["message"]
    error(post(gzip.compress(body)[:-5]), 400)
    error(post(body, "br"), 415)


def test_images_have_a_limit_of_their_own(gateway):
    body = {"request_id": "1", "space_id": "minilm", "input": {"type": "image", "data": "AAAA" * 10**6}}
    assert error(gateway.post("/v1/embed", json=body), 400)["code"] == "no_embedder"


def test_the_response_limit_is_at_most_a_gibibyte(tmp_path):
    write(tmp_path, {"pincite.toml": f"[policy]\nmax_embedding_response_bytes = {2**30 + 1}"})
    assert str(2**30) in cli("serve", status=1).stderr


def test_embeddings_and_chat_share_one_pool(gateway, provider):
    release = threading.Event()
    provider.scripts["a"] = lambda body: release.wait(20) and healthy(body)
    with ThreadPoolExecutor(4) as threads:
        held = [threads.submit(call) for call in (gateway.embed, gateway.embed, gateway.chat, gateway.chat)]
        eventually(lambda: len(provider.calls["a"]) == 4)
        for reply in (gateway.embed(), gateway.chat()):
            assert error(reply, 429)["code"] == "server_busy" and reply.headers["retry-after"] == "1"
        assert metric(gateway, "pincite_in_flight") == 4
        release.set()
        assert [each.result().status_code for each in held] == [200] * 4
    assert gateway.embed().status_code == 200


@pytest.mark.parametrize("when", ["embedding", "chatting", "before the first event", "mid-stream"])
def test_a_client_that_leaves_cancels_the_call_and_frees_its_slot(gateway, provider, when):
    def stalls():
        yield chunk("Hel")
        provider.wait_for_hang_up()

    cancelled = metric(gateway, "pincite_calls_total", outcome="cancelled")
    provider.scripts["a"] = lambda body: stalls() if when == "mid-stream" else provider.wait_for_hang_up()
    body = json.dumps({"model": "pair", "input": "a"} if when == "embedding" else CHAT | {"stream": when != "chatting"})
    with raw(gateway, ROUTES[when != "embedding"], f"Content-Length: {len(body)}", body.encode()) as connection:
        eventually(lambda: b"Hel" in connection.recv(999) if when == "mid-stream" else provider.calls["a"])
    assert provider.hung_up.wait(5) and not provider.calls["b"]
    eventually(lambda: metric(gateway, "pincite_in_flight") == 0)
    assert metric(gateway, "pincite_calls_total", outcome="cancelled") == cancelled + 1


def test_metrics_count_calls_and_a_caller_cannot_mint_labels(gateway):
    before = metric(gateway, "pincite_tokens_total", model="pair")
    gateway.embed(["a", "b"])
    gateway.embed(model="minted")
    assert metric(gateway, "pincite_tokens_total", model="pair") == before + 20
    assert "minted" not in gateway.get("/metrics").text
    assert gateway.get("/metrics", headers={"Authorization": ""}).status_code == 401


def test_sigterm_lets_calls_finish_and_keeps_their_traces(provider, tmp_path):
    provider.scripts["a"] = lambda body: time.sleep(1) or healthy(body)
    write(tmp_path, {"pincite.toml": provider.table("pair", "a")})
    with server(tmp_path, "serve", "--only", "gateway") as client, ThreadPoolExecutor(1) as threads:
        assert client.post("/v1/search", json={"query": "a"}).status_code == 404
        call = threads.submit(client.post, "/v1/chat/completions", json=CHAT)
        eventually(lambda: provider.calls["a"])
        client.process.terminate()
        assert call.result().status_code == 200 and client.process.wait(10) == 0
    assert "chat" in cli("traces", call.result().headers["x-pincite-trace-id"]).stdout


def test_a_query_is_not_stuck_behind_a_batch_of_documents(store):
    import pincite

    query = pincite.EmbedRequest("1", "minilm", "refunds")
    store.gateway.embed(query)
    with ThreadPoolExecutor(1) as threads:
        batch = threads.submit(store.gateway.embed_documents, "minilm", ["word " * 250] * 100)
        time.sleep(0.1)
        for _ in range(10):
            store.gateway.embed(query)
        assert not batch.done()
