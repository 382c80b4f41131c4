"""The web UI, in real Chromium."""

import io
import threading
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.helpers import NOTES, ROOT, SAMPLE, cli, need, pdf, scan_of, server, write
from tests.provider import chunk

pytestmark = pytest.mark.both_backends

PAGES = [
    *(
        "/",
        "/?q=refund",
        "/?q=oven&path=none",
        "/?q=sourdough",
        "/?q=a+sunflower",
        "/ask",
        "/ask?q=how+long+does+a+refund+take",
    ),
    *("/library", "/library/1", "/inside?q=refund&file=inventory.txt", "/inside/spaces?q=refund"),
    *("/inside/traces", "/inside/evaluation", "/docs"),
]
DROP = """([name, bytes, how]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = { dataTransfer: data, clipboardData: data, bubbles: true, cancelable: true };
    document.body.dispatchEvent(how === "drop" ? new DragEvent(how, options) : new ClipboardEvent(how, options));
}"""


def test_results_come_as_you_type_and_the_keyboard_moves_through_them(page, sample_server):
    page.goto(str(sample_server.base_url))
    page.keyboard.type("brakes")
    expect(page.locator(".hit").first).to_contain_text("bicycle-repair.pdf")
    assert page.url.endswith("/?q=brakes") and page.locator(".hit mark").first.inner_text() == "brakes"
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    page.wait_for_url(f"**chunk={page.locator('.hit').nth(1).get_attribute('data-chunk')}")
    page.reload()
    expect(page.locator(".hit").nth(1)).to_have_attribute("aria-current", "true")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()

    page.get_by_text("Filters and options").click()
    page.get_by_label("Type").fill("md")
    expect(page.locator(".hit").first).to_contain_text(".md")
    page.get_by_text("More like this").first.click()
    expect(page.get_by_role("status")).to_contain_text("like that one")


@pytest.mark.parametrize("how", ["drop", "paste"])
def test_search_by_a_picture(page, sample_server, how):
    page.goto(str(sample_server.base_url))
    page.evaluate(DROP, ["mine.png", list((SAMPLE / "pictures/loaf.png").read_bytes()), how])
    expect(page.locator(".hit").first).to_contain_text("loaf.png", timeout=30_000)
    assert "picture=" in page.url


@pytest.mark.parametrize("kind", ["plain", "rotated", "scanned"])
def test_a_citations_mark_covers_the_quoted_words_and_no_others(page, tmp_path, kind):
    document = pymupdf.open("pdf", pdf([(72, 100, "Bread", 18), (72, 125, NOTES["bread.txt"]), (72, 300, "Money", 18)]))
    document[0].insert_text((72, 330), NOTES["refunds.txt"], color=(0, 0, 0.6))  # the words to quote are blue
    document[0].set_rotation(90 * (kind == "rotated"))
    cli(
        "index",
        write(Path("docs"), {"a.pdf": scan_of(document.tobytes()) if kind == "scanned" else document.tobytes()}),
    )
    with server(tmp_path) as client:
        page.goto(f"{client.base_url}/ask")
        page.get_by_role("searchbox").fill("How long do refunds take?")
        page.keyboard.press("Enter")
        page.get_by_label("Citation 1").click()
        page.wait_for_load_state("networkidle")
        expect(page.locator("#mark-1")).to_be_in_viewport()

        def pixels():
            return np.array(Image.open(io.BytesIO(page.locator(".page").screenshot())).convert("RGB"), int)

        marked = pixels()
        page.evaluate("document.querySelector('.page svg').remove()")
        bare = pixels()
    covered = bare[..., 2] - marked[..., 2] > 15
    blue, black = (bare[..., 2] - bare[..., 0] > 60), bare.max(axis=2) < 110
    assert blue.sum() > 200 and covered[blue].mean() > 0.97 and covered.mean() < 0.05
    assert black.sum() > 100 and covered[black].mean() < 0.1


def test_a_changed_file_is_flagged_and_not_marked(page, tmp_path):
    cli("index", write(Path("docs"), {"a.pdf": pdf(NOTES["refunds.txt"])}))
    write(Path("docs"), {"a.pdf": pdf("Something else.")})
    with server(tmp_path) as client:
        for address in ("/?q=refund", "/ask?q=how+long+do+refunds+take", "/library/1"):
            page.goto(f"{client.base_url}{address}", wait_until="networkidle")
            assert "has changed" in page.inner_text("main") and page.locator("rect").count() == 0


