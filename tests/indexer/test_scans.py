"""Scanned pages: OCR, its backlog, and its cache."""

import io
from pathlib import Path

import pymupdf
import pytest
from PIL import Image

import pincite
from tests.helpers import NOTES, cli, cli_json, ink_under, names, pdf, photo, rendered, saved, scan_of, write
from tests.indexer.test_pdf import LEFT, RIGHT, column

COMETS, BREAD, REFUNDS = NOTES["comets.txt"], NOTES["bread.txt"], NOTES["refunds.txt"]


def joined(*documents):
    whole = pymupdf.open()
    for each in documents:
        whole.insert_pdf(pymupdf.open("pdf", each))
    return whole.tobytes()


def picture_page(data):
    document = pymupdf.open()
    document.new_page().insert_image((50, 50, 550, 550), stream=data)
    return document.tobytes()


def index(store, data, name="a.pdf", **options):
    tasks = []
    report = store.index(
        write(Path("docs"), {name: data}),
        **{"spaces": ["minilm"], "progress": lambda name, _: tasks.append(name) or int} | options,
    )
    return report, [task for task in tasks if task.startswith("OCR")]


def texts(store):
    return store.catalog.database.rows("SELECT page, text FROM chunks ORDER BY page, id")


def test_each_page_yields_text_or_an_image_and_never_both(store):
    stamped = pymupdf.open("pdf", scan_of(pdf(REFUNDS)))
    stamped[0].insert_text((250, 820), "Scanned by the records office, page 3")
    report, _ = index(
        store,
        joined(pdf(BREAD), scan_of(pdf(COMETS)), stamped.tobytes(), picture_page(photo(1)), pdf([]), scan_of(pdf([]))),
    )
    assert report.complete and report.pages == store.status().files[0].pages == {
        "text": 1,
        "ocr": 2,
        "image": 1,
        "blank": 2,
    }
    found = texts(store)
    assert found[:2] == [(1, BREAD), (2, COMETS)] and found[2][1].startswith(REFUNDS) and found[3:] == [(4, None)]


def test_a_page_with_a_usable_text_layer_is_not_drawn(store):
    document = pymupdf.open("pdf", picture_page(photo(1)))
    document[0].insert_text((72, 600), COMETS)
    assert index(store, document.tobytes())[1] == []
    assert store.catalog.database.rows("SELECT kind, text FROM chunks") == [("text", COMETS), ("figure", None)]


def test_a_font_with_no_character_map_is_read_by_ocr(store):
    document = pymupdf.open()
    page = document.new_page()
    page.insert_font("F", fontbuffer=pymupdf.Font("tiro").buffer)
    page.insert_text((72, 200), COMETS, fontname="F")
    for xref, *_ in page.get_fonts():
        document.xref_set_key(xref, "ToUnicode", "null")
    assert "comet" not in pymupdf.open("pdf", document.tobytes())[0].get_text()
    assert index(store, document.tobytes())[0].pages == {"ocr": 1} and texts(store) == [(1, COMETS)]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 4, 267])
def test_a_turned_scan_is_read_in_order_and_boxed_where_it_is_drawn(store, degrees):
    upright = Image.fromarray(rendered(pdf(column(320, RIGHT) + column(72, LEFT)), dpi=200))
    file = io.BytesIO()
    upright.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255).save(file, "PDF", resolution=200)
    index(store, file.getvalue())
    [hit] = store.search("column").hits
    ink, area = ink_under(hit.boxes, rendered(file.getvalue()))
    assert hit.text.split() == " ".join(LEFT + RIGHT).split()
    assert len(hit.boxes) == 6 and ink > 0.97 and area < 0.05


def test_an_edit_reads_only_new_scans_and_the_old_version_serves_meanwhile(store):
    comets, during = scan_of(pdf(COMETS)), []
    index(store, comets)

    def progress(name, total):
        if name.startswith("OCR"):
            during.append((total, [hit["text"] for hit in cli_json("search", "comet", "--mode", "keyword")["hits"]]))
        return int

    index(store, joined(pdf(BREAD), scan_of(pdf(REFUNDS)), comets), progress=progress)
    assert during == [(1, [COMETS])] and texts(store) == [(1, BREAD), (2, REFUNDS), (3, COMETS)]


