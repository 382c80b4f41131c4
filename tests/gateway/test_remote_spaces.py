"""Indexing with a model behind a provider, and with a gateway in another process."""

import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pincite
from tests.helpers import NOTES, SAMPLE, cli, cli_json, eventually, names, server, write
from tests.provider import embeddings

MANY = {f"{number}.txt": f"Note number {number}." for number in range(150)}


def configure(provider, replicas="a", dimension=8, retry=0.2, embedder="", folder=Path(), **replica):
    tables = "".join(provider.table("embed", name, **replica) for name in replicas)
    space = f"[spaces.far]\ndimension = {dimension}\n[[spaces.far.embedders]]\nid = 'e'\nalias = 'embed'\n{embedder}"
    write(folder, {"pincite.toml": f"[policy]\nretry_seconds = {retry}\n{tables}{space}"})


def index(*paths):
    with pincite.open() as store:
        return store.index(*paths, spaces=["far"])


def search(query=NOTES["comets.txt"], mode="vector"):
    with pincite.open() as store:
        return store.search(query, mode=mode)


def sent(provider, name="a"):
    return [text for body in provider.calls[name] for text in body["input"]]


def test_prefixes_and_vectors_are_the_same_on_every_path(provider, notes, tmp_path):
    configure(provider, embedder="query_prefix = 'query: '\ndocument_prefix = 'passage: '")
    assert index(notes).complete
    assert sum(text.startswith("passage: ") for text in sent(provider)) == 3
    provider.calls.clear()
    scores = [search("tails").hits[0].score, cli_json("search", "tails", "--mode", "vector")["hits"][0]["score"]]
    with server(tmp_path) as client:
        scores.append(client.post("/v1/search", json={"query": "tails", "mode": "vector"}).json()["hits"][0]["score"])
        client.get("/?q=tails")
        assert "127.0.0.1" not in client.get("/v1/capabilities").text
    assert len(set(scores)) == 1 and sent(provider).count("query: tails") == 4


def test_a_text_longer_than_the_window_is_sent_whole_in_pieces(provider):
    configure(provider, embedder="max_tokens = 40")
    text = " ".join(f"w{number}" for number in range(200))
    pincite.embed(pincite.EmbedRequest("1", "far", text))
    assert "".join(sent(provider)) == text and max(map(len, sent(provider))) < 80


def test_the_same_model_at_a_new_url_needs_no_embedding(provider, notes):
    configure(provider)
    index(notes)
    configure(provider, "b", max_batch=1)
    assert index(notes).embedded == 0 and names(search())[0] == "comets.txt"


@pytest.mark.parametrize(
    ("change", "model", "words"),
    [
        ({"dimension": 16}, {"width": 16}, "dimension 8 in the index, but 16"),
        ({}, {"width": 16}, "16 dimensions|vectors of 16"),
        ({"model": "another"}, {}, "real-model.*another"),
        ({"embedder": "revision = 'v2'"}, {}, "revision"),
        ({}, {"weights": 1}, "has changed"),
    ],
)
def test_another_model_is_refused_before_any_read_or_write(provider, notes, change, model, words):
    configure(provider)
    index(notes)
    configure(provider, **change)
    provider.scripts["a"] = lambda body: embeddings(body, **model)
    for attempt in (lambda: index(write(notes, {"new.txt": "New."})), search, lambda: search(mode="hybrid")):
        with pytest.raises(pincite.SpaceMismatch, match=f"({words}).*--space"):
            attempt()
    assert cli_json("doctor", status=1)["checks"][-1]["name"] == "space far"
    configure(provider)
    provider.reset()
    assert len(search().hits) == 3 and names(search())[0] == "comets.txt"


def test_numeric_noise_passes_the_probe(provider, notes):
    def noisy(body):
        reply = embeddings(body)
        for item in reply["data"]:
            item["embedding"] = (np.array(item["embedding"]) * np.linspace(0.98, 1.02, 8)).tolist()
        return reply

    configure(provider)
    index(notes)
    provider.scripts["a"] = noisy
    assert names(search())[0] == "comets.txt"


