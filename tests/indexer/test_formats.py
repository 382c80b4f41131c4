"""Office files, web pages, tables, records and code: each is found, at a place that a person can find."""

import datetime
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from ebooklib import epub

from pincite_gateway.ruler import Ruler
from pincite_indexer.types import Source
from pincite_indexer.workers.jobs import ReadJob, read_file
from tests.helpers import write

ROWS = [["Tool", "Price", "Note"], ["Jigsaw", "12", "for curves, mostly"], ["Café sander", "7.5", "heavy"]]
TABLE = "Tool | Price | Note\nJigsaw | 12 | for curves, mostly\nCafé sander | 7.5 | heavy"


def reading(name, content=None):
    if content is not None:
        write(Path(), {name: content})
    return read_file(ReadJob(Source(name, Path(name).stat().st_size, 0), Ruler(256)))


def found(name, content=None):
    result = reading(name, content)
    assert result.error is None
    return [(chunk.place, chunk.text) for chunk in result.chunks]


def test_word():
    document = docx.Document()
    document.add_heading("Loans", 1)
    document.add_comment(document.add_paragraph("A loan lasts a week.").runs, "Is that enough?")
    document.add_heading("Prices", 2)
    for cells, values in zip(document.add_table(3, 3).rows, ROWS, strict=True):
        for cell, value in zip(cells.cells, values, strict=True):
            cell.text = value
    document.save("a.docx")
    assert found("a.docx") == [
        ("under “Loans”", "Loans\n\nA loan lasts a week."),
        ("under “Prices”", "Prices\n" + TABLE),
        ("under “Comments”", "Comments\n\nIs that enough?"),
    ]


def test_slides():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Comets", "They have tails."
    slide.shapes.add_group_shape().shapes.add_textbox(0, 5_000_000, 9, 9).text = "In a group."
    slide.notes_slide.notes_text_frame.text = "Mention Halley."
    deck.save("a.pptx")
    assert found("a.pptx") == [("slide 2", "Comets\n\n- They have tails.\n\nIn a group.\n\nMention Halley.")]
    assert [page.state for page in reading("a.pptx").pages.values()] == ["blank", "text"]


def test_a_workbook_is_placed_by_sheet_and_row():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Stock")
    sheet["B2"] = "Our stock"
    for cells in [
        [],
        [None, "Tool", "Price", "Bought"],
        *([None, f"Tool {n}", 0.1 + 0.2, datetime.date(2020, 1, 2)] for n in range(5, 60)),
    ]:
        sheet.append(cells)
    book.save("a.xlsx")
    chunks = reading("a.xlsx").chunks
    assert len(chunks) > 2 and chunks[0].place.startswith("sheet Stock, rows 5-")
    for chunk in chunks[1:]:
        assert chunk.text.startswith(f"Our stock\nTool | Price | Bought\nTool {chunk.line} | 0.3 | 2020-01-02\n")
        assert chunk.headings == ("Stock",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("hint", "delimiter"), [("", ","), ("", ";"), ("", "\t"), ("", ", "), ("sep=;\r\n", ";")])
def test_a_csv_reads_the_same_however_it_was_saved(hint, delimiter, encoding):
    text = hint + "".join(
        delimiter.join(f'"{cell}"' if "," in cell else cell for cell in cells) + "\r\n" for cells in ROWS
    )
    assert found("a.csv", text.encode(encoding)) == [("rows 2-3", TABLE)]


def test_each_record_stands_alone():
    records = '{"title": "Comets", "tags": ["ice", "dust"], "by": {"year": 1986}}\r\n\r\n"just a text"\r\n'
    assert found("a.jsonl", records) == [
        ("line 1", "title: Comets | tags: ice | tags: dust | by.year: 1986"),
        ("line 3", "just a text"),
    ]
    assert "line 2 is not JSON" in reading("a.jsonl", '{}\n{"a": ').warning


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_html_loses_its_navigation_and_keeps_its_structure(encoding):
    page = """<title>Site</title><header>Log in</header><nav>Home</nav><script>track()</script>
        <h1>Caf&eacute;</h1><p>Crème <b>br</b>ûlée,
        très bon.<br>Open daily.<h2>Prices</h2><table><tr><td>Tea<td>2</table><pre>a\n  b</pre><footer>Legal</footer>"""
    assert found("a.html", page.encode(encoding)) == [
        ("under “Café”", "Café\n\nCrème brûlée, très bon.\nOpen daily."),
        ("under “Prices”", "Prices\nTea | 2"),
        ("under “Prices”", "a\n  b"),
    ]


def test_deeply_nested_html():
    assert found("a.html", "<div>" * 3000 + "Deep.")[0][1] == "Deep."


def test_epub():
    book = epub.EpubBook()
    book.spine = [
        book.add_item(epub.EpubHtml(file_name=f"{name}.xhtml", content=f"<h1>{name}</h1><p>Voilà.</p>"))
        for name in "BA"
    ]
    book.add_item(epub.EpubNcx())
    epub.write_epub("a.epub", book)
    assert found("a.epub") == [("part 1, under “B”", "B\n\nVoilà."), ("part 2, under “A”", "A\n\nVoilà.")]


def test_code_is_cut_between_functions_and_placed_by_line():
    source = "".join(f"def function_{n}(a):\n    b = a. Real + {n}\n    return b\n\n\n" for n in range(40))
    chunks = reading("a.py", source).chunks
    assert len(chunks) > 2 and all(chunk.text.startswith(f"def function_{chunk.line // 5}(") for chunk in chunks)


@pytest.mark.parametrize("suffix", ["docx", "pptx", "xlsx", "epub"])
def test_a_bad_archive_gets_its_true_reason(suffix, monkeypatch):
    name = f"a.{suffix}"
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.xml", bytes(3 * 2**20))
    assert "damaged" in reading(name).error
    monkeypatch.setattr("pincite_indexer.readers.archives.MAX_UNPACKED_BYTES", 2**20)
    assert "unpacks to 3 MiB, over the limit of 1 MiB" in reading(name).error
    for content, reason in [
        (Path(name).read_bytes()[:99], "cut short"),
        (b"\xd0\xcf\x11\xe0", "password"),
        (b"hi", f"not a .{suffix}"),
        (b"", "empty"),
    ]:
        assert reason in reading(name, content).error


def test_html_keeps_a_title_in_a_header_and_a_folded_answer():
    page = "<header><h1>Refund<br>policy</h1></header><h2><button>How?</button></h2><div hidden>By post.</div>"
    assert found("a.html", page) == [("under “How?”", "Refund policy\n\nHow?\n\nBy post.")]


def test_an_empty_cell_keeps_its_column():
    assert found("a.csv", "name,debit,credit\n,,900\n,700,\n")[0][1] == "name | debit | credit\n|  | 900\n| 700"
