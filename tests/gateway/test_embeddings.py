"""POST /v1/embeddings, rule by rule, through a real server."""

import base64
import json
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pincite
from tests.helpers import cosine
from tests.provider import KEY, embeddings, vector_for


def vectors(reply):
    assert reply.status_code == 200, reply.text
    data = reply.json()["data"]
    assert [(item["object"], item["index"]) for item in data] == [("embedding", index) for index in range(len(data))]
    found = [item["embedding"] for item in data]
    return np.array(
        [np.frombuffer(base64.b64decode(each), "<f4") if isinstance(each, str) else each for each in found], "f4"
    )


def error(reply, status):
    assert reply.status_code == status, reply.text
    found = reply.json()["error"]
    assert found.keys() == {"message", "type", "code", "param", "trace_id"}
    assert found["trace_id"] == reply.headers["x-pincite-trace-id"]
    return found


@pytest.mark.parametrize(
    ("given", "items"), [("a", ["a"]), (["a", "b"], ["a", "b"]), ([1, 2], [[1, 2]]), ([[1], [2, 3]], [[1], [2, 3]])]
)
def test_each_form_of_input_goes_on_unchanged(gateway, provider, given, items):
    reply = gateway.embed(given, user="u", dimensions=5, task={"of": "its own"})
    assert (vectors(reply) == [vector_for(item, 5) for item in items]).all()
    assert provider.calls["a"] == [
        {"model": "real-model", "input": given, "user": "u", "dimensions": 5, "task": {"of": "its own"}}
    ]
    assert provider.headers["authorization"] == f"Bearer {KEY}"
    assert (reply.json()["object"], reply.json()["model"]) == ("list", "real-model")
    assert reply.json()["usage"] == {"prompt_tokens": 10 * len(items), "total_tokens": 10 * len(items)}
    assert reply.headers["x-pincite-trace-id"]


def test_a_long_text_is_not_cut(gateway, provider):
    vectors(gateway.embed("word " * 40_000))
    assert provider.calls["a"][0]["input"] == "word " * 40_000


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[
            ("input", each)
            for each in (None, "", [], [""], [[]], ["a", 1], ["a", [1]], [1, [1]], [True], [-1], [1.5], 7, {})
        ],
        *[("dimensions", each) for each in (0, -1, 1.5, "8", True)],
        *[("model", each) for each in (None, "", 1, "unknown")],
        *[("encoding_format", "int8"), ("user", 1), ("stream", False), ("messages", []), ("native_request", {})],
    ],
)
def test_an_invalid_request_is_a_400_and_calls_no_provider(gateway, provider, name, value):
    body = {key: each for key, each in ({"model": "pair", "input": "a"} | {name: value}).items() if each is not None}
    found = error(gateway.post("/v1/embeddings", json=body), 400)
    assert (found["param"], found["type"]) == (name, "invalid_request_error") and not provider.calls


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b"\xff", b'{"model":"pair","input":"a","x":' + b"[" * 500 + b"]" * 500 + b"}"]
)
def test_a_body_that_is_not_a_json_object_is_a_400(gateway, content):
    error(gateway.post("/v1/embeddings", content=content), 400)


@pytest.mark.parametrize("sent", ["float", "base64"])
@pytest.mark.parametrize("asked", ["float", "base64"])
def test_the_client_gets_the_encoding_that_it_asked_for(gateway, provider, asked, sent):
    provider.scripts["a"] = lambda body: embeddings(body | {"encoding_format": sent})
    reply = gateway.embed(["a", "b"], encoding_format=asked)
    assert isinstance(reply.json()["data"][0]["embedding"], str) == (asked == "base64")
    assert (vectors(reply) == [vector_for("a"), vector_for("b")]).all()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(texts=st.lists(st.sampled_from("ABC"), min_size=1, max_size=9), chance=st.randoms(use_true_random=True))
def test_split_shuffled_and_interrupted_batches_come_back_in_order(gateway, provider, texts, chance):
    def shuffled(body):
        reply = embeddings(body)
        chance.shuffle(reply["data"])
        return reply

    provider.reset()
    provider.scripts.update(a=lambda body: (503, {}) if chance.random() < 0.3 else shuffled(body), b=shuffled)
    reply = gateway.embed(texts, "small")
    assert (vectors(reply) == [vector_for(text) for text in texts]).all()
    assert reply.json()["usage"]["total_tokens"] == 10 * len(texts)
    assert all(len(body["input"]) <= limit for name, limit in [("a", 2), ("b", 3)] for body in provider.calls[name])


def test_a_split_batch_fails_whole(gateway, provider):
    provider.scripts["a"] = lambda body: embeddings(body, width=9 if "c" in body["input"] else 8)
    assert error(gateway.embed(["a", "b", "c"], "small"), 502)["code"] == "embedding_width_mismatch"


def test_a_declared_name_is_accepted_as_are_a_missing_first_index_and_usage(gateway, provider):
    provider.scripts["a"] = lambda body: {
        "model": "real-v2",
        "data": [{"index": 1, "embedding": [2]}, {"embedding": [1]}],
    }
    reply = gateway.embed(["a", "b"])
    assert vectors(reply).tolist() == [[1], [2]] and reply.json()["model"] == "real-v2" and "usage" not in reply.json()


def reply_of(*items, model="real-model"):
    return {"model": model, "data": [{"index": index, "embedding": embedding} for index, embedding in items]}