def test_a_late_result_for_a_file_that_has_changed_is_dropped(store):
    def swap(name, total):
        if name.startswith("OCR"):
            write(Path("docs"), {"a.pdf": scan_of(pdf(BREAD))})
        return int

    assert not index(store, scan_of(pdf(COMETS)), progress=swap)[0].complete
    assert texts(store) == [] and store.status().pages == {"unread": 1}
    index(store, scan_of(pdf(COMETS)))
    assert texts(store) == [(1, COMETS)]


def test_ocr_can_be_turned_off_and_on_again():
    write(Path("docs"), {"a.pdf": scan_of(pdf(COMETS))})
    assert cli_json("index", "docs", "--no-ocr", "--space", "minilm")["pages"] == {"unread": 1}
    assert cli_json("index", "docs", "--no-ocr", "--space", "dinov2-small")["pages"] == {"image": 1}
    assert "OCR reads Chinese" in cli("index", "docs", "--space", "minilm").stderr
    assert "a.pdf: 1 read by OCR" in cli("status").stdout
    write(Path(), {"pincite.toml": "[index]\nocr = false"})
    assert cli_json("index", "docs")["pages"] == {"ocr": 1}


def test_every_page_of_a_tiff_is_read(store):
    first, second = (Image.fromarray(rendered(pdf(text), dpi=150)) for text in (COMETS, BREAD))
    file = io.BytesIO()
    first.save(file, "TIFF", save_all=True, append_images=[second, Image.open(io.BytesIO(photo(2)))])
    index(store, file.getvalue(), "fax.tiff")
    assert texts(store) == [(1, COMETS), (2, BREAD), (3, None)]


def test_a_picture_file_yields_an_image_and_its_text(store):
    file = io.BytesIO()
    Image.fromarray(rendered(pdf(COMETS), dpi=150)).save(file, "PNG")
    index(store, file.getvalue(), "sign.png")
    assert texts(store) == [(None, None), (None, COMETS)] and store.search("comet").hits[0].boxes


def test_a_locked_pdf_is_read_once_its_password_is_given():
    write(Path("docs"), {"a.pdf": pdf(COMETS, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="open sesame")})
    assert "--password" in cli("index", "docs", status=3).stderr
    assert "none of the passwords" in cli("index", "docs", "--password", "no", status=3).stderr
    cli("index", "docs", PINCITE_PDF_PASSWORD="open sesame")
    with pincite.open() as store:
        assert names(store.search("comet")) == ["a.pdf"] and store.index("docs").complete
    assert not any(b"sesame" in file.read_bytes() for file in Path(".pincite").glob("*.*"))


def test_a_scan_with_a_stamp_across_it_is_still_read(store):
    stamped = pymupdf.open("pdf", scan_of(pdf(REFUNDS)))
    stamped[0].insert_text((150, 400), "CONFIDENTIAL - DO NOT DISTRIBUTE")
    assert index(store, stamped.tobytes())[0].pages == {"ocr": 1} and REFUNDS in texts(store)[0][1]


def test_a_long_screenshot_is_read(store):
    page, tall = Image.fromarray(rendered(pdf(COMETS), dpi=110)), Image.new("L", (910, 9000), 255)
    tall.paste(page, (0, 6000))
    index(store, saved(tall), "tall.png")
    assert (None, COMETS) in texts(store)


def test_the_detector_sees_a_page_in_bands_and_no_line_is_lost_between_them(monkeypatch):
    from pincite_indexer.readers.ocr import detect, page

    lines, areas, standardized = (
        [f"Walrus number {number} eats clams" for number in range(100, 150)],
        [],
        detect.standardized,
    )
    monkeypatch.setattr(
        detect, "standardized", lambda pixels: areas.append(pixels[..., 0].size) or standardized(pixels)
    )
    drawn = rendered(pdf([(72, 60 + 14.3 * at, line) for at, line in enumerate(lines)]), dpi=150)
    _, found = page.read_page(Image.fromarray(drawn).convert("RGB"))
    assert [" ".join(word[4] for word in line) for line in found] == lines
    assert len(areas) > 1 and max(areas) < 450_000
