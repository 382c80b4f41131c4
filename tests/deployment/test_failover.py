"""Two gateways and two retrievers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.helpers import NOTES, eventually, server

pytestmark = pytest.mark.both_backends


def test_killing_a_gateway_under_load_fails_no_search(store, notes, tmp_path, backend):
    store.index(notes)
    replies, stop = [], threading.Event()
    with ExitStack() as stack:
        gateways = [stack.enter_context(server(tmp_path, "serve", "--only", "gateway", "--store", n)) for n in "ab"]
        urls = [str(each.base_url) for each in gateways]
        retrievers = [
            stack.enter_context(
                server(
                    tmp_path,
                    *("serve", "--only", "retriever", "--store", store.folder if backend == "embedded" else name),
                    PINCITE_GATEWAY_URL=",".join(urls),
                )
            )
            for name in "cd"
        ]

        def search(client):
            while not stop.is_set():  # by vector alone, since a hybrid search would get by with no gateway
                replies.append(client.post("/v1/search", json={"query": "astronomy", "mode": "vector"}))

        with ThreadPoolExecutor(8) as threads:
            running = [threads.submit(search, client) for client in retrievers * 4]
            try:
                eventually(lambda: len(replies) > 80)
                assert 'pincite_calls_total{kind="query"' in gateways[0].get("/metrics").text
                gateways[0].process.kill()
                before = len(replies)
                eventually(lambda: len(replies) > before + 160)
            finally:
                stop.set()
        assert [each.exception() for each in running] == [None] * 8
    assert {reply.status_code for reply in replies} == {200}
    assert {(reply.json()["hits"][0]["text"], *reply.json()["notes"]) for reply in replies} == {(NOTES["comets.txt"],)}
