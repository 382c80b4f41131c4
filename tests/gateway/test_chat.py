"""POST /v1/chat/completions."""

import json

import pytest

from tests.gateway.test_embeddings import error
from tests.provider import chunk


def events(reply):
    assert reply.headers["content-type"].startswith("text/event-stream")
    lines = [line.removeprefix("data: ") for line in reply.text.split("\n\n") if line]
    return [line if line == "[DONE]" else json.loads(line) for line in lines]


def test_plain_and_streamed(gateway, provider):
    assert gateway.chat(temperature=0).json()["choices"][0]["message"]["content"] == "Hello there"
    assert provider.calls["a"][0].items() >= {"model": "real-model", "temperature": 0}.items()
    *chunks, done = events(gateway.chat(stream=True))
    assert ["".join(each["choices"][0]["delta"]["content"] for each in chunks), done] == ["Hello there", "[DONE]"]


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ({}, {"max_tokens": 100}),
        ({"max_tokens": 5}, {"max_tokens": 5}),
        ({"max_completion_tokens": 999}, {"max_completion_tokens": 100}),
    ],
)
def test_output_tokens_are_capped(gateway, provider, asked, sent):
    gateway.chat(**asked)
    assert {key: value for key, value in provider.calls["a"][0].items() if key.startswith("max_")} == sent


@pytest.mark.parametrize("failure", [lambda: (503, {}), lambda: iter([]), lambda: iter([{"error": "overloaded"}])])
def test_a_stream_falls_back_before_its_first_event(gateway, provider, failure):
    provider.scripts["a"] = lambda body: failure()
    assert events(gateway.chat(stream=True))[-1] == "[DONE]" and provider.calls["b"]
    provider.scripts["b"] = provider.scripts["a"]
    error(gateway.chat(stream=True), 502)


def test_a_stream_that_breaks_later_ends_in_an_error_and_does_not_fall_back(gateway, provider):
    provider.scripts["a"] = lambda body: iter([chunk("Hel")])
    first, last = events(gateway.chat(stream=True))
    assert first == chunk("Hel") and "ended before" in last["error"]["message"] and not provider.calls["b"]


def test_an_event_of_over_a_mebibyte_is_refused(gateway, provider):
    provider.scripts["a"] = lambda body: iter([chunk("Hel"), chunk("o" * 2**20, "stop"), "[DONE]"])
    assert events(gateway.chat(stream=True))[-1]["error"]["code"] == "chat_response_too_large"


@pytest.mark.parametrize("content_type", ["text/event-stream", "text/plain; charset=latin-1"])
def test_a_stream_may_hold_comments_and_pings_and_have_any_content_type(gateway, provider, content_type):
    last = chunk("Grüße\u2028", "stop")
    stream = f": waiting\n\nevent: ping\n\ndata:{json.dumps(last, ensure_ascii=False)}\n\ndata: [DONE]\n\n"
    provider.scripts["a"] = lambda body: f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n{stream}".encode()
    assert events(gateway.chat(stream=True)) == [last, "[DONE]"]


def test_chat_may_fall_back_to_another_model(gateway, provider):
    provider.scripts["a"] = lambda body: (500, {})
    assert gateway.chat("other-model").json()["model"] == "another"


@pytest.mark.parametrize(
    "body",
    [{"messages": []}, {"max_tokens": 0}, {"stream": "yes"}, {"model": "minilm"}, {"model": "minilm", "stream": True}],
)
def test_an_invalid_request_is_a_400(gateway, provider, body):
    assert error(gateway.chat(**body), 400)["param"] in body and not provider.calls


def test_a_reply_that_is_not_a_completion_is_a_502(gateway, provider):
    provider.scripts["a"] = lambda body: {"hello": 1}
    error(gateway.chat(), 502)
