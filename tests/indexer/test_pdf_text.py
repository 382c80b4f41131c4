"""A PDF's text is read as a person sees it."""

from pathlib import Path

import pymupdf
import pytest

from pincite_indexer.readers.blocks import blocks_of
from pincite_indexer.readers.pdf import read
from pincite_indexer.types import File, Frame, Scan
from tests.helpers import pdf, write

PROSE = (
    "The orchard opens at seven in the harvest season. Pickers collect a ladder and two crates from the barn. "
    "Bruised fruit goes to the cider press and is never packed with the rest. The foreman locks the barn at night."
)


def parts(document, **details):
    data = document if isinstance(document, bytes) else document.tobytes()
    return list(read(File(write(Path(), {"a.pdf": data}) / "a.pdf", **details)))


def typeset(html):
    document = pymupdf.open()
    document.new_page().insert_htmlbox((72, 110, 520, 700), html)
    return document


def blocks(document):
    return [(block.kind, block.text) for block in blocks_of(parts(document))]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("It holds 10<sup>6</sup> litres", "It holds 10^6 litres"),
        ("At Harrowmere<sup>2</sup> it cost 1,200<sup>(a)</sup>.", "At Harrowmere^2 it cost 1,200^(a)."),
        ("<sup>2</sup>A village of 10<sup>3</sup> souls", "^2 A village of 10^3 souls"),
        ("Both CO<sub>2</sub> and 101<sub>2</sub> rose", "Both CO2 and 101_2 rose"),
        ("On the 21<sup>st</sup> add 1<sup>3</sup>/<sub>4</sub> cups", "On the 21st add 1 3/4 cups"),
    ],
)
def test_a_raised_or_lowered_digit_never_changes_a_word_or_a_number(html, text):
    assert blocks(typeset(f"<p>{PROSE}</p><p>{html}</p>")) == [("paragraph", PROSE), ("paragraph", text)]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_power_is_kept_on_a_turned_page(angle):
    document = pymupdf.open()
    document.new_page().insert_htmlbox(
        (72, 110, 520, 700), "It holds 10<sup>6</sup> of CO<sub>2</sub> gas", rotate=angle
    )
    assert parts(document)[0].text == "It holds 10^6 of CO2 gas"


