"""In front of servers that we did not write, and under a short soak."""

from pathlib import Path

import pytest

import pincite
from bench import soak
from bench.gateway import infinity_server
from tests.gateway.test_chat import events
from tests.helpers import MINILM, ROOT, cli, names, server, write


def test_it_fronts_transformers_serve_for_chat(real_chat, tmp_path):
    write(tmp_path, {"pincite.toml": real_chat})
    body = {
        "model": "chat",
        "messages": [{"role": "user", "content": "What is the capital of France?"}],
        "max_tokens": 12,
        "temperature": 0,
    }
    with server(tmp_path) as client:
        assert "Paris" in client.post("/v1/chat/completions", json=body).json()["choices"][0]["message"]["content"]
        *chunks, done = events(client.post("/v1/chat/completions", json=body | {"stream": True}))
    assert done == "[DONE]" and len(chunks) > 3
    assert "Paris" in "".join(choice["delta"].get("content") or "" for each in chunks for choice in each["choices"])


def test_an_answer_streams_from_a_real_chat_server(real_chat, notes, tmp_path):
    write(tmp_path, {"pincite.toml": f"[policy]\nmax_output_tokens = 40\n[ask]\nmodel = 'chat'\n{real_chat}"})
    cli("index", notes)
    with server(tmp_path) as client:
        reply = client.post("/v1/ask", json={"question": "How long do refunds take?", "stream": True})
    *deltas, answer, done = events(reply)
    assert done == "[DONE]" and len(deltas) > 2 and all(each["delta"] for each in deltas)
    # So small a model may ramble until it is cut off, and then the answer is quoted.
    assert answer["model"] == "chat" or "cut off" in answer["notes"][0]
    assert all(citation["quote"] in citation["text"] for citation in answer["citations"])
    assert all(each["supported"] == bool(each["citations"]) for each in answer["sentences"])


@pytest.mark.skipif(not (ROOT / ".venv-infinity").exists(), reason="needs `python -m bench.harness infinity`")
def test_it_indexes_through_infinity(notes):
    with infinity_server(MINILM, "--engine", "torch", "--no-bettertransformer") as (url, _):
        alias = f"[[models.far]]\nprotocol = 'openai'\nmodel = 'minilm'\nbase_url = '{url}/v1'\n"
        write(
            Path(), {"pincite.toml": alias + "[spaces.far]\ndimension = 384\nembedders = [{id = 'e', alias = 'far'}]"}
        )
        with pincite.open() as store:
            assert store.index(notes, spaces=["far"]).complete
            assert names(store.search("astronomy", mode="vector"))[0] == "comets.txt"


def test_failing_replicas_and_leaving_clients_cause_no_wrong_vector_and_no_leak():
    outcomes = soak.run(2000)
    assert outcomes["right"] > 1000 and outcomes["hung up"] and outcomes[502]
    assert (outcomes["WRONG"], outcomes[500], outcomes["slots held"]) == (0, 0, 0)
