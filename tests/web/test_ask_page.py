"""Conversations, in real Chromium."""

import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pincite.cli.servers import EXAMPLES
from tests.helpers import NOTES, eventually, on_disk, write
from tests.provider import chat, chunk


def ask(page, question):
    with page.expect_navigation():
        page.locator("#question [name=q]").fill(question)
        page.keyboard.press("Enter")


def answered(page):
    expect(page.locator("#latest")).to_have_attribute("aria-busy", "false", timeout=60_000)
    return page.locator("#latest")


@pytest.fixture
def with_model(provider, tmp_path):
    write(tmp_path, {"pincite.toml": provider.table("chat", "a") + "[ask]\nmodel = 'chat'"})


@pytest.mark.both_backends
def test_a_conversation_is_kept_listed_exported_scrubbed_and_deleted(page, serve, store):
    client = serve(NOTES)
    client.open("/ask")
    ask(page, "How long do refunds take?")
    expect(answered(page).locator(".short")).to_contain_text("five working days")
    ask(page, "What does a comet grow?")
    expect(answered(page)).to_contain_text("comets.txt")
    address = page.url.removeprefix(str(client.base_url))
    page.locator(".turn").first.get_by_text("refunds.txt").click()
    expect(page.locator("page-reader mark.exact")).to_contain_text("five working days")

    client = serve()
    client.open("/ask")
    page.get_by_role("link", name="How long do refunds take?").click()
    with page.expect_download() as download:
        page.get_by_text("Export as Markdown").click()
    assert f"> {NOTES['refunds.txt']}\n\nSources:  \n[1] refunds.txt, line 1" in Path(download.value.path()).read_text(
        "utf-8"
    )
    assert len(client.get(f"{address}/export.json").json()["turns"]) == 2

    store.remove("docs/refunds.txt")
    page.reload()
    expect(page.locator(".turn")).to_contain_text(["was wiped", "tail of gas"])
    assert b"card that was charged" not in on_disk(store.folder)
    page.get_by_text("Delete…").click()
    page.get_by_text("Delete this conversation").click()
    expect(page.locator(".rows")).to_have_count(0)
    assert client.get(address).status_code == 404


def test_a_question_is_limited_to_chosen_documents_and_then_shows_the_nearest(page, serve):
    serve(NOTES).open("/ask")
    page.get_by_text("Choose documents").click()
    page.get_by_label("Find a document").fill("BREAD")
    expect(page.locator(".choices label")).to_have_count(1)
    page.get_by_label("bread.txt").check()
    ask(page, "How long do refunds take?")
    expect(answered(page)).to_contain_text("No answer found")
    expect(page.locator(".nearest .source")).to_have_text(["bread.txt, line 1"])
    expect(page.locator("#question summary")).to_have_text("In 1 chosen document")


def test_how_a_follow_up_was_found_shows_the_search_that_was_made(page, serve):
    table = "# Sales\n\n| Region | 2021 | 2022 |\n|---|---|---|\n| North | 41 | 52 |\n| South | 63 | 74 |"
    serve({"sales.md": table, **NOTES}).open("/ask?q=What were sales in the North in 2021?")
    ask(page, "And in 2022?")
    expect(answered(page).locator(".short")).to_have_text("52")
    page.locator("#latest").get_by_text("How it was found").click()
    assert {"North", "2022"} <= set(page.get_by_label("Query", exact=True).input_value().strip("?").split())
    expect(page.locator(".ranks td").first).to_contain_text("sales.md")


@pytest.mark.usefixtures("with_model")
def test_a_models_turns_are_whole_drawn_in_view_and_never_asked_for_twice(page, serve, provider):
    text = "- Refunds are paid within **five working days** [1].\n" * 25 + "\nThey go to the card that was charged [1]."
    provider.scripts["a"] = lambda body: chat(body, text)
    serve(NOTES).open("/ask?q=How long do refunds take?")
    expect(answered(page).locator("li strong").first).to_have_text("five working days")
    page.reload()
    assert len(provider.calls["a"]) == 1 and "**" not in answered(page).inner_text()
    ask(page, "And to which card do refunds go?")
    expect(answered(page).locator("li").first).to_be_in_viewport()
    first = page.locator(".turn").first
    expect(first.locator(".written")).to_contain_text("They go to the card that was charged")
    expect(first.get_by_label("Citation 1")).to_have_count(26)
    assert "How long do refunds take?" in provider.calls["a"][1]["messages"][1]["content"]


@pytest.mark.usefixtures("with_model")
def test_the_wait_is_shown_and_can_be_stopped(page, serve, provider):
    hung_up = threading.Event()

    def talks_for_ever(body):
        try:
            while not hung_up.wait(0.05):
                yield chunk("Well, ")
        finally:
            hung_up.set()

    provider.scripts["a"] = talks_for_ever
    serve(NOTES).open("/ask")
    ask(page, "How long do refunds take?")
    expect(page.get_by_label("Answering")).to_be_visible()
    expect(page.locator(".draft")).to_contain_text("Well, Well,", timeout=30_000)
    page.get_by_role("button", name="Stop").click(delay=400)
    expect(answered(page)).to_contain_text("was stopped")
    eventually(hung_up.is_set)


@pytest.mark.usefixtures("with_model")
def test_an_answer_streams_then_is_checked_and_markup_stays_text(page, serve, provider):
    go_on = threading.Event()

    def talks(body):
        yield chunk("Refunds are <b>paid</b> within five ")
        go_on.wait(20)
        yield chunk("working days [1]. <img src=x onerror=alert(1)> The moon is cheese.", "stop")

    provider.scripts["a"] = talks
    client = serve({"<i>.txt": f"<u>Note</u> {NOTES['refunds.txt']}"})
    client.open('/ask?q="><s>How long do refunds take?')
    expect(page.locator(".draft")).to_contain_text("<b>paid</b> within five", timeout=30_000)
    go_on.set()
    expect(answered(page).locator(".written")).to_contain_text("<img src=x")
    expect(page.locator(".written .tag")).to_have_text(["unsupported"])
    for address in (
        None,
        '/?q="><s>refund',
        "/library",
        "/library/1",
        '/inside?q="><s>refund',
        "/inside/spaces?q=<s>refund",
    ):
        if address:
            client.open(address)
        assert "<i>.txt" in page.inner_text("main") and page.locator("main :is(b, i, u, s, img)").count() == 0


def test_each_question_that_the_demo_offers_has_an_answer(sample_store):
    shorts = [sample_store.ask(question).short for question in EXAMPLES["/ask"]]
    assert all(
        part in short for part, short in zip(["£65", "five to seven", "cupboard", "draughts"], shorts, strict=True)
    )
