"""The reader, in real Chromium."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pptx
import pymupdf
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.helpers import NOTES, pdf, photo, scan_of, write

LONG = pdf(*(f"Page {number} is about {'walruses' if number % 20 == 5 else 'gardens'}." for number in range(1, 61)))


def copied(page):
    page.context.grant_permissions(["clipboard-read"])
    page.get_by_text("Copy with citation").click()
    return page.evaluate("navigator.clipboard.readText()")


def test_it_scrolls_turns_and_zooms_and_opens_the_original_at_its_page(page, serve):
    client = serve({"long.pdf": LONG})
    client.open("/?q=page+25+walruses")
    number = page.get_by_role("spinbutton", name="Page")
    expect(number).to_have_value("25")
    expect(page.locator("[data-number='26']")).to_be_attached()
    assert page.locator(".sheet").count() < 5
    page.locator(".sheets").hover()
    for _ in range(12):
        page.mouse.wheel(0, 400)
        page.wait_for_timeout(60)
    expect(page.locator("[data-number='29']")).to_be_attached()
    number.fill("50")
    number.press("Enter")
    expect(page.locator("[data-number='50'] img")).to_be_in_viewport(ratio=0.6)
    page.get_by_label("Next page").click()
    expect(page.locator("[data-number='51'] img")).to_be_in_viewport(ratio=0.6)
    original = page.get_by_text("Open the original").get_attribute("href")
    assert original.endswith("#page=51") and client.get(original).headers["content-type"] == "application/pdf"
    before = page.locator("[data-number='51'] img").bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert page.locator("[data-number='51'] img").bounding_box()["width"] == pytest.approx(1.25 * before, 0.03)
    expect(number).to_have_value("51")


def test_the_next_and_previous_match(page, serve):
    serve({"long.pdf": LONG}).open("/library/1?q=walrus")
    for label, then, number in [
        ("Next match", "2 of 3", 25),
        ("Next match", "3 of 3", 45),
        ("Previous match", "2 of 3", 25),
    ]:
        page.get_by_label(label).click()
        expect(page.locator(".matches")).to_contain_text(then)
        expect(page.locator(f"[data-number='{number}'] rect.word")).to_be_in_viewport()
    page.reload()
    expect(page.locator(".matches")).to_contain_text("2 of 3")


@pytest.mark.parametrize("is_scanned", [False, True])
def test_words_are_selected_with_the_mouse_and_copied_with_their_citation(page, serve, is_scanned):
    data = pdf([(72, 100, NOTES["comets.txt"]), (72, 115, NOTES["refunds.txt"])])
    serve({"a.pdf": scan_of(data) if is_scanned else data}).open("/?q=refunds")
    assert " ".join(copied(page).split()) == f"“{NOTES['comets.txt']} {NOTES['refunds.txt']}” (a.pdf, page 1)"
    sheet, line = page.locator(".page").bounding_box(), pymupdf.open("pdf", data)[0].search_for(NOTES["refunds.txt"])[0]
    scale = sheet["width"] / 595
    page.mouse.move(sheet["x"] + (line.x0 + 1) * scale, y := sheet["y"] + (line.y0 + line.y1) / 2 * scale)
    page.mouse.down()
    page.mouse.move(sheet["x"] + (line.x1 - 1) * scale, y, steps=5)
    page.mouse.up()
    page.locator("[data-tool=copy]").evaluate("button => button.textContent = 'Copy with citation'")
    words = copied(page)
    assert "paid within five working days" in words and "comet" not in words and words.endswith("(a.pdf, page 1)")


@pytest.mark.parametrize("kind", ["plain", "rotated", "scanned"])
def test_a_citations_mark_covers_the_quoted_words_and_no_others(page, serve, kind):
    document = pymupdf.open("pdf", pdf([(72, 100, "Bread", 18), (72, 125, NOTES["bread.txt"]), (72, 300, "Money", 18)]))
    document[0].insert_text((72, 330), NOTES["refunds.txt"], color=(0, 0, 0.6))  # The words to quote are blue.
    document[0].set_rotation(90 * (kind == "rotated"))
    client = serve({"a.pdf": scan_of(document.tobytes()) if kind == "scanned" else document.tobytes()})
    page.set_viewport_size({"width": 1500, "height": 1400})
    client.open("/ask?q=How long do refunds take?")
    page.wait_for_load_state("networkidle")
    expect(page.locator("rect.exact")).to_be_in_viewport()

    def pixels():
        return np.array(Image.open(io.BytesIO(page.locator(".page").screenshot())).convert("RGB"), int)

    marked = pixels()
    page.evaluate("document.querySelector('.marks').remove()")
    bare = pixels()
    covered = bare[..., 2] - marked[..., 2] > 15
    blue, black = (bare[..., 2] - bare[..., 0] > 60), bare.max(axis=2) < 110
    assert blue.sum() > 200 and covered[blue].mean() > 0.97 and covered.mean() < 0.05
    assert black.sum() > 100 and covered[black].mean() < 0.1


def test_sheets_markdown_and_slides_are_drawn_as_what_they_are(page, serve):
    book, deck, files = openpyxl.Workbook(), pptx.Presentation(), {}
    for row in [("Depot", "Spanners"), *((f"Depot {number}", 100 + number) for number in range(150)), ("Ullapool", 77)]:
        book.active.append(row)
    for title in ("Herons", "Otters"):
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    deck.slides[1].shapes.add_picture(io.BytesIO(photo(1)), 0, 0)
    for name, made in {"stock.xlsx": book, "talk.pptx": deck}.items():
        made.save(file := io.BytesIO())
        files[name] = file.getvalue()
    markdown = "# Tea\n\n- **Warm** the teapot\n- Pour\n\n![x](http://127.0.0.1:9/x.png) <b>[y](javascript:1)</b>"
    markdown += "\n\n## Times\n\n| Leaf | Minutes |\n|---|---|\n| Green | 2 |\n| Black | 4 |"
    client = serve(files | {"tea.md": markdown})

    client.open("/ask?q=How many spanners does Ullapool have?")
    for part in (".citation", "page-reader"):
        expect(page.locator(f"{part} th")).to_have_text(["Row", "Depot", "Spanners"])
        expect(page.locator(f"{part} tr:has(mark.exact) td")).to_have_text(["152", "Ullapool", "77"])
        expect(page.locator(f"{part} mark.exact")).to_be_in_viewport()
    client.open("/?q=teapot")
    expect(page.locator(".paper li strong")).to_have_text("Warm")
    expect(page.locator(".paper li mark")).to_have_text("teapot")
    expect(page.locator(".paper .heading")).to_have_text(["Tea", "Times"])
    assert page.locator(".paper :is(a, b, img)").count() == 0
    client.open("/?q=otters")
    expect(page.locator(".sheet-label")).to_have_text(["Slide 1", "Slide 2"])
    assert page.locator(".paper figure img").bounding_box()["width"] > 500


def test_a_link_names_its_passage_whatever_is_added(page, serve, store):
    client = serve({f"{name}.txt": f"The proposed dividend of {name} is small." for name in ("acme", "bolt", "cog")})
    client.open("/?q=proposed+dividend")
    page.locator(".hit .excerpt").nth(2).click()
    page.wait_for_url("**chunk=*")
    title, address = page.inner_text(".toolbar .title"), page.url
    store.index(write(Path("docs"), {"new.txt": "Proposed dividend."}))
    page.reload()
    expect(page.locator(".hit").first).to_contain_text("new.txt")
    assert page.inner_text(".toolbar .title") == title
    store.remove(Path("docs", title.split()[0]))
    page.goto(address)
    expect(page.locator("#notes")).to_contain_text("no longer in the store")


def test_a_changed_file_is_flagged_and_not_marked(page, serve):
    client = serve({"a.pdf": pdf(NOTES["refunds.txt"])})
    write(Path("docs"), {"a.pdf": pdf("Something else.")})
    for address in ("/?q=refund", "/ask?q=how+long+do+refunds+take", "/library/1"):
        client.open(address)
        assert "has changed" in page.inner_text("main") and page.locator("rect").count() == 0