@pytest.mark.parametrize(("angle", "size", "tiles"), [(35, 16, 12), (0, 16, 12), (45, 60, 1), (0, 60, 1)])
def test_a_watermark_is_kept_once_and_outside_the_text(angle, size, tiles):
    document = typeset(PROSE)
    for tile in range(tiles):
        at = pymupdf.Point(80 + tile % 3 * 150, 130 + 25 * (tiles == 1) + tile // 3 * 150 + 6 * angle * (tiles == 1))
        document[0].insert_text(at, "SPECIMEN", fontsize=size, color=(0.8,) * 3, morph=(at, pymupdf.Matrix(angle)))
    [page] = parts(document)
    assert (page.text, page.margins) == (PROSE, "SPECIMEN")


def test_the_slanted_labels_of_a_chart_and_repeated_cells_stay():
    document = typeset(PROSE)
    for number, month in enumerate(["January", "February", "March", "April"]):
        at = pymupdf.Point(100 + 80 * number, 400)
        document[0].insert_text(at, month, morph=(at, pymupdf.Matrix(45)))
        document[0].insert_text((at.x, 500), "Closed")
    [page] = parts(document)
    assert "February" in page.text and page.text.count("Closed") == 4


def test_a_scan_under_a_long_header_is_read_by_ocr_and_a_photo_keeps_its_exact_text():
    document = typeset(f"{PROSE} {PROSE}")
    picture = pymupdf.Pixmap(pymupdf.csGRAY, (0, 0, 60, 85))
    picture.clear_with(230)
    document[0].insert_image(document[0].rect, pixmap=picture, overlay=False)
    [page] = parts(document)
    assert page.status.state == "unread" and PROSE in page.text

    def after_ocr(*lines):
        scan = Scan(Frame(600, 850), [[(50, 100 + 50 * n, 500, 112 + 50 * n, line)] for n, line in enumerate(lines)])
        return parts(document, scans={page.status.hash: scan})[0].text

    assert "right of way" in after_ocr(PROSE, PROSE, "The buyer has a right of way to the well.")
    assert after_ocr(PROSE, PROSE.replace("o", "0")) == page.text


@pytest.mark.parametrize("line", ["אפשר לשאול עד 12 ספרים בכל ביקור.", "המחשב מריץ Windows 11 מאז 2021, בלי תקלות."])
def test_a_right_to_left_line_with_numbers_is_in_reading_order(line):
    assert parts(typeset(f'<p dir="rtl">{line}</p>'))[0].text == line


def test_vertical_columns_are_read_downwards_from_the_right():
    columns = ["図書館は毎週月曜日が休館日", "です。本は二週間まで借りら", "れます。"]
    document = pymupdf.open()
    page = document.new_page()
    for x, column in enumerate(columns):
        for y, character in enumerate(column):
            page.insert_text((480 - 22 * x, 120 + 14 * y), character, fontname="japan", fontsize=14)
    [part] = parts(document)
    assert part.text == "".join(columns) and not part.headings
    assert part.frame.shown(part.lines[0].box)[0] == pytest.approx(480 / 595 * 10_000, abs=20)


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_note_is_read_once_and_boxed_where_it_is(rotation):
    document = typeset(PROSE)
    page = document[0]
    note = page.add_text_annot((300, 400), "The weighbridge needs recalibrating.")
    page.add_freetext_annot((72, 500, 400, 530), "Approved by the foreman")
    page.set_rotation(rotation)
    [part] = parts(document)
    assert [(span.kind, part.text[span.start : span.end]) for span in part.spans] == [("note", note.info["content"])]
    assert part.text.count("Approved") == 1
    left = (note.rect * page.rotation_matrix).x0 / page.rect.width
    assert part.frame.shown(part.lines[-1].box)[0] == pytest.approx(left * 10_000, abs=2)


@pytest.mark.parametrize("title", ["Orchard rules", "Microsoft Word - rules", "rules v2.docx", "Untitled-1", "a81f_03"])
def test_the_title_is_kept_unless_a_program_made_it_up(title):
    document = typeset(PROSE)
    document.set_metadata({"title": title})
    assert parts(document)[0].margins == (title if title == "Orchard rules" else "")


def test_page_labels_come_from_the_file_or_else_from_the_footer():
    def numbered(*footers):
        return pdf(*([(72, 200, "The body."), (290, 810, footer)] for footer in footers))

    def labels(document):
        return [part.page_label for part in parts(document)]

    assert labels(numbered("Page 7 of 90", "Page 8 of 90", "Page 9 of 90")) == ["7", "8", "9"]
    assert labels(numbered("i", "ii", "iii", "F-1", "F-2", "F-3")) == ["i", "ii", "iii", "F-1", "F-2", "F-3"]
    assert labels(numbered("1", "2", "3")) == [None] * 3
    document = pymupdf.open("pdf", numbered("a", "b", "c"))
    document.set_page_labels([{"startpage": 1, "style": "r"}, {"startpage": 2, "style": "D", "prefix": "A-"}])
    assert labels(document) == [None, "i", "A-1"]


def test_a_bold_line_is_a_heading_but_a_run_in_phrase_or_a_table_row_is_not():
    document = typeset(
        f"<p><b>1. Opening hours</b><br>{PROSE}</p><p><b>Ladders.</b> {PROSE}</p><p><b>Payment</b></p>"
        f"<p>{PROSE}</p><p><b>Never climb a ladder that nobody is holding.</b></p>"
    )
    for y, (font, *cells) in enumerate([("hebo", "Orchard fruit"), ("helv", "Pears", "12"), ("hebo", "Total", "12")]):
        for x, cell in enumerate(cells):
            document[0].insert_text((72 + 200 * x, 500 + 16 * y), cell, fontname=font, fontsize=12)
    [page] = parts(document)
    assert [heading.title for heading in page.headings] == ["1. Opening hours", "Payment"]


def test_list_items_and_code_are_typed():
    code = "rows = load()\nprint(rows)"
    assert blocks(typeset(f"<p>{PROSE}</p><ol><li>{PROSE}</li><li>Go home.</li></ol><pre>{code}</pre>")) == [
        ("paragraph", PROSE),
        ("list_item", f"1. {PROSE}"),
        ("list_item", "2. Go home."),
        ("code", code),
    ]
