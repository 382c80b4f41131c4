"""Tables in PDFs, with borders and without, and the layouts that only look like tables."""

from collections import Counter
from pathlib import Path

import pymupdf
import pytest

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.readers.captions import with_captions
from pincite_indexer.readers.scanned import scanned_layout
from pincite_indexer.types import File, Frame, Scan
from tests.helpers import pdf, scan_of, write
from tests.indexer.test_pdf import parts

TOOLS = [["Tool", "Shelf", "Deposit"], ["Jigsaw", "A4", "12"], ["Floor sander", "C", "30"], ["Drill", "A1", "5"]]


def tables(data):
    return [span.table for part in with_captions(parts(data)) for span in part.spans if span.table]


def set_out(rows, xs=(72, 222, 372), top=200):
    return [(x, top + 15 * y, text) for y, row in enumerate(rows) for x, text in zip(xs, row, strict=False) if text]


def ending_at(x, y, text):
    return x - pymupdf.get_text_length(text, fontsize=11), y, text


def bordered(cells, rotation=0):
    """Draws each (left, top, right, bottom, text) in a frame, with the text turned so that it shows upright."""
    document = pymupdf.open()
    page = document.new_page()
    page.set_rotation(rotation)
    for *edges, text in cells:
        page.draw_rect(pymupdf.Rect(edges) * page.derotation_matrix)
        inside = pymupdf.Rect(edges[0] + 4, edges[1] + 2, *edges[2:]) * page.derotation_matrix
        assert page.insert_textbox(inside, text, fontsize=10, rotate=rotation) >= 0
    return document.tobytes()


@pytest.mark.parametrize("rotation", [0, 90, 270])
def test_borders_give_merged_and_wrapped_cells(rotation):
    cells = [
        (70, 100, 400, 120, "Table 1. Who waters the garden"),
        (70, 120, 170, 160, "Bed"),
        (170, 120, 400, 140, "Person on duty"),
        (170, 140, 280, 160, "In summer"),
        (280, 140, 400, 160, "In winter"),
        (70, 160, 170, 220, "Roses"),
        (170, 160, 280, 200, "Ada, or her brother when she is away"),
        (280, 160, 400, 200, "Nobody at all"),
        (170, 200, 280, 220, "Ben on Sundays"),
        (280, 200, 400, 220, "Cleo on Fridays"),
    ]
    [table] = tables(bordered(cells, rotation))
    assert table.column_names() == ("Bed", "Person on duty In summer", "Person on duty In winter")
    assert table.lines[2:] == [
        "Roses | Ada, or her brother when she is away | Nobody at all",
        "Roses | Ben on Sundays | Cleo on Fridays",
    ]
    assert table.caption == "Table 1. Who waters the garden"
    assert pymupdf.Rect(280, 200, 400, 220).contains(table.boxes[3, 2])


def test_rows_of_figures_need_no_line_between_them():
    header = [(70, 100, 170, 120, "Tool"), (170, 100, 270, 120, "Deposit")]
    [table] = tables(bordered([*header, (70, 120, 170, 180, "Saw\nAxe\nDrill"), (170, 120, 270, 180, "12\n30\n5")]))
    assert table.grid == [["Tool", "Deposit"], ["Saw", "12"], ["Axe", "30"], ["Drill", "5"]]


def test_each_figure_of_a_financial_statement_stands_under_its_label_and_year():
    page = [
        (72, 150, "The statement below gives the company's cash flows for both years, in millions of dollars."),
        (385, 185, "Year ended June 30,"),
        ending_at(420, 200, "2024"),
        ending_at(510, 200, "2023"),
        (72, 215, "Operating activities:"),
        *[(72, 230, "Net income"), (350, 230, "$"), ending_at(420, 230, "1,204")],
        *[(440, 230, "$"), ending_at(510, 230, "(87"), (515, 230, ")")],
        (72, 245, "Depreciation of property, plant and"),
        *[(82, 260, "equipment"), ending_at(420, 260, "310"), ending_at(510, 260, "295")],
        *[(72, 275, "Impairment"), ending_at(510, 275, "41")],
        *[(72, 290, "Margin"), ending_at(420, 290, "9.5"), (427, 290, "%"), ending_at(510, 290, "8.1")],
        (72, 320, "The notes that follow are a part of this statement, and should be read together with it."),
    ]
    [part] = parts(pdf(page))
    [table] = [span.table for span in part.spans if span.table]
    assert table.column_names() == ("", "Year ended June 30, 2024", "Year ended June 30, 2023")
    assert table.grid[table.header_rows :] == [
        ["Operating activities:", "", ""],
        ["Net income", "$ 1,204", "$ (87)"],
        ["Depreciation of property, plant and equipment", "310", "295"],
        ["Impairment", "", "41"],
        ["Margin", "9.5 %", "8.1"],
    ]
    assert table.section_rows == {table.header_rows}
    assert Counter("".join(part.text.replace("|", "").split())) == Counter(
        "".join(each[2] for each in page).replace(" ", "")
    )


