"""Figures and pictures in the web UI, in real Chromium."""

import io
import logging
from contextlib import ExitStack
from email.message import EmailMessage
from pathlib import Path

import docx
import numpy as np
import pptx
import pymupdf
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from pincite.cli.servers import EXAMPLES
from pincite.server.app import create_app
from pincite_gateway.engine import files
from pincite_indexer.pipeline.lock import write_lock
from pincite_web.background import DownloadLog
from tests.helpers import NOTES, SAMPLE, cli, eventually, pdf, photo, server, write
from tests.provider import chat
from tests.web.gestures import drop

SUNFLOWER, BICYCLE = EXAMPLES["/"][-2:]


def hold_back_whole_rankings(page):
    """Returns the script's requests for a ranking with pictures. Each waits until the test lets it go."""
    held = []

    def handle(route):
        is_whole = route.request.resource_type == "fetch" and "text_first" not in route.request.url
        held.append(route) if is_whole else route.continue_()

    page.route(lambda url: "/?" in url, handle)
    return held


def wait_until(page, condition):
    eventually(lambda: page.wait_for_timeout(10) or condition())


def chunks_on(page):
    return page.locator(".hit").evaluate_all("cards => cards.map(card => +card.dataset.chunk)")


@pytest.mark.both_backends
def test_a_figure_shows_its_picture_its_caption_and_its_box(page, sample_server):
    page.goto(f"{sample_server.base_url}/?q={SUNFLOWER}", wait_until="networkidle")
    card = page.locator(".hit").first
    expect(card).to_contain_text("Figure 1: The winning entry")
    assert card.locator("img").evaluate("image => image.naturalWidth / image.naturalHeight") == pytest.approx(
        4 / 3, 0.01
    )
    sheet = pymupdf.open(SAMPLE / "pictures/newsletter.pdf")[0]
    drawn = np.divide(sheet.get_image_info()[0]["bbox"], [sheet.rect.width, sheet.rect.height] * 2)
    x, y, width, height = (float(page.locator("#mark").get_attribute(name)) for name in ("x", "y", "width", "height"))
    assert [x, y, x + width, y + height] == pytest.approx(drawn, abs=0.005)
    page.get_by_text("In the library").click()
    expect(page.locator(".document #mark.frame")).to_be_in_viewport()


@pytest.mark.both_backends
def test_a_figure_with_no_page_is_shown_from_the_store(page, tmp_path):
    pictures = [photo(seed) for seed in range(3)]
    letter, deck, mail = docx.Document(), pptx.Presentation(), EmailMessage()
    letter.add_paragraph("A letter.")
    letter.add_picture(io.BytesIO(pictures[0]))
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(io.BytesIO(pictures[1]), 0, 0)
    mail["Subject"] = "Holiday"
    mail.set_content("See the photo.")
    mail.add_attachment(pictures[2], "image", "png", filename="beach.png")
    write(Path("docs"), {"a.eml": bytes(mail)})
    letter.save("docs/a.docx")
    deck.save("docs/a.pptx")
    cli("index", "docs")
    with server(tmp_path) as client:
        for picture, name in zip(pictures, ["a.docx", "a.pptx", "a.eml"], strict=True):
            page.goto(str(client.base_url) + client.post("/picture", files={"picture": picture}).headers["location"])
            expect(page.locator(".hit").first).to_contain_text(name)
            address = page.locator("#mark figure img").get_attribute("src")
            shown, stored = (
                Image.open(io.BytesIO(each)).resize((8, 8)) for each in (client.get(address).content, picture)
            )
            assert np.abs(np.array(shown, int) - np.array(stored, int)).mean() < 3
        [text] = client.get("/?q=letter&mode=keyword&json=1").json()["hits"]
        for chunk_id in (text["chunk_id"], 999, 2**70):
            assert client.get(f"/chunks/{chunk_id}/figure.jpg").status_code == 404