@pytest.mark.parametrize(
    "reply",
    [
        *[reply_of((0, [1, 1]), (1, [1, 1]), model=model) for model in (None, "other", "pair", ["real-model"])],
        *[reply_of((0, [1, 1]), (index, [1, 1])) for index in (0, 2, -1, "1", True, None)],
        *[
            reply_of((0, [1, 1]), (1, bad))
            for bad in (
                [1],
                [],
                None,
                [1, None],
                [1, "1"],
                [1, 1e39],
                [1, float("nan")],
                [[1], [1]],
                "!",
                "AACAfwAAgH8=",
            )
        ],
        reply_of((0, [1, 1])),
        reply_of((0, [1, 1]), (1, [1, 1]), (2, [1, 1])),
        reply_of((0, [1, 1, 1]), (1, [1, 1, 1])),
        {"model": "real-model", "data": [1, 2]},
        [],
        b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n{",
        b'HTTP/1.0 200 OK\r\n\r\n{"model": "real-model", "da',
    ],
    ids=str,
)
def test_a_malformed_success_is_a_permanent_502_with_no_fallback(gateway, provider, reply):
    provider.scripts["a"] = lambda body: reply
    answer = gateway.embed(["a", "b"], dimensions=2)
    error(answer, 502)
    assert answer.headers["x-should-retry"] == "false" and not provider.calls["b"]


def test_an_oversized_reply_is_dropped_while_it_is_read(gateway, provider):
    provider.scripts["a"] = lambda body: iter(lambda: "x" * 50_000, None)  # it never ends
    assert error(gateway.embed(), 502)["code"] == "embedding_response_too_large"


@pytest.mark.parametrize("failure", [(429, {}), (500, {}), (503, "down"), b""], ids=str)
def test_a_429_a_5xx_or_a_dropped_connection_falls_back(gateway, provider, failure):
    provider.scripts["a"] = lambda body: failure
    assert (vectors(gateway.embed("a")) == vector_for("a")).all() and len(provider.calls["b"]) == 1


def test_a_refused_connection_or_a_timeout_falls_back(gateway, provider):
    provider.scripts["a"] = lambda body: time.sleep(1) or b""
    assert gateway.embed(model="dead").status_code == gateway.embed(model="impatient").status_code == 200


@pytest.mark.parametrize(
    ("status", "ours"), [(400, 400), (413, 413), (422, 422), (401, 502), (403, 502), (404, 502), (307, 502)]
)
def test_any_other_refusal_stops_and_gives_nothing_away(gateway, provider, status, ours):
    message = f"too long, says {provider.url('a')} at 127.0.0.1:{provider.server_port} to {KEY}"
    provider.scripts["a"] = lambda body: (status, {"error": {"message": message}}, {"Location": provider.url("b")})
    reply = gateway.embed()
    assert ("too long" in error(reply, ours)["message"]) == (status not in (401, 403))
    assert not provider.calls["b"] and reply.headers.get("x-should-retry") == ("false" if ours == 502 else None)
    assert KEY not in reply.text and "127.0.0.1" not in reply.text


def test_when_every_replica_fails_the_caller_may_retry(gateway, provider):
    provider.scripts.update(a=lambda body: (500, {}), b=lambda body: (429, {}, {"Retry-After": "7"}))
    assert gateway.embed().headers["retry-after"] == "7"
    provider.scripts["b"] = lambda body: b""
    reply = gateway.embed(model="dead")
    assert error(reply, 502)["code"] == "provider_unavailable"
    assert "x-should-retry" not in reply.headers and "127.0.0.1" not in reply.text


@pytest.mark.parametrize("alias", ["other-model", "other-names", "other-protocol"])
def test_replicas_that_differ_are_refused_before_any_is_called(gateway, provider, alias):
    assert error(gateway.embed(model=alias), 400)["code"] == "embedding_fallback_model_mismatch" and not provider.calls


def test_a_missing_provider_key_names_its_variable(gateway, provider):
    assert "NOT_SET" in error(gateway.embed(model="keyless"), 502)["message"] and not provider.calls


def test_the_local_engine_gives_the_spaces_own_vectors(gateway):
    expected = pincite.embed(pincite.EmbedRequest("1", "minilm", "A")).vectors[0].values
    reply = gateway.embed(["B", "A", "C", "A"], "minilm", encoding_format="base64", dimensions=384)
    assert vectors(reply)[[1, 3]] == pytest.approx(np.array([expected, expected]), abs=1e-6)
    assert reply.json()["usage"]["prompt_tokens"] == 12


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"input": ["a"] * 70 + ["word " * 300]}, "Input 70 has 302 tokens, and the model's limit is 256"),
        ({"input": [[9906]]}, "check_embedding_ctx_length=False"),
        ({"dimensions": 100}, "not made to give 100"),
        ({"truncate": True}, "no option 'truncate'"),
        ({"model": "ids", "input": [10**6]}, "not in the model's vocabulary"),
    ],
)
def test_the_local_engine_enforces_its_own_limits(gateway, body, words):
    assert words in error(gateway.embed(**{"model": "minilm"} | body), 400)["message"]


def test_a_local_alias_may_declare_token_ids_and_shorter_vectors(gateway):
    [whole] = vectors(gateway.embed("hello", "minilm"))
    assert (vectors(gateway.embed([[7592], [101, 7592, 102]], "ids")) == whole).all()
    [short] = vectors(gateway.embed("hello", "ids", dimensions=64))
    assert cosine(short, whole[:64]) == pytest.approx(1) and np.linalg.norm(short) == pytest.approx(1)


def test_models_lists_every_alias_and_no_address(gateway):
    listed = gateway.get("/v1/models").json()
    assert {"pair", "plug", "minilm", "e5-small", "multilingual"} <= {each["id"] for each in listed["data"]}
    assert "127.0.0.1" not in json.dumps(listed)