def test_a_table_that_goes_on_over_a_page_break_has_no_header_of_its_own():
    rest = [["Ladder", "B2", "20"], ["Hoe", "D", "3"], ["Rake", "E", "4"]]
    first, second = tables(pdf(set_out(TOOLS, top=700), set_out(rest)))
    assert (first.grid, first.header_rows, second.grid, second.header_rows) == (TOOLS, 1, rest, 0)
    assert second.column_names() == tuple(TOOLS[0])


def test_a_table_of_words_needs_no_borders():
    rows = [["Name", "Town", "Trade"], ["Ada", "Leeds", "Smith"], ["Ben", "York", "Baker"], ["Cleo", "Hull", "Pilot"]]
    assert [table.grid for table in tables(pdf(set_out(rows)))] == [rows]


@pytest.mark.parametrize(
    "rows",
    [
        [["1", "Getting started", "3"], ["2", "Sharpening", "9"], ["3", "Oiling", "14"], ["4", "Storing", "22"]],
        [["Chapter", "", "Page"], ["Buying", "", "3"], ["Oiling", "", "9"], ["Storing", "", "14"]],
        [["Preface", "", "vii"], ["Buying", "", "3"], ["Oiling", "", "9"], ["Storing", "", "14"]],
        [["400", "", "385"], ["300", "290"], ["200", "", "170"], ["100", "95"], ["0"]],
        [[f"{number}.", f"Turn the screw {number} times."] for number in range(1, 6)],
        [["the left column of the page runs on", "", "and the right one does so as well"]] * 6,
        [[name, f"= {number}", "/* a flag */"] for number, name in enumerate(["READ", "WRITE", "SEEK", "LOCK"])],
    ],
    ids=[
        "contents",
        "contents with a header",
        "contents with a preface",
        "chart",
        "list",
        "two columns",
        "commented code",
    ],
)
def test_what_only_looks_like_a_table_stays_text(rows):
    assert tables(pdf(set_out(rows))) == []


@pytest.mark.parametrize(
    "rows",
    [
        [["Tool", "Deposit"], ["Drill", "5"], ["Jigsaw", "12"], ["Ladder", "20"], ["Floor sander", "30"]],
        [["Load", "Sag", "Cracks"], ["400", "12", "3"], ["300", "8", "1"], ["200", "5", "2"], ["100", "2", "0"]],
    ],
    ids=["rises like page numbers", "falls like an axis"],
)
def test_a_table_may_have_a_column_in_order(rows):
    assert [table.grid for table in tables(pdf(set_out(rows)))] == [rows]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Table 3. Loans", "table"),
        ("TABLEAU A-1", "table"),
        ("Fig. 2", "figure"),
        ("Exhibit ES-4", "exhibit"),
        ("Table of 3 loans", None),
        ("Figures 2 and 3", None),
    ],
)
def test_a_captions_label_says_what_it_names(text, kind):
    assert caption_kind(text) == kind


@pytest.mark.parametrize(("other", "sign"), [("Rent", "$"), ("M", "S")])
def test_an_s_among_a_scans_dollar_signs_is_one_unless_it_is_a_size(other, sign):
    lines = [[(x, 0, x + 8, 10, text)] for x, text in [(0, other), (50, "$"), (70, "12"), (120, "S"), (140, "30")]]
    scan = Scan(frame=Frame(200, 100), lines=lines)
    layout = scanned_layout(1, "hash", File(Path("a.pdf"), scans={"hash": scan}), [])
    assert [strip.text for strip in layout.strips] == [other, "$", "12", sign, "30"]


def test_a_programs_output_stays_text():
    document = pymupdf.open("pdf", pdf([(72, 170, "The program then prints what it has found in the shed.")]))
    for x, y, text in set_out(TOOLS):
        document[0].insert_text((x, y), text, fontname="cour")
    assert tables(document.tobytes()) == []


def test_a_table_on_a_scan_is_found(store):
    write(Path("docs"), {"a.pdf": scan_of(pdf(set_out(TOOLS)))})
    store.index(Path("docs"), spaces=["minilm"])
    [(text,)] = store.catalog.database.rows("SELECT text FROM chunks")
    assert "Floor sander | C | 30" in text


def test_a_statement_has_its_own_title_and_label_on_a_page_that_was_printed_from_html():
    document = pymupdf.open()
    for number, name in enumerate(["Cash Flows", "Operations", "Equity"], 1):
        page = document.new_page()
        for line, title in enumerate(["Tool Library Ltd", f"Statement of {name}", "Year Ended May"]):
            page.insert_text((72, 150 + 13 * line), title, fontname="hebo")
        for x, y, text in set_out([*TOOLS, *[["Saw, with a spare blade", "B2", "7"]] * 3 * number]):
            page.insert_text((x, y + 20), text)
        page.insert_text((300, y + 70), str(number + 40))
    second = list(parts(document.tobytes()))[1]
    assert [heading.title for heading in second.headings] == ["Tool Library Ltd Statement of Operations Year Ended May"]
    assert second.page_label == "42" and second.text.endswith("B2 | 7")


def test_a_row_may_have_a_power():
    document = pymupdf.open()
    page = document.new_page()
    for x, y, text in set_out([*TOOLS, ["Pump", "D", "10"]]):
        page.insert_text((x, y), text)
    page.insert_text((x + 12.3, y - 4), "6", fontsize=7)
    assert tables(document.tobytes())[0].grid[-1] == ["Pump", "D", "10^6"]
