import httpx
import pytest

from tests.gateway.test_chat import events
from tests.gateway.test_embeddings import error, vectors
from tests.helpers import cosine


def pid(gateway):
    return vectors(gateway.embed(model="plug"))[0, 0]


def test_the_example_plugin(gateway):
    found = vectors(gateway.embed(["refund", "refunds", "comet"] * 20, "example"))
    assert found.shape == (60, 256) and cosine(found[0], found[58]) > 0.6 > cosine(found[0], found[59])
    assert "Send text" in error(gateway.embed([1], "example"), 400)["message"]


def test_a_plugin_stays_alive_and_sees_only_what_it_is_allowed(gateway):
    assert pid(gateway) == pid(gateway)
    assert vectors(gateway.embed(model="plug"))[0, 2] == 0


@pytest.mark.parametrize(
    ("fault", "words"), [("die", "exited"), ("hang", "in time"), ("garbage", "not a JSON object"), ("huge", "1 MiB")]
)
def test_a_plugin_that_fails_is_restarted(gateway, fault, words):
    before = pid(gateway)
    assert words in error(gateway.embed(fault, "plug"), 502)["message"]
    assert pid(gateway) != before


@pytest.mark.parametrize(
    ("code", "status"), [("unavailable", 200), ("rate_limited", 200), ("invalid_request", 400), ("other", 502)]
)
def test_only_two_errors_fall_back(gateway, code, status):
    reply = gateway.embed(code, "plugs")
    assert reply.status_code == status and "plugin-secret" not in reply.text


def test_a_late_reply_reaches_no_other_caller(gateway):
    with pytest.raises(httpx.TimeoutException):
        gateway.post("/v1/embeddings", json={"model": "plug", "input": "slow"}, timeout=0.2)
    assert vectors(gateway.embed("seven..", "plug"))[0, 1] == 7


def test_that_a_plugin_chats_does_not_mean_that_it_embeds(gateway):
    assert gateway.chat("talker").json()["choices"] and events(gateway.chat("talker", stream=True))[-1] == "[DONE]"
    assert error(gateway.embed(model="talker"), 400)["code"] == "embeddings_not_supported"
    assert error(gateway.chat("plug"), 400)["code"] == "chat_not_supported"


@pytest.mark.parametrize(("alias", "words"), [("future", '"protocol": 1'), ("missing", "cannot be started")])
def test_a_plugin_that_cannot_start_says_why(gateway, alias, words):
    assert words in error(gateway.embed(model=alias), 502)["message"]
