"""The calls that someone who builds on Pincite needs: a chat model in a line, context, batches, listing and async."""

import asyncio
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pymupdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pincite
from pincite.llm import HOSTED, replica_for
from tests.helpers import NOTES, cli, cli_json, held, pdf, write
from tests.provider import chat

QUESTION = "How long do refunds take?"


def test_one_line_picks_a_chat_model_and_nothing_is_sent_without_it(notes, provider, monkeypatch):
    provider.scripts["a"] = lambda body: chat(body, "Refunds are paid within five working days [1].")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url("a"))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    with pincite.open() as store:
        store.index(notes)
        assert store.ask(QUESTION).model is None and not provider.calls["a"]
    with pincite.open(llm="openai/small/v2", instructions="Talk like a pirate.") as store:
        assert store.ask(QUESTION).model == "openai/small/v2"
    [call] = provider.calls["a"]
    assert (call["model"], call["messages"][0]["content"]) == ("small/v2", "Talk like a pirate.")
    assert cli_json("ask", QUESTION, "--llm", "openai/x", PINCITE_LLM="openai/y")["model"] == "openai/x"
    monkeypatch.setenv("PINCITE_LLM", "openai/y")
    monkeypatch.delenv("OPENAI_API_KEY")
    with pincite.open() as store:
        assert "OPENAI_API_KEY" in store.ask(QUESTION).notes[0] and len(provider.calls["a"]) == 2
    with pytest.raises(pincite.PinciteError, match="PROVIDER/MODEL"):
        pincite.open(llm="llama3.2")


def test_each_provider_has_its_own_key_and_ollama_its_usual_address(monkeypatch):
    assert len({replica_for(f"{provider}/m").api_key_env for provider in HOSTED}) == len(HOSTED)
    for host, url in {
        "": "http://127.0.0.1:11434/v1",
        "box": "http://box:11434/v1",
        "https://box/": "https://box/v1",
    }.items():
        monkeypatch.setenv("OLLAMA_HOST", host)
        assert replica_for("ollama/llama3.2:1b").base_url == url


def test_doctor_says_when_ollama_is_there(tmp_path):
    write(tmp_path, {"v1/models": json.dumps({"data": [{"id": "nomic-embed-text"}, {"id": "llama3.2:latest"}]})})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as ollama:
        threading.Thread(target=ollama.serve_forever, daemon=True).start()
        assert "--llm ollama/llama3.2:latest" in cli("doctor", OLLAMA_HOST=f"127.0.0.1:{ollama.server_port}").stdout
        ollama.shutdown()


@given(st.integers(450, 4000), st.sampled_from(["neighbours", "table", "page", "none"]))
def test_a_context_keeps_its_budget_its_numbers_and_its_best_hit(sample_store, tokens, widen):
    context = sample_store.context("refund", tokens=tokens, widen=widen)
    assert context.tokens <= tokens and "five to seven" in context.text
    headings = [line for line in context.text.splitlines() if line.startswith("[")]
    assert headings == [f"[{number}] {hit.citation}" for number, hit in enumerate(context.hits, 1)]
    assert len({hit.chunk_id for hit in context.hits}) == len(context.hits)


@pytest.mark.both_backends
def test_a_context_is_widened_to_a_whole_table_or_page(store):
    rows = "\n".join(f"| Depot {number} | {100 + number} |" for number in range(90))
    store.add("stock", f"# Stock\n\n| Depot | Spanners |\n|---|---|\n| Ullapool | 77 |\n{rows}")
    store.add_many({"name": f"{number}", "text": f"Ullapool has boat {number}. " * 30} for number in range(30))
    narrow, wide = (store.context("Ullapool spanners", tokens=2500, widen=each).text for each in ("none", "table"))
    assert all(f"Depot {number} |" in wide for number in range(90))
    assert "[2] stock" in wide and "Ullapool | 77" in narrow


