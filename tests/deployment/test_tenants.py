"""Several clients on one server. A walk over every route, with one tenant's key, must find nothing of the other's."""

import itertools
import json
import re
from pathlib import Path

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from pincite.server.app import create_app
from pincite.settings import load_settings
from tests.helpers import cli, eventually, pdf, photo, server, write

SETTINGS = """
[keys.acme]
key_env = "ACME"
metadata = { tenant = "acme" }
[keys.globex]
key_env = "GLOBEX"
metadata = { tenant = "globex" }
[keys.viewer]
key_env = "VIEWER"
read_only = true
"""
KEYS = {"ACME": "acme-key", "GLOBEX": "g-key", "VIEWER": "viewer-key", "PINCITE_SERVER_API_KEY": "own-key"}
SECRETS = re.compile("(?i)globex|zanzibarite|quokka|marmalade")  # No request of the walk has one of these words.
RECIPE = {"recipe": "hybrid", "measures": {"ndcg@10": {"mean": 1, "low": 1, "high": 1}}}
QUERIES = ["what does the walrus eat?", "zanzibarrite", "zanzib"]


@pytest.fixture
def keyed(store, tmp_path):
    """Returns a function that gives the client with a key."""
    write(tmp_path, {"pincite.toml": SETTINGS})
    with server(tmp_path, **KEYS) as running:
        yield lambda name: httpx.Client(
            base_url=running.base_url, headers={"Authorization": f"Bearer {KEYS[name]}"}, timeout=60
        )


def uploaded(client, name, data):
    location = client.post("/v1/documents", files={"file": (name, data)}).headers["location"]
    eventually(lambda: client.get(location).json()["state"] == "done")
    return location.rpartition("/")[2]


