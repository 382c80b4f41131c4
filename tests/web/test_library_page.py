"""The library, in real Chromium."""

import re
import shutil
from pathlib import Path

import pymupdf
from playwright.sync_api import expect

from pincite_indexer.pipeline.lock import write_lock
from tests.helpers import NOTES, eventually, pdf, scan_of, write
from tests.web.gestures import drop, drop_from_disk


def add(page, name, data):
    with page.expect_navigation():
        drop(page, name, data)
    settled(page)


def settled(page):
    expect(page.locator("#live[data-busy]")).to_have_count(0, timeout=60_000)


def found(client, query):
    hits = client.post("/v1/search", json={"query": query, "mode": "keyword"}).json()["hits"]
    return [Path(hit["path"]).name for hit in hits]


def test_upload_watch_the_progress_see_the_chunks_and_remove_with_a_double_click(page, serve, tmp_path):
    serve().open("/")
    page.get_by_text("Add documents").click()
    page.wait_for_load_state()
    drop(page, "sky.pdf", pdf(NOTES["comets.txt"]))
    expect(page.locator("progress").first).to_be_visible()
    settled(page)
    expect(page.locator(".documents")).to_contain_text("1 page of text")
    page.get_by_text("sky.pdf").click()
    page.get_by_text("Show its chunks").click()
    expect(page.locator(".page rect")).to_have_count(1)
    page.wait_for_load_state("networkidle")
    page.get_by_text("Remove…").click()
    page.get_by_text("Remove it").dblclick(delay=10)
    expect(page.locator("main")).to_contain_text("No documents yet")
    assert list((tmp_path / ".pincite/uploads").iterdir()) == [] and page.locator("main .error").count() == 0


def test_a_changed_upload_waits_for_a_choice_and_a_good_copy_replaces_a_failed_one(page, serve):
    (client := serve()).open("/library")
    add(page, "policy.pdf", b"%PDF-1.4 cut off")
    expect(page.locator(".documents")).to_contain_text("not read")
    add(page, "policy.pdf", pdf("Walruses are welcome."))
    assert found(client, "walruses") == ["policy.pdf"]
    for animal, choice, names in [
        ("Otters", "Discard the new", []),
        ("Herons", "Replace", ["policy.pdf"]),
        ("Voles", "Keep both", ["policy (2).pdf"]),
    ]:
        add(page, "policy.pdf", pdf(f"{animal} are welcome."))
        with page.expect_navigation():
            page.get_by_role("button", name=choice).click()
        settled(page)
        assert found(client, animal) == names
    assert found(client, "walruses") == []


def test_a_locked_pdf_takes_its_password_in_the_page(page, serve):
    (client := serve()).open("/library")
    add(page, "locked.pdf", pdf("A walrus.", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tusk"))
    assert not {"--", "`"} & set(re.findall("--|`", page.inner_text("main")))
    for password, then in [("wrong", "That is not its password"), ("tusk", "1 page of text")]:
        page.get_by_label("Password for locked.pdf").fill(password)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(then, timeout=30_000)
    client.open("/?q=walrus")
    expect(page.locator(".page img")).not_to_have_js_property("naturalWidth", 0)


def test_a_dropped_folder_keeps_its_shape_and_every_refused_file_is_named(page, serve, tmp_path):
    files = {f"tools/{number}.exe": b"\0" for number in range(230)} | {
        "a/notes.txt": "Walrus.",
        "b/notes.txt": "Walrus!",
    }
    (client := serve()).open("/library")
    with page.expect_navigation():
        drop_from_disk(page, write(tmp_path / "Work", files))
    settled(page)
    expect(page.locator(".refused li")).to_have_count(230)
    expect(page.locator(".documents")).to_contain_text("Uploads/Work/b")
    assert found(client, "walrus") == ["notes.txt"] * 2


def test_skipped_and_removed_files_are_listed_and_one_is_restored(page, serve, store):
    client = serve({"Übersicht.txt": "A walrus.", "run.exe": b"\0", **NOTES})
    client.open("/library")
    page.get_by_label("Find a document").fill("übersicht")
    page.keyboard.press("Enter")
    expect(page.locator(".documents a")).to_have_text(["Übersicht.txt"])
    store.remove("docs/Übersicht.txt")
    client.open("/library?view=skipped")
    expect(page.locator(".documents li")).to_contain_text(["run.exe"])
    page.get_by_text("Removed (1)").click()
    page.get_by_role("button", name="Restore").click()
    eventually(lambda: found(client, "walrus") == ["Übersicht.txt"])


def test_an_unread_page_is_named_and_shown(page, serve, store):
    document = pymupdf.open("pdf", pdf("Some text."))
    document.insert_pdf(pymupdf.open("pdf", scan_of(pdf("A scanned walrus."))))
    store.index(write(Path("docs"), {"a.pdf": document.tobytes()}), ocr=False, spaces=["minilm"])
    serve().open("/library")
    expect(page.locator(".documents")).to_contain_text("1 page not yet read page 2")
    page.get_by_role("link", name="2", exact=True).click()
    expect(page.locator("[data-number='2']")).to_contain_text("has not been read yet")
    expect(page.locator("[data-number='2'] img")).to_be_in_viewport()


def test_watching_shows_its_progress_and_a_missing_folder(page, serve, store):
    serve(NOTES, "serve", "--watch").open("/library")
    settled(page)
    with write_lock(store.backend):
        write(Path("docs"), {"walrus.txt": "A walrus."})
        expect(page.get_by_role("group", name="Progress")).to_be_visible(timeout=30_000)
    expect(page.locator(".documents")).to_contain_text("walrus.txt", timeout=30_000)
    shutil.move("docs", "elsewhere")
    expect(page.locator("#folders")).to_contain_text("docs is missing", timeout=30_000)


def test_while_indexing_typing_and_clicks_are_kept_and_remove_goes_first(page, serve):
    (client := serve(NOTES)).open("/library")
    long = "".join(f"Walrus number {number} ate {number * 7} clams by the shore. " for number in range(60_000))
    client.post("/library", files={"files": ("long.txt", long)})
    page.reload()
    page.get_by_label("Find a document").fill("half typ")
    expect(page.locator(".tasks")).to_contain_text("Embedding", timeout=60_000)
    expect(page.get_by_label("Find a document")).to_have_value("half typ")
    page.get_by_text("comets.txt").click(delay=900)
    page.get_by_text("Remove…").click()
    page.get_by_text("Remove it").click()
    expect(page.locator(".documents")).not_to_contain_text("comets.txt", timeout=15_000)
    expect(page.locator(".tasks")).to_be_visible()
    assert found(client, "comet") == []


def test_messages_have_no_options_backticks_or_validator_text(sample_server):
    for address in ("/?after=soon", "/?offset=x", "/library?view=x", "/?q=x&path=nothing", "/inside?q=x&file=nothing"):
        text = re.sub(
            r"(?s)<pre.*?</pre>|<[^>]*>", "", sample_server.get(address, headers={"Accept": "text/html"}).text
        )
        assert not re.search(r"`| --[a-z]|Input should", text), address