@pytest.mark.parametrize("how", ["swapped midway", "a fallback replica"])
def test_nothing_from_a_swapped_model_is_ever_stored(provider, how):
    calls = itertools.count()
    bad = (lambda body: embeddings(body, weights=1)) if how == "swapped midway" else (lambda body: (500, {}))
    provider.scripts.update(
        a=lambda body: embeddings(body) if next(calls) < 4 else bad(body), b=lambda body: embeddings(body, weights=1)
    )
    configure(provider, "ab")
    with pytest.raises(pincite.SpaceMismatch):
        index(write(Path("docs"), MANY))
    provider.reset()
    assert 0 < index("docs").embedded < 150
    with pincite.open() as store:
        assert all(store.search(text, mode="vector", k=1).hits[0].score > 0.9999 for text in MANY.values())


def test_a_429_and_an_outage_are_waited_out(provider, notes):
    failures = iter([None, None, (429, {}, {"Retry-After": "0.1"}), (503, {}), b""])
    provider.scripts["a"] = lambda body: failure if (failure := next(failures, None)) is not None else embeddings(body)
    configure(provider, retry=30)
    assert index(notes).complete and next(failures, "all met") == "all met"


def test_past_the_deadline_the_rest_stays_in_the_backlog_and_nothing_is_lost(provider, notes):
    configure(provider)
    index(notes)
    provider.scripts["a"] = lambda body: (500, {})
    write(notes, {"comets.txt": "A meteor burns up."})
    assert "waits in the backlog" in cli("index", notes, status=3).stderr
    result = search("meteor", "hybrid")
    assert names(result) == ["comets.txt"] and "keyword only" in result.notes[-1] and cli_json("status")["backlog"] == 1
    provider.reset()
    assert index(notes).embedded == 1


@pytest.mark.parametrize("status", [400, 500])
def test_one_refused_chunk_holds_back_no_other(provider, status):
    provider.scripts["a"] = lambda body: (
        (status, "not that") if any("number 7." in text for text in body["input"]) else embeddings(body)
    )
    configure(provider)
    report = index(write(Path("docs"), MANY))
    assert (report.embedded, report.without_vector) == (149, 1) and "not that" in report.waiting["far"]


def test_a_gateway_in_another_process_gives_the_same_results(sample_store, provider, tmp_path):
    configure(provider, folder=tmp_path / "far")
    with server(tmp_path / "far", "serve", "--only", "gateway", PINCITE_SERVER_API_KEY="sesame") as client:
        write(tmp_path, {"pincite.toml": f"[gateway]\nurl = '{client.base_url}'\napi_key_env = 'KEY'"})
        bare = {"KEY": "sesame", "HF_HOME": str(tmp_path / "no models"), "HF_HUB_OFFLINE": "1"}
        assert "refused our key" in cli("index", SAMPLE, status=1).stderr
        cli("index", SAMPLE, "--space", "minilm", "--space", "far", **bare)
        for mode in ("vector", "hybrid"):
            far = cli_json("search", "refund", "--mode", mode, **bare)["hits"]
            near = sample_store.search("refund", mode=mode).hits
            assert [(hit["text"], hit["score"]) for hit in far] == [
                (hit.text, pytest.approx(hit.score)) for hit in near
            ]
        assert (
            cli_json("ask", "how long does a refund take?", **bare)["answer"]
            == sample_store.ask("how long does a refund take?").answer
        )
        with server(tmp_path, "serve", "--only", "retriever", **bare) as retriever:
            assert retriever.post("/v1/search", json={"query": "refund", "space": "far"}).json()["space"] == "far"
            assert retriever.get("/v1/capabilities").status_code == 404
        provider.scripts["a"] = lambda body: embeddings(body, weights=1)
        assert "has changed" in cli("search", "refund", "--space", "far", status=1, **bare).stderr
    assert "cannot be reached" in json.dumps(cli_json("search", "refund", **bare)["notes"])


def test_a_first_run_that_failed_does_not_bind_the_store(provider, notes):
    provider.scripts["a"] = lambda body: embeddings(body) if body["model"] == "real-model" else (404, {})
    configure(provider, model="typo")
    assert not index(notes).complete
    configure(provider)
    assert index(notes).complete and names(search())[0] == "comets.txt"


def test_ctrl_c_does_not_wait_for_a_slow_provider(provider, notes):
    provider.scripts["a"] = lambda body: provider.wait_for_hang_up() if len(body["input"]) > 3 else embeddings(body)
    configure(provider)
    with subprocess.Popen(
        [sys.executable, "-m", "pincite", "index", notes, "--space", "far"], stderr=subprocess.PIPE
    ) as run:
        eventually(lambda: len(provider.calls["a"]) > 2)
        run.send_signal(signal.SIGINT)
        assert b"Traceback" not in run.communicate(timeout=10)[1] and provider.hung_up.wait(5)