def routes_of(store, monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    app = create_app(store.gateway, store, load_settings(None)).app.__wrapped__
    return [(method, each.path) for each in iter_route_contexts(app.routes) for method in each.methods or ["GET"]]


def walk(client, routes, ids):
    """Yields the reply of each route to every value that the other tenant's things have."""
    for method, path in routes:
        names = re.findall(r"{(\w+)", path)
        for values, query in itertools.product(itertools.product(*(ids[name] for name in names)), QUERIES):
            address = re.sub(r":\w+}", "}", path).format(**dict(zip(names, values, strict=True)))
            bodies = {
                "/v1/search": [
                    {"query": query, "typing": True, "mode": mode} for mode in ("hybrid", "keyword", "vector")
                ]
                + [{"query": query, "path": "quoka.pdf"}, {"query": query, "documents": ids["document_id"]}],
                "/v1/ask": [{"question": query}],
                "/v1/context": [{"query": query, "widen": "page"}],
                "/v1/check": [{"text": "The walrus eats.", "passages": [each]} for each in ids["chunk_id"]],
                "/v1/chat/completions": [{"model": "pincite", "messages": [{"role": "user", "content": query}]}],
                "/mcp": [
                    {
                        "jsonrpc": "2.0",
                        "id": 1,
                        "method": "tools/call",
                        "params": {"name": name, "arguments": arguments},
                    }
                    for name, arguments in [
                        ("search", {"query": query}),
                        ("ask", {"question": query}),
                        ("status", {}),
                        ("list_documents", {}),
                    ]
                    + [(tool, {"path": "*kka.pdf"}) for tool in ("read_page", "outline")]
                ],
            }
            pages = [{"q": query, "typing": 1, "file": "*kka.pdf"}, {"view": "skipped"}, {"view": "removed"}, {}]
            pages += [
                {"q": query, "chunk": chunk, "document": document, "documents": document}
                for chunk, document in zip(ids["chunk_id"], ids["document_id"], strict=False)
            ]
            pages += [{"like": each} for each in ids["chunk_id"]]
            if method == "GET":
                options = [{"params": each} for each in pages] if query == QUERIES[0] or address == "/" else []
                options = options[3:4] if address == "/ask" and query != QUERIES[0] else options
            else:
                options = [{"json": each} for each in bodies.get(address, [])] or [
                    {"data": {"q": query, "path": ids["removed"]}}
                ]
            for each in options:
                accept = {"Accept": "application/json, text/event-stream, text/html"}
                yield f"{method} {path}", client.request(method, address, headers=accept, **each)


@pytest.mark.both_backends
def test_no_route_shows_or_changes_anything_of_another_tenant(store, keyed, monkeypatch):
    acme, other, owner = map(keyed, ["ACME", "GLOBEX", "PINCITE_SERVER_API_KEY"])
    files = {"quokka.pdf": pdf("The walrus eats zanzibarite."), "marmalade.exe": b"\0", "gone.txt": "Marmalade."}
    store.index(write(Path("globex"), files), metadata={"tenant": "globex", "zanzibarite": 1})
    store.remove(removed := Path("globex/gone.txt").resolve())
    upload = uploaded(other, "same.txt", b"The walrus eats marmalade.")
    uploaded(acme, "same.txt", b"The walrus eats clams.")
    for client, food in ((other, "marmalade"), (acme, "clams")):
        assert client.put("/v1/documents/note", json={"text": f"A walrus likes {food}."}).json()["added"] == 1
    other.post("/library", files={"files": ("same.txt", b"More marmalade.")})
    conversation = other.post("/ask", data={"q": "Does the walrus eat marmalade?"}).headers["location"]
    trace = other.post("/v1/embeddings", json={"model": "minilm", "input": "marmalade"}).headers["x-pincite-trace-id"]
    picture = other.post("/picture", files={"picture": photo(1)}).headers["location"].partition("=")[2]
    write(store.folder, {"eval/results/a.json": json.dumps({"name": "marmalade", "questions": 1, "recipes": [RECIPE]})})
    hits = other.post("/v1/search", json={"query": "walrus"}).json()["hits"]
    ids = {
        "document_id": [hit["document_id"] for hit in hits],
        "chunk_id": [hit["chunk_id"] for hit in hits],
        "conversation_id": [conversation.rpartition("/")[2]],
        "name": ["*kka.pdf", "@g*/same.txt", picture],
        "trace_id": [trace],
        "upload_id": [upload],
        "number": [1],
        "kind": ["md", "json"],
        "removed": str(removed),
    }
    routes = routes_of(store, monkeypatch)
    assert len(hits) == 3 and len(routes) > 50

    def state():
        return other.get("/v1/documents").json(), other.get(conversation).status_code, store.status().kept_out

    before = state()
    for route, reply in walk(acme, routes, ids):
        assert reply.status_code < 500 and not SECRETS.search(reply.text), (route, reply.request.url)
        assert reply.headers.get("content-type") not in ("image/jpeg", "application/octet-stream"), route
    assert state() == before
    assert acme.get("/v1/documents").json()["total"] == 2 and "2 passages ready" in acme.get("/").text
    assert {each["name"] for each in acme.get("/v1/documents").json()["documents"]} == {"same.txt", "note"}
    assert acme.put("/v1/documents/note", json={"text": "Clams."}).json()["chunks"] == 2
    assert acme.put("/v1/documents/x", json={"text": "x", "metadata": {"tenant": "other"}}).status_code == 403
    assert acme.get("/metrics").status_code == 403

    # The same walk finds the secrets for the server's own key, so it does look where they are.
    reading = [(method, path) for method, path in routes if method == "GET" or path.startswith(("/v1", "/mcp"))]
    seen = {
        route
        for route, reply in walk(owner, [each for each in reading if each[0] in ("GET", "POST")], ids)
        if SECRETS.search(reply.text)
    }
    assert {"GET /", "POST /mcp", "POST /v1/check", "GET /inside/traces/{trace_id}", "GET /inside/evaluation"} < seen


def test_a_read_only_key_changes_nothing_and_signs_in_as_itself(store, keyed, monkeypatch):
    uploaded(keyed("ACME"), "a.txt", b"A walrus.")
    viewer = keyed("VIEWER")
    changing = [
        (method, re.sub("{.*}", "1", path))
        for method, path in routes_of(store, monkeypatch)
        if method != "GET" and re.match("/library|/v1/documents", path)
    ]
    assert len(changing) >= 9 and {viewer.request(*route).status_code for route in changing} == {403}
    for key, sees, may_upload in [("viewer-key", True, False), ("g-key", False, True)]:
        with httpx.Client(base_url=viewer.base_url) as browser:
            browser.post("/signin", data={"key": key})
            page = browser.get("/library").text
            assert ("a.txt" in page, "Choose files" in page) == (sees, may_upload)


@pytest.mark.parametrize(
    ("settings", "words"),
    [("", "Set A to a secret"), ("metadata = {}", "at least 1"), ("metadata = {t = [1, 2]}", "read_only")],
)
def test_a_mistaken_key_stops_the_server(settings, words):
    write(Path(), {"pincite.toml": f"[keys.a]\nkey_env = 'A'\n{settings}"})
    assert words in cli("serve", "--port", 0, status=1).stderr