@pytest.mark.parametrize("how", ["type", "submit", "link"])
def test_passages_come_first_and_then_the_whole_ranking(page, sample_server, sample_store, how):
    held = hold_back_whole_rankings(page)
    page.goto(str(sample_server.base_url))
    if how == "link":
        page.evaluate(
            "q => document.querySelector('main').insertAdjacentHTML('afterbegin', `<a href='/?q=${q}'>Try</a>`)",
            SUNFLOWER,
        )
        page.get_by_text("Try", exact=True).click()
    else:
        page.get_by_role("searchbox").evaluate("(box, q) => box.value = q", SUNFLOWER[:-1])
        page.keyboard.type(SUNFLOWER[-1] + "\n" * (how == "submit"))
    wait_until(page, lambda: held)
    assert set(chunks_on(page)) == {hit.chunk_id for hit in sample_store.search(SUNFLOWER, pictures=False).hits}
    held[-1].continue_()
    expect(page.locator("page-reader .frame")).to_be_visible()
    whole = [hit.chunk_id for hit in sample_store.search(SUNFLOWER).hits]
    assert set(chunks_on(page)) == set(whole) and chunks_on(page)[0] == whole[0]
    assert "text_first" not in page.url


@pytest.mark.parametrize("rank", [6, 10])  # The figure pushes the tenth hit off the page.
def test_pictures_join_without_moving_the_reader(page, sample_server, rank):
    held = hold_back_whole_rankings(page)
    page.goto(f"{sample_server.base_url}/?q={SUNFLOWER}&text_first=1")
    wait_until(page, lambda: held)
    card = page.locator(f".hit[data-chunk='{chunks_on(page)[rank - 1]}']")
    card.evaluate("card => card.scrollIntoView({block: 'center'})")
    card.locator(".open").click()
    page.wait_for_url("**chunk=*")
    card.locator(".excerpt").evaluate("text => getSelection().selectAllChildren(text)")

    def state():
        return (
            pytest.approx(card.bounding_box()["y"], abs=1),
            page.evaluate("String(getSelection())"),
            page.inner_text(".toolbar"),
        )

    before = state()
    held[0].continue_()
    expect(page.locator(".hit").first).to_contain_text("The winning entry")
    assert (card.bounding_box()["y"], *state()[1:]) == before and before[1]
    expect(card.locator(".open")).to_be_focused()
    expect(card).to_have_attribute("aria-current", "true")


def test_the_pictures_of_an_earlier_query_are_dropped(page, sample_server):
    held = hold_back_whole_rankings(page)
    page.goto(f"{sample_server.base_url}/?q={SUNFLOWER}&text_first=1")
    page.get_by_role("searchbox").fill("brakes")
    wait_until(page, lambda: len(held) == 2)
    before = chunks_on(page)
    held[0].continue_()
    page.wait_for_timeout(200)
    assert chunks_on(page) == before and "brakes" in page.locator(".hit").first.inner_text()


def test_a_picture_and_more_like_this_take_the_filters_until_words_are_typed(page, sample_server):
    page.goto(str(sample_server.base_url))
    page.get_by_label("Type").select_option("pdf")
    with page.expect_navigation(url="**picture=*"):
        drop(page, "mine.png", (SAMPLE / "pictures/loaf.png").read_bytes())
    expect(page.locator(".hit h2")).to_have_text(["newsletter.pdf page 1"])
    page.get_by_label("Type").select_option("png")
    expect(page.locator(".hit").first).to_contain_text("loaf.png")
    page.get_by_text("More like this").first.click()
    expect(page.locator("[role=status]")).to_contain_text("2 results like that one")
    page.get_by_text("More options").click()
    page.get_by_label("Files").fill("bicycle*")
    expect(page.locator("[role=status]")).to_contain_text("1 result like that one")
    page.get_by_label("Type").select_option("")
    page.get_by_role("searchbox").fill("brakes")
    expect(page.locator(".hit").first).to_contain_text("bicycle-repair.pdf")
    assert "like=" not in page.url