def test_an_answer_streams_then_is_checked_and_markup_stays_text(page, provider, tmp_path):
    go_on = threading.Event()

    def talks(body):
        yield chunk("Refunds are <b>paid</b> within five ")
        go_on.wait(20)
        yield chunk("working days [1]. <img src=x onerror=alert(1)> The moon is cheese.", "stop")

    provider.scripts["a"] = talks
    settings = provider.table("chat", "a") + "[ask]\nmodel = 'chat'"
    write(tmp_path, {"pincite.toml": settings, "docs/<i>.txt": f"<u>Note</u> {NOTES['refunds.txt']}"})
    cli("index", "docs")
    with server(tmp_path) as client:
        page.goto(f'{client.base_url}/ask?q="><s>How long do refunds take?', wait_until="commit")
        expect(page.locator(".draft")).to_contain_text("<b>paid</b> within five", timeout=30_000)
        go_on.set()
        expect(page.locator(".unsupported")).to_contain_text("<img src=x")
        expect(page.locator(".draft")).to_be_hidden()
        assert "<i>.txt" in page.inner_text(".evidence") and page.locator("main :is(b, i, u, s, img)").count() == 0
        page.get_by_role("searchbox").fill("And to which card?")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert "How long do refunds take?" in provider.calls["a"][1]["messages"][1]["content"]
        for address in (
            '/?q="><s>refund',
            "/library",
            "/library/1",
            '/inside?q="><s>refund',
            "/inside/spaces?q=<s>refund",
        ):
            page.goto(f"{client.base_url}{address}")
            assert "<i>.txt" in page.inner_text("main") and page.locator("main :is(b, i, u, s)").count() == 0


def test_upload_watch_the_progress_see_the_chunks_and_remove(page, tmp_path):
    with server(tmp_path) as client:
        page.goto(str(client.base_url))
        page.get_by_text("Add documents").click()
        page.wait_for_load_state()
        page.evaluate(DROP, ["sky.pdf", list(pdf(NOTES["comets.txt"])), "drop"])
        expect(page.locator("progress").first).to_be_visible()
        expect(page.locator("progress")).to_have_count(0, timeout=60_000)
        expect(page.locator(".documents")).to_contain_text("1 from text")
        page.get_by_text("sky.pdf").click()
        expect(page.locator(".page rect")).to_have_count(1)
        page.wait_for_load_state("networkidle")
        page.get_by_text("Remove…").click()
        page.get_by_text("Remove it").click()
        expect(page.locator("main")).to_contain_text("No documents yet")
    assert list((tmp_path / ".pincite/uploads").iterdir()) == []


def test_sign_in(page, notes, tmp_path):
    cli("index", notes)
    with server(tmp_path, PINCITE_SERVER_API_KEY="open sesame") as client:
        page.goto(f"{client.base_url}/?q=comet")
        for key, then in [("wrong", "not the key"), ("open sesame", "comets.txt")]:
            page.get_by_label("Key").fill(key)
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(then, timeout=30_000)
        [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and "sesame" not in cookie["value"] and page.url.endswith("/?q=comet")


def test_search_and_ask_work_without_javascript(browser, sample_server):
    with browser.new_page(java_script_enabled=False) as page:
        for address, words in [("/", "inventory.txt"), ("/ask", "TL-0417")]:
            page.goto(f"{sample_server.base_url}{address}")
            page.get_by_role("searchbox").fill("Where is the thermal camera?")
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(words, timeout=30_000)
            expect(page.locator(".evidence mark")).to_contain_text("Thermal camera")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1300), ("dark", 380)])
@pytest.mark.embedded
def test_every_page_passes_axe_and_fits_its_window(page, sample_server, scheme, width):
    axe = ROOT / "tests/clients/node_modules/axe-core/axe.min.js"
    need(axe.exists(), "`npm install` in tests/clients")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for address in PAGES:
        assert page.goto(f"{sample_server.base_url}{address}").ok
        page.evaluate(axe.read_text("utf-8"))
        faults = [
            each for each in page.evaluate("axe.run()")["violations"] if each["impact"] in ("serious", "critical")
        ]
        assert [(address, each["id"], each["nodes"][0]["html"]) for each in faults] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
