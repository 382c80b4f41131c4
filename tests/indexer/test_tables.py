"""The model of tables that every reader fills, and the chunks that are cut from it."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import pincite
from pincite_gateway.ruler import Ruler
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.readers.blocks import Parsed, blocks_of
from pincite_indexer.readers.captions import with_captions
from pincite_indexer.readers.draft import Draft
from pincite_indexer.tables import Table, section_rows_of
from pincite_indexer.types import File, Frame
from tests.helpers import ROOT, cli, cli_json, write


def part_of(*blocks, **details):
    draft = Draft()
    for block in blocks:
        draft.add_table(block) if isinstance(block, Table) else draft.add(block)
    return draft.part(**details)


def chunks_of(*parts, window=80):
    return list(chunk(with_captions(parts), Ruler(window)))


def test_each_chunk_of_a_table_has_its_caption_its_columns_and_its_section():
    assets, debts = ([[f"{name} {n}", str(n), str(2 * n)] for n in range(12)] for name in ("Van", "Loan"))
    grid = [["", "Year", ""], ["", "2019", "2018"], ["Assets", "", ""], *assets, ["Debts", "", ""], *debts]
    table = Table(grid, 2, {(0, 1): (1, 2)}, section_rows=section_rows_of(grid, 2))
    *tables, after = chunks_of(part_of("In millions:", table, "That is all."))
    assert len(tables) > 2 and (after.kind, after.text) == ("text", "That is all.")
    for each in tables:
        caption, header, section, first, *_ = each.text.split("\n")
        assert (each.kind, caption, header) == ("table", "In millions:", "| Year 2019 | Year 2018")
        assert section == ("Assets" if first.startswith("Van") else "Debts")


def test_a_header_that_is_too_long_to_repeat_is_not_lost():
    names = [f"name{number}" for number in range(40)]
    text = " ".join(each.text for each in chunks_of(part_of(Table([names, ["1"] * 40]))))
    assert set(names) <= set(text.split())


def test_a_merged_cell_applies_to_each_of_its_rows():
    table = Table([["Depot", "Item"], ["North", "Rake"], ["", "Hoe"]], spans={(1, 0): (2, 1)})
    assert chunks_of(part_of(table))[0].text == "Depot | Item\nNorth | Rake\nNorth | Hoe"
    assert Parsed(list(blocks_of([part_of(table)])), []).markdown().endswith("| North | Rake |\n| North | Hoe |")


def test_a_table_keeps_its_header_over_a_page_break_and_lends_it_to_no_other():
    first = part_of("Table 2: Trees, in cm", Table([["Tree", "Girth"], ["Oak", "90"]]), page=1)
    rest, other = part_of(Table([["Elm", "70"]], 0), page=2), part_of(Table([["a", "b", "c"]], 0), page=3)
    assert [each.text for each in chunks_of(first, rest, other)[1:]] == [
        "Table 2: Trees, in cm\nTree | Girth\nElm | 70",
        "a | b | c",
    ]


def test_a_table_under_its_own_title_does_not_take_the_units_of_the_page_before():
    table = Table([["", "2019"], ["Sales", "90"]])
    second = chunks_of(part_of("(in millions)", table, page=1), part_of("Staff, in thousands", table, page=2))[1]
    assert second.text == "Staff, in thousands\n| 2019\nSales | 90"


def test_a_section_ends_with_its_total():
    grid = [["", "2019"], ["Costs", ""], ["Rent", "1"], ["Total costs", "1"], *([f"Tax {n}", "2"] for n in range(40))]
    first, *others = chunks_of(part_of(Table(grid, section_rows=frozenset([1]))))
    assert "Total costs" in first.text and others and not any("Costs" in each.text for each in others)


def test_a_cell_has_its_own_mark_and_a_row_its_box():
    boxes = {
        (row, column): (column * 50, row * 10, column * 50 + 40, row * 10 + 10) for row in (0, 1) for column in (0, 1)
    }
    [found] = chunks_of(part_of(Table([["Tree", "Girth"], ["Oak", "90"]], boxes=boxes), frame=Frame(100, 100)))
    assert found.boxes == [(0, 0, 9000, 1000), (0, 1000, 9000, 2000)]
    assert {found.text[start:end]: box for start, end, box in found.marks}["90"] == (5000, 1000, 9000, 2000)


CELLS = st.lists(st.sampled_from(["oak", "12.5", "pears", "x" * 30]), max_size=12).map(" ".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(CELLS, max_size=5), min_size=1, max_size=12), st.integers(0, 2), CELLS, st.integers(40, 256))
def test_every_chunk_fits_the_window_and_has_whole_rows(grid, header_rows, lead_in, window):
    grid = [[f"{text} r{row}c{column}" for column, text in enumerate(texts)] for row, texts in enumerate(grid)]
    header_rows, ruler = min(header_rows, len(grid)), Ruler(window)
    table = Table(grid, header_rows, section_rows=section_rows_of(grid, header_rows))
    texts = [each.text for each in chunks_of(part_of(lead_in, table), window=window)]
    assert all(0 < ruler.count(text) <= ruler.room for text in texts)
    for number, line in enumerate(table.lines):
        if 0 < ruler.count(line) <= ruler.room // 6:
            wanted = [line] if number >= header_rows else line.replace("|", "").split()
            assert all(any(each in text for text in texts) for each in wanted)


def test_parse_shows_a_file_as_blocks_or_as_markdown():
    handbook = ROOT / "pincite/sample/handbook.pdf"
    blocks = pincite.parse(handbook).blocks
    assert (blocks[0].kind, blocks[0].page, blocks[0].level) == ("heading", 1, 1)
    assert [each["text"] for each in cli_json("parse", handbook)["blocks"]] == [each.text for each in blocks]
    assert cli("parse", handbook).stdout.startswith("# The Tool Library")
    assert "There is no file" in cli("parse", "missing.pdf", status=1).stderr


def read(name, text):
    return chunks_of(*readers.read(File(write(Path(), {name: text}) / name)), window=256)


def test_a_markdown_table_loses_no_cell_and_is_cited_from_its_lead_in():
    [found] = read("a.md", "Try these:\n\n| Run | To |\n|---|---|\n| `ps | grep x` | find it |\n| ls | list | too |\n")
    assert found.place == "lines 1-6" and found.text.endswith("`ps | grep x` | find it\nls | list | too")


def test_a_record_after_a_blank_row_does_not_become_the_header():
    chunks = read("a.csv", "name,city,fee\nAl,Rome,1\nBo,Oslo,2\n\nCy,Lima,waived\n" + "Di,Bern,3\n" * 90)
    assert len(chunks) > 1 and all(each.text.startswith("name | city | fee") for each in chunks)


def test_a_bold_last_line_stays_in_its_own_section():
    chunks = read("a.html", "<h1>Tenant</h1><p>Pay rent.</p><p><b>Penalty of $500</b></p><h1>Landlord</h1><p>Mend.</p>")
    assert [each.headings for each in chunks if "Penalty" in each.text] == [("Tenant",)]


def test_a_unit_with_a_power_is_found_as_people_type_it(store):
    store.index(write(Path("docs"), {"a.html": "<p>The lake covers 3 km<sup>2</sup>.</p>"}))
    assert all(store.search(query, mode="keyword").hits for query in ("km2", "km²", "km^2", '"km^2"', "km"))
