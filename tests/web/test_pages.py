"""What holds for every page, and the Inside pages, in real Chromium."""

from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.helpers import NOTES, ROOT, cli, need, write

PAGES = [
    *("/", "/?q=refund", "/?q=refund&chunk=23", "/?q=oven&path=none", "/?q=sourdough", "/?q=a+sunflower", "/?like=22"),
    *("/ask?q=how+long+does+a+refund+take", "/ask?q=who+won+the+cup", "/ask?q=what+is+the+yearly+fee+for+household"),
    *("/ask", "/library", "/library?view=skipped", "/library/1", "/library/2?chunks=1", "/library/3?q=the"),
    *(
        "/inside?q=refund&file=inventory.txt",
        "/inside/spaces?q=refund",
        "/inside/traces",
        "/inside/evaluation",
        "/docs",
    ),
]


def assert_accessible(page):
    axe = ROOT / "tests/clients/node_modules/axe-core/axe.min.js"
    need(axe.exists(), "`npm install` in tests/clients")
    page.evaluate(axe.read_text("utf-8"))
    assert [(each["id"], each["nodes"][0]["html"]) for each in page.evaluate("axe.run()")["violations"]] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


@pytest.mark.parametrize(("scheme", "width"), [("light", 1300), ("dark", 380)])
def test_every_page_passes_axe_and_fits_its_window(page, sample_server, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for address in PAGES:
        assert page.goto(f"{sample_server.base_url}{address}").ok
        assert_accessible(page)


@pytest.mark.both_backends
def test_search_ask_and_the_reader_work_without_javascript(browser, sample_server):
    with browser.new_page(java_script_enabled=False) as page:
        for address, words in [("/", "inventory.txt"), ("/ask", "TL-0417")]:
            page.goto(f"{sample_server.base_url}{address}")
            page.get_by_role("searchbox").fill("What is the thermal camera for?")
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(words, timeout=30_000)
            expect(page.locator("#mark")).to_contain_text("Thermal camera")
        page.goto(f"{sample_server.base_url}/?q=refund+deposit&type=pdf")
        page.get_by_label("Previous page").click()
        expect(page.locator(".sheet")).to_have_attribute("data-number", "1")


def test_inside_explains_its_ranks_a_miss_a_trace_and_each_evaluation(page, serve):
    client = serve(NOTES, PINCITE_SERVER_API_KEY="sesame")
    cli("eval", "drawn", "--generate", 2)
    for _ in range(2):
        cli("eval", "drawn")
    write(Path("docs"), {"bread.txt": "Changed."})
    client.open("/inside?q=comet")
    assert_accessible(page)
    page.get_by_label("Key").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator(".ranks td").first).to_contain_text("grows a tail of gas")
    assert page.locator(".legend dt").all_inner_texts() == page.locator(".ranks th").all_inner_texts()[1:]
    page.get_by_label("bread.txt").check()
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("main")).to_contain_text("The file has changed since it was indexed")

    client.post("/v1/embeddings", json={"model": "nothing", "input": "x"}, headers={"Authorization": "Bearer sesame"})
    client.open("/inside/traces")
    page.locator("tr", has_text="model_not_found").get_by_role("link").click()
    expect(page.locator(".legend")).to_contain_text("There is no model")
    assert_accessible(page)
    page.go_back()
    page.locator("tr", has_text="minilm").first.get_by_role("link").click()
    expect(page.locator(".steps")).to_contain_text("Replica 0")

    client.open("/inside/evaluation")
    expect(page.locator("section")).to_contain_text([date.today().isoformat()] * 2)
    expect(page.locator("section").first.locator("th")).to_contain_text(["ndcg@10", "recall@10", "mrr@10", "hit@5"])
    assert_accessible(page)
