"""What hosted providers really do: long pauses, refused keys in a 400, errors in a 200, and an odd vector."""

import itertools
import time
from email.utils import formatdate
from pathlib import Path

import pytest

import pincite
from pincite_gateway.errors import ProviderDown
from pincite_gateway.settings import Policy
from pincite_indexer.embedding import backoff
from tests.gateway.test_chat import events
from tests.gateway.test_embeddings import error
from tests.gateway.test_remote_spaces import MANY, configure, index, search
from tests.helpers import cli_json, names, server, write
from tests.provider import chunk, embeddings

EXPIRED = [{"error": {"code": 400, "message": "API key expired. Please renew the API key."}}]  # as Gemini sends it
NO_CREDIT = {"error": {"message": "Your credit has run out."}}


@pytest.mark.parametrize(("asked", "pauses"), [(60, [60] * 3), (25, [25] * 3), (9, [9] * 6), (61, [])])
def test_a_pause_that_a_provider_asks_for_is_taken_with_the_defaults(asked, pauses, monkeypatch):
    waiting, taken, ticks = backoff.Backoff(Policy().retry_seconds), [], itertools.count()

    def refuse():
        raise ProviderDown("Slow down.", status=429, retry_after=asked)

    with monkeypatch.context() as patch, pytest.raises(ProviderDown):
        patch.setattr(waiting._cancelled, "wait", taken.append)  # the clock moves on, and the test does not wait
        patch.setattr(backoff.time, "monotonic", lambda: sum(taken) + next(ticks) / 1e6)
        waiting.call(refuse)
    assert taken == pauses


@pytest.mark.parametrize("status", [429, 503])
def test_indexing_waits_for_a_pause_as_long_as_its_deadline(provider, notes, status):
    opens = []

    def limited(body):
        if len(body["input"]) > 3:  # the chunks and a probe
            opens.append(time.monotonic() + 0.5)
        return (status, {}, {"Retry-After": "0.5"}) if opens and time.monotonic() < opens[0] else embeddings(body)

    provider.scripts["a"] = limited
    configure(provider, retry=0.5)
    assert index(notes).complete and len(opens) == 2


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (lambda: {"Retry-After": "60"}, 60),
        (lambda: {"Retry-After": formatdate(time.time() + 60, usegmt=True)}, 60),
        (lambda: {"retry-after-ms": "20000", "Retry-After": "60"}, 20),
        (lambda: {"retry-after-ms": "soon", "Retry-After": "60"}, 60),
        *[(lambda bad=bad: {"Retry-After": bad}, 0) for bad in ("nan", "inf", "-5", formatdate(0, usegmt=True))],
    ],
)
def test_every_form_of_retry_after_reaches_the_caller(gateway, provider, status, headers, seconds):
    provider.scripts["a"] = provider.scripts["b"] = lambda body: (status, {}, headers())
    reply = gateway.embed()
    error(reply, 429 if status == 429 else 502)
    assert int(reply.headers.get("retry-after", 0)) == pytest.approx(seconds, abs=3)


def test_a_400_for_the_key_is_not_blamed_on_the_caller(gateway, provider):
    provider.scripts["a"] = lambda body: (400, EXPIRED)
    for reply in (gateway.embed(), gateway.chat(), gateway.chat(stream=True)):
        assert error(reply, 502)["code"] == "provider_authentication_failed" and not provider.calls["b"]
    provider.scripts["a"] = lambda body: (400, {"error": {"message": f"Too long: {body['input']}"}})
    error(gateway.embed('"message": "API key expired'), 400)


@pytest.mark.parametrize("refusal", [(400, EXPIRED), (400, NO_CREDIT), (422, "no")], ids=str)
def test_when_a_provider_refuses_everything_search_and_indexing_go_on_by_keywords(provider, notes, refusal):
    configure(provider)
    index(notes)
    provider.reset()
    provider.scripts["a"] = lambda body: refusal
    assert "far" in index(notes, write(Path("docs"), MANY)).waiting
    assert {len(body["input"]) for body in provider.calls["a"]} <= {1, 3, 33}  # probes and whole batches, no halves
    assert len(provider.calls["a"]) <= 9
    result = search("comet", "hybrid")
    assert names(result) == ["comets.txt"] and "keyword only" in result.notes[-1]
    with pytest.raises(pincite.Unavailable):
        search("comet", "vector")


def test_a_query_that_the_provider_refuses_is_searched_by_keywords(provider, notes, tmp_path):
    configure(provider)
    index(notes)
    provider.scripts["a"] = lambda body: (400, "not that") if "comet" in body["input"] else embeddings(body)
    with pytest.raises(pincite.InvalidRequest, match="not that"):
        search("comet", "vector")
    assert "keyword only" in search("comet", "hybrid").notes[-1]
    with server(tmp_path, "serve", "--only", "gateway") as client:
        error(client.post("/v1/embeddings", json={"model": "embed", "input": ["comet"]}), 400)
        assert "keyword only" in cli_json("search", "comet", PINCITE_GATEWAY_URL=str(client.base_url))["notes"][-1]


@pytest.mark.parametrize(("code", "ours"), [(429, 429), ("429", 429), (503, 502), (400, 400), (401, 502)])
@pytest.mark.parametrize("form", ["embeddings", "chat", "a choice", "an event", "a body for a stream"])
def test_an_error_inside_a_200_counts_as_its_status(gateway, provider, form, code, ours):
    failure = {"error": {"code": code, "message": "Not now."}}
    replies = {"a choice": lambda: {"choices": [failure]}, "an event": lambda: iter([failure])}
    provider.scripts["a"] = provider.scripts["b"] = lambda body: replies.get(form, lambda: failure)()
    error(gateway.embed() if form == "embeddings" else gateway.chat(stream=form not in ("chat", "a choice")), ours)
    assert bool(provider.calls["b"]) == (code not in (400, 401))


def test_an_error_later_in_a_stream_keeps_its_kind(gateway, provider):
    provider.scripts["a"] = lambda body: iter([chunk("Hel"), chunk("", "error") | {"error": {"code": 429}}])
    assert events(gateway.chat(stream=True))[-1]["error"]["code"] == "provider_rate_limited"


@pytest.mark.parametrize("max_batch", [1, 100])
def test_one_odd_reply_is_neither_a_changed_model_nor_stored(provider, notes, max_batch):
    """Each call of an index and a search takes its turn as the odd one. With a batch of one, only a probe's call."""
    configure(provider, max_batch=max_batch)
    texts = [file.read_text() for file in notes.iterdir()]
    for odd in itertools.count():
        calls = itertools.count()
        provider.scripts["a"] = lambda body, calls=calls, odd=odd: embeddings(
            body, weights=int(body["input"][-1] not in texts and next(calls) == odd)
        )
        with pincite.open(f"store{odd}") as store:
            assert store.index(notes, spaces=["far"]).complete and store.index(notes).complete
            assert all(store.search(text, mode="vector").hits[0].score > 0.9999 for text in texts)
        if next(calls) <= odd:
            break
    assert odd > 5


def test_a_model_that_never_repeats_itself_is_not_used(provider, notes):
    calls = itertools.count()
    provider.scripts["a"] = lambda body: embeddings(body, weights=next(calls))
    configure(provider)
    report = index(notes)
    assert report.embedded == 0 and "another vector each time" in report.waiting["far"]
