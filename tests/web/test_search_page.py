"""The search page, in real Chromium."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pincite_web.marking import excerpt
from tests.helpers import NOTES, SAMPLE, write
from tests.web.gestures import drop


def test_results_come_as_you_type_and_the_keyboard_moves_through_them(page, sample_server):
    page.goto(str(sample_server.base_url))
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("brakes")
    expect(page.locator(".hit").first).to_contain_text("bicycle-repair.pdf")
    assert "/?q=brakes" in page.url and page.locator(".hit mark").first.inner_text() == "brakes"
    with page.expect_response(lambda reply: "typing" not in reply.url and "text_first" not in reply.url):
        page.keyboard.press("Enter")
    expect(page.locator("[data-partial]")).to_have_count(0)  # The pictures have joined, so the order is final.
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    page.wait_for_url(f"**chunk={page.locator('.hit').nth(1).get_attribute('data-chunk')}")
    page.keyboard.press("Enter")
    expect(page.locator(".sheets")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".open").nth(1)).to_be_focused()
    page.reload()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".hit").nth(2)).to_have_attribute("aria-current", "true")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


@pytest.mark.parametrize("how", ["drop", "paste", "choose"])
def test_search_by_a_picture_shows_it_above_a_grid(page, sample_server, how):
    page.goto(str(sample_server.base_url))
    if how == "choose":
        with page.expect_file_chooser() as chooser:
            page.get_by_text("By picture").click()
        chooser.value.set_files(SAMPLE / "pictures/loaf.png")
    else:
        drop(page, "mine.png", (SAMPLE / "pictures/loaf.png").read_bytes(), how)
    expect(page.locator(".hit").first).to_contain_text("loaf.png", timeout=30_000)
    assert page.locator(".hit").nth(0).bounding_box()["y"] == page.locator(".hit").nth(1).bounding_box()["y"]
    expect(page.get_by_alt_text("The picture that you searched by")).not_to_have_js_property("naturalWidth", 0)


def test_hits_are_grouped_and_narrowed_by_folder_type_year_and_tag(page, serve):
    docs = write(Path("docs"), {"old/a.txt": "A walrus sleeps."})
    os.utime(docs / "old/a.txt", (1_593_000_000, 1_593_000_000))
    many = "---\nteam: zoo\n---\n" + "".join(
        f"# Part {n}\n\n{'A walrus. ' * n}{text * 9}\n\n" for n, text in enumerate(NOTES.values(), 1)
    )
    serve({"new/b.md": many}).open("/?q=walrus")
    firsts = page.locator(".hit:not(.further)")
    expect(firsts).to_have_count(2)
    expect(page.locator(".hit.further")).to_contain_text(["b.md"] * 2)
    expect(firsts.filter(has_text="a.txt")).to_contain_text("docs/old · 24 Jun 2020")
    for field, choice, name in [
        ("Folder", "docs/old", "a"),
        ("Type", "MD", "b"),
        ("Year", "2020", "a"),
        ("Tag", "team: zoo", "b"),
    ]:
        page.get_by_label(field, exact=True).select_option(label=f"{choice} (1)")
        expect(firsts).to_have_text([re.compile(rf"{name}\.(txt|md)")])
        page.get_by_label(field, exact=True).select_option("")
        expect(firsts).to_have_count(2)
    page.get_by_text("Only this document").click()
    expect(firsts).to_have_count(1)


def test_the_word_hybrid_is_a_query_and_ten_results_have_no_more(page, serve):
    serve({f"{n}.txt": f"Hybrid car number {n}." for n in range(10)}).open("/")
    page.keyboard.type("hybrid")
    expect(page.locator(".hit")).to_have_count(10)
    expect(page.get_by_text("More →")).to_have_count(0)


def test_a_cards_text_can_be_selected(page, sample_server):
    page.goto(f"{sample_server.base_url}/?q=brakes")
    box = page.locator(".excerpt").nth(1).bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 8, steps=4)
    page.mouse.up()
    assert len(page.evaluate("String(getSelection())")) > 10 and "chunk" not in page.url


def test_back_and_forward_visit_each_typed_search(page, sample_server):
    page.goto(str(sample_server.base_url))
    for words in ("brakes", "sourdough"):
        page.get_by_role("searchbox").select_text()
        page.keyboard.type(words, delay=150)
        page.wait_for_url(f"**q={words}*")
    for move, words, name in [(page.go_back, "brakes", "bicycle-repair"), (page.go_forward, "sourdough", "bread-oven")]:
        move()
        expect(page.get_by_role("searchbox")).to_have_value(words)
        expect(page.locator(".hit").first).to_contain_text(name)


@pytest.mark.parametrize("width", [390, 896, 898])
def test_any_hit_shows_its_mark_at_any_width_with_a_way_back(page, sample_server, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{sample_server.base_url}/?q=deposit+refund+damage")
    for rank, back in [(3, page.get_by_text("← Back").click), (7, page.go_back)]:
        card = page.locator(".hit").nth(rank)
        card.locator(".excerpt").click()
        page.wait_for_url(f"**chunk={card.get_attribute('data-chunk')}")
        expect(page.locator("#mark")).to_be_in_viewport()
        if width <= 896:
            expect(card).to_be_hidden()
            back()
        expect(card).to_be_visible()
        expect(card).to_be_in_viewport()


def test_a_network_cut_while_typing_is_named_and_outlived(page, sample_server):
    page.goto(str(sample_server.base_url), wait_until="networkidle")
    page.context.set_offline(True)
    page.keyboard.type("brakes\n")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.locator(".hit").first).to_contain_text("bicycle-repair.pdf")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_tables_excerpt_has_no_borders_and_no_empty_cells():
    assert excerpt("| 737 | | Total\nDeliveries | 387 | | 480 |", "", "en") == "737 · Total\nDeliveries · 387 · 480"
