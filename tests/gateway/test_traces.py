"""Traces, replay and compare."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.helpers import cli, cli_json, eventually, write
from tests.provider import KEY, vector_for


@pytest.fixture
def run(gateway, monkeypatch):
    monkeypatch.chdir(gateway.folder)

    def run(command, reply, *more, **options):
        trace_id = reply.headers["x-pincite-trace-id"]
        eventually(lambda: trace_id.encode() in on_disk())
        return cli_json(command, trace_id, *more, PROVIDER_KEY=KEY, **options)

    return run


def on_disk():
    return b"".join(file.read_bytes() for file in Path(".pincite").glob("traces.sqlite*"))


def test_a_trace_has_the_input_each_attempt_and_a_summary_but_no_vector(gateway, provider, run):
    provider.scripts["a"] = lambda body: (503, f"{provider.url('a')} rejects {KEY}")
    trace = run("traces", gateway.embed(["one", "two"]))
    assert trace["request"] == {"model": "pair", "input": ["one", "two"]}
    assert [(step["replica"], step["outcome"]) for step in trace["steps"]] == [(0, "provider_unavailable"), (1, "ok")]
    assert trace["summary"] == {"count": 2, "dimensions": 8, "encoding": "float"}
    assert (trace["usage"]["total_tokens"], trace["cost"]) == (20, pytest.approx(20 * 2e-6)) and trace["latency_ms"] > 0
    provider.scripts["b"] = provider.scripts["a"]
    assert "rejects" in run("traces", gateway.embed())["error"]
    for secret in (KEY, "sesame", f":{provider.server_port}/", str(float(vector_for("one")[0]))[:7]):
        assert secret.encode() not in on_disk()
    if os.name == "posix":
        assert {file.stat().st_mode & 0o777 for file in Path(".pincite").glob("traces.sqlite*")} == {0o600}


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_is_costed_and_can_be_replayed(gateway, provider, run, stream):
    replayed = run("replay", gateway.chat(stream=stream))
    assert replayed["cost"] == pytest.approx(100 * 2e-6 + 10 * 10e-6) and replayed["summary"]["finish_reason"] == "stop"
    assert provider.calls["a"][0] == provider.calls["a"][1]


def test_replay_and_compare_give_summaries(gateway, provider, run):
    reply = gateway.embed(["one", "two"])
    again = run("replay", reply)
    assert again["summary"]["replay_of"] == reply.headers["x-pincite-trace-id"] and len(provider.calls["a"]) == 2
    assert run("replay", reply, "--model", "minilm")["summary"]["dimensions"] == 384
    compared = run("replay", reply, "--compare", "pair,example,keyless", status=1)["replays"]
    assert [(each["model"], each["summary"].get("dimensions")) for each in compared] == [
        ("pair", 8),
        ("example", 256),
        ("keyless", None),
    ]
    shown = cli("replay", again["id"], "--compare", "example,minilm").stdout
    assert ["dimensions", "256", "384"] in [line.split() for line in shown.splitlines()]
    assert again["id"] in cli("traces").stdout and "attempt" in cli("traces", again["id"]).stdout


def test_pincites_own_calls_keep_no_text_and_cannot_be_replayed(notes):
    cli("index", notes)
    cli("search", "comet")
    query, documents = cli_json("traces")["traces"]
    assert (query["kind"], documents["kind"], documents["summary"]["count"]) == ("query", "document", 3)
    assert b"comet" not in on_disk()
    assert "cannot be replayed" in cli("replay", documents["id"], status=2).stderr


def test_traces_expire_can_be_cleared_and_can_be_turned_off(notes):
    cli("index", notes)
    with closing(sqlite3.connect(".pincite/traces.sqlite")) as traces, traces:
        traces.execute("UPDATE traces SET started = started - 31 * 86400")
    cli("search", "comet")
    [kept] = cli_json("traces")["traces"]
    assert cli_json("traces", "--clear") == {"cleared": 1} and kept["id"].encode() not in on_disk()
    assert "no trace" in cli("traces", kept["id"], status=1).stderr
    write(Path(), {"pincite.toml": "[policy]\ntrace_retention_days = 0"})
    cli("search", "comet")
    Path("pincite.toml").unlink()
    assert cli_json("traces") == {"traces": []}