def test_any_text_is_checked_against_a_context(sample_store):
    context = sample_store.context("how long does a refund take")
    number = next(at for at, hit in enumerate(context.hits, 1) if "five to seven" in hit.text)
    true = sample_store.check(f"A refund takes five to seven working days [{number}].", context)
    assert true.supported and true.citations[0].quote_boxes and true.citations[0].page == 2
    assert not sample_store.check(f"A refund takes twelve working days [{number}].", context).supported
    assert cli("context", "refund", "--store", sample_store.folder).stdout.startswith("[1] handbook.pdf")


@pytest.mark.both_backends
def test_add_many_adds_all_or_none(store):
    documents = [{"name": name, "text": text, "metadata": {"at": at}} for at, (name, text) in enumerate(NOTES.items())]
    for bad, words in [
        ({"name": "/x", "text": ""}, "document 3"),
        ({"text": "x"}, "document 3"),
        (documents[0], "2 documents"),
    ]:
        with pytest.raises(pincite.InvalidRequest, match=words):
            store.add_many([*documents, bad])
    assert store.documents().total == 0
    assert (store.add_many(iter(documents)).added, store.add_many(documents[:1]).updated) == (3, 1)
    assert held(store) == sorted(NOTES)
    listed = store.documents(metadata={"at": {"$gte": 1}}, limit=1)
    assert (listed.total, listed.documents[0].name) == (2, "bread.txt")


@pytest.mark.both_backends
def test_a_file_is_added_from_bytes_and_replaced(store):
    assert store.add_file("a.pdf", pdf("An otter."), {"team": "zoo"}).added == 1
    assert store.add_file("a.pdf", pdf("One.", "A walrus.")).updated == 1
    assert (store.document("a.pdf").pages, store.document("a.pdf").metadata) == (2, {"team": "zoo"})
    assert store.read("a.pdf", 2).text == "A walrus." == cli("read", "a.pdf", "--page", 2).stdout.strip()
    with pytest.raises(pincite.InvalidRequest, match="unsupported type"):
        store.add_file("a.exe", b"\0")


def test_async_calls_leave_the_event_loop_free(notes, provider, monkeypatch):
    loop_ran = threading.Event()
    provider.scripts["a"] = lambda body: loop_ran.wait(20) and chat(body, "Five working days [1].")
    monkeypatch.setenv("PINCITE_LLM_URL", provider.url("a"))

    async def main(store):
        asyncio.get_running_loop().call_later(0.1, loop_ran.set)
        answer, found = await asyncio.gather(store.aask(QUESTION), store.asearch("comet", k=1))
        *words, last = [piece async for piece in store.aask_stream(QUESTION)]
        assert answer.model and last.answer == answer.answer and "".join(words) == "Five working days [1]."
        assert found.hits[0].name == "comets.txt"

    with pincite.open(llm="ollama/m") as store:
        store.index(notes)
        asyncio.run(main(store))


def test_a_notebook_gets_text_as_text_and_no_page_of_a_changed_file(store):
    store.index(write(Path("docs"), {"<b>.pdf": pdf("<i>Walrus</i> costs $5 or $6.")}))
    assert "<img" in (html := store.search("walrus")._repr_html_()) and "<b>" not in html
    write(Path("docs"), {"<b>.pdf": pdf("Changed.")})
    html = store.search("walrus")._repr_html_()
    assert "<img" not in html and "&lt;i&gt;Walrus" in html


def test_a_pdf_is_opened_once_for_many_pages_and_again_when_it_has_changed(store, monkeypatch):
    versions = [pdf(*(f"{word} number {number}." for number in range(3))) for word in ("Walrus", "Heron")]
    opened, real_open, pictures = [], pymupdf.open, set()
    monkeypatch.setattr(pymupdf, "open", lambda *given, **named: opened.append(1) or real_open(*given, **named))
    for version in versions:
        store.index(write(Path("docs"), {"a.pdf": version}))
        pictures |= {store.page_picture("a.pdf", page) for page in (1, 2, 3)}
    assert (len(opened), len(pictures)) == (2, 6)