def test_without_javascript_the_page_is_the_whole_ranking(browser, sample_server):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(str(sample_server.base_url))
        page.get_by_role("searchbox").fill(SUNFLOWER)
        page.keyboard.press("Enter")
        expect(page.locator(".hit").first).to_contain_text("The winning entry", timeout=30_000)
        page.get_by_text("More like this").first.click()
        page.get_by_text("More options").click()
        page.get_by_label("Files").fill("loaf*")
        page.keyboard.press("Enter")
        expect(page.locator("[role=status]")).to_contain_text("1 result like that one")


def test_the_library_opens_where_a_hit_is_listed(page, tmp_path):
    document = pymupdf.open("pdf", pdf(NOTES["bread.txt"], NOTES["refunds.txt"]))
    document.embfile_add("comets.txt", NOTES["comets.txt"].encode())
    long = "".join(f"# Part {number}\n\nThe word is w{number}x.\n\n" for number in range(90))
    cli("index", write(Path("docs"), {"a.pdf": document.tobytes(), "long.md": long}))
    with server(tmp_path) as client:
        for word, number in [("comet", 2), ("dough", 1), ("w85x", 3)]:
            page.goto(f"{client.base_url}/?q={word}")
            page.get_by_text("In the library").click()
            expect(page.locator(f".document [data-number='{number}']")).to_contain_text(word)
            expect(page.locator("#mark")).to_be_in_viewport()
            assert f"page={number}" in page.url


def test_an_answer_from_a_picture_is_not_shown_as_checked(page, provider, tmp_path):
    provider.scripts["a"] = lambda body: chat(body, "It has yellow petals [1].")
    write(tmp_path, {"pincite.toml": provider.table("chat", "a") + "[ask]\nmodel = 'chat'\nvision = true"})
    cli("index", SAMPLE / "pictures/newsletter.pdf")
    with server(tmp_path) as client:
        page.goto(f"{client.base_url}/ask?q={SUNFLOWER}", wait_until="networkidle")
        expect(page.locator(".written")).to_contain_text("from a picture, not checked")
        expect(page.locator("#mark.frame")).to_be_visible()


def test_the_demo_finds_its_pictures_by_words(page, tmp_path):
    with server(tmp_path, "demo", "--no-browser") as client:
        for example, name in [(SUNFLOWER, "newsletter.pdf"), (BICYCLE, "bicycle.png")]:
            page.goto(str(client.base_url))
            page.get_by_role("link", name=example).click()
            expect(page.locator("#coming")).to_have_count(0, timeout=120_000)
            best = client.get("/", params={"q": example, "json": 1}).json()["hits"][0]
            assert (Path(best["path"]).name, best["modality"]) == (name, "image")
            expect(page.locator(".hit").first).to_have_attribute("data-chunk", str(best["chunk_id"]), timeout=30_000)


def test_text_is_served_while_pictures_are_on_their_way(store, notes):
    store.index(write(notes, {"a.png": photo(1)}), spaces=["minilm"])
    store.catalog.spaces.add(store.gateway.space("siglip"))
    client = TestClient(create_app(store.gateway, store, store.settings), "http://127.0.0.1")
    with ExitStack() as running:
        with write_lock(store.backend):  # The lock holds the background thread back, as a download would.
            text = running.enter_context(client).get("/?q=comet").text
            assert "comets.txt" in text and "Pictures are on their way: 1 picture" in text
        eventually(lambda: not client.get("/coming").text.strip(), 120)
    assert not store.has_unfinished_work()


def test_a_downloads_progress_is_kept_for_the_page(caplog):
    caplog.set_level("INFO", "pincite")
    files.log.addHandler(download := DownloadLog())
    files._progress_in_log(800_000_000)().update(90_000_000)
    logging.getLogger("pincite").info("This is about something else.")
    files.log.removeHandler(download)
    assert download.latest == "Downloaded 90 of 800 MB."
