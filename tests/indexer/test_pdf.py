"""PDFs with a text layer."""

from pathlib import Path

import pymupdf
import pytest

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker import chunk
from pincite_indexer.readers.pdf import read
from pincite_indexer.types import File
from tests.helpers import NOTES, ink_under, pdf, rendered, write

LEFT = ["The left column comes first and", "its sentence runs on downwards", "until it ends at the very bottom."]
RIGHT = ["The right column follows it and", "is read only when the left one", "has been finished by the reader."]


def parts(data):
    return list(read(File(write(Path(), {"a.pdf": data}) / "a.pdf")))


def column(x, lines, top=200):
    return [(x, top + 14 * number, line) for number, line in enumerate(lines)]


@pytest.mark.parametrize("drawn", ["right first", "to and fro"])
def test_columns_are_read_left_then_right(drawn):
    left, right = column(72, LEFT), column(320, RIGHT)
    body = right + left if drawn == "right first" else [line for pair in zip(left, right, strict=True) for line in pair]
    title = "A title that is wide enough to cross both of the columns"
    [page] = parts(pdf([*body, (72, 160, title, 16)]))
    assert page.text.split() == " ".join([title, *LEFT, *RIGHT]).split()


@pytest.mark.parametrize("drawn", ["by row", "by column"])
def test_a_tables_rows_stay_together(drawn):
    rows = [("Tool", "Shelf", "Deposit"), ("Jigsaw", "A4", "None"), ("Floor sander", "C", "30"), ("Drill", "A1", "5")]
    cells = [(72 + 150 * x, 200 + 15 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]
    [page] = parts(pdf(cells if drawn == "by row" else sorted(cells)))
    assert page.text.splitlines() == [" | ".join(row) for row in rows]


def test_running_heads_go_and_lines_that_only_resemble_them_stay():
    def pages(head):
        return [
            [(72, 40, head(n)), (72, 200, f"Body of page {n}."), (290, 810, f"Page {n + 6} of 90")] for n in range(5)
        ]

    assert [page.text for page in parts(pdf(*pages(lambda n: "Annual Report")))] == [
        f"Body of page {n}." for n in range(5)
    ]
    assert all(f"INV-004{n}" in page.text for n, page in enumerate(parts(pdf(*pages(lambda n: f"Invoice INV-004{n}")))))


def test_dot_leaders_go():
    assert parts(pdf([(72, 200, "Refunds . . . . . . . . . . . 12")]))[0].text == "Refunds 12"


def test_a_broken_word_and_a_ligature_are_found_by_their_plain_spelling(store):
    document = pymupdf.open(
        "pdf",
        pdf(column(72, ["This line ends in an extra-", "ordinary word, and a well-", "known one is well-known."])),
    )
    writer = pymupdf.TextWriter(document[0].rect)
    writer.append((72, 500), "The ofﬁce.", pymupdf.Font("tiro"))
    writer.write_text(document[0])
    store.index(write(Path("docs"), {"a.pdf": document.tobytes()}))
    [hit] = store.search("extraordinary", mode="keyword").hits
    assert "extraordinary word, and a well-known one" in hit.text and "office" in hit.text
    assert len(hit.boxes) == 4


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_cover_the_rendered_words(store, rotation, upright, cropped):
    document = pymupdf.open()
    page = document.new_page()
    page.insert_text((280, 350), "\n".join(LEFT), rotate=rotation if upright else 0)
    if cropped:
        page.set_cropbox((40, 90, 560, 700))
    page.set_rotation(rotation)
    store.index(write(Path("docs"), {"a.pdf": document.tobytes()}))
    [hit] = store.search("column").hits
    ink, area = ink_under(hit.boxes, rendered(document.tobytes()))
    assert hit.text.split() == " ".join(LEFT).split()
    assert (hit.page, len(hit.boxes)) == (1, 3) and ink > 0.99 and area < 0.03


def test_a_chunk_that_starts_inside_a_line_is_boxed_from_there():
    data = pdf([(72, 200, "Alpha beta gamma delta. Epsilon zeta eta theta.")])
    first, second = chunk(parts(data), Ruler(11))
    [where] = pymupdf.open("pdf", data)[0].search_for("Epsilon")
    assert second.boxes[0][0] == pytest.approx(where.x0 / 595 * 10_000, abs=5)
    assert first.boxes[0][2] <= second.boxes[0][0]


def test_headings_come_from_size_or_outline_and_carry_over_pages():
    body = column(72, LEFT, 130)
    document = pymupdf.open(
        "pdf", pdf([(72, 105, "Guide", 18), *body, (72, 300, "Small print"), (72, 330, "Read it.")], body)
    )
    document.set_toc([[1, "Small print", 1]])
    found = chunk(parts(document.tobytes()), Ruler(256))
    assert [(each.page, each.headings) for each in found] == [
        (1, ("Guide",)),
        (1, ("Guide", "Small print")),
        (2, ("Guide", "Small print")),
    ]


def test_each_bad_pdf_gets_its_own_reason_and_the_run_goes_on(store):
    whole, locked = pdf(*NOTES.values()), {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "owner_pw": "owner"}
    files = {
        "owner.PDF": pdf(NOTES["comets.txt"], **locked),
        "user.pdf": pdf("Secret", user_pw="user", **locked),
        "short.pdf": whole[: len(whole) * 2 // 3],
        "zero.pdf": b"",
        "page.pdf": b"<html>Not found</html>",
    }
    report = store.index(write(Path("docs"), files))
    reasons = {Path(path).name: reason for path, reason in report.failed.items()}
    expected = {"user.pdf": "password", "short.pdf": "cut short", "zero.pdf": "empty", "page.pdf": "not a PDF"}
    assert reasons.keys() == expected.keys() and all(expected[name] in reasons[name] for name in expected), reasons
    assert not report.complete and store.search("comet").hits[0].path.endswith("owner.PDF")
