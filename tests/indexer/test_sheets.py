"""Spreadsheets and CSV: cells read as the sheet shows them, under their true header, at their true row."""

import struct
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from pincite_gateway.ruler import Ruler
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.types import File, Unreadable


def parts(name):
    return list(readers.read(File(Path(name))))


def tables(name):
    return [span.table for part in parts(name) for span in part.spans if span.table]


def chunks(name):
    return [(each.place, each.text) for each in chunk(parts(name), Ruler(256))]


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("a.xlsx")
    return book


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.925, "0.0%", "92.5%"),
        (0.1 + 0.2, "General", "0.3"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (1234.5, r"#,##0.00\ [$€-407]", "1,234.50 €"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (-7, "0;[Red]0", "-7"),
        (0, '_("$"* #,##0.00_);_("$"* (#,##0.00);_("$"* "-"??_);_(@_)', "$-"),
        (1234567, '0.0,,"M"', "1.2M"),
        (1500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "1.5K"),
        (123, "00000", "00123"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (3, '0 "days"', "3 days"),
        (3.5, 'General" kg"', "3.5 kg"),
        (12, "@", "12"),
        (0.75, "# ?/?", "3/4"),
        (1.3, "# ?/16", "1 5/16"),
        (1.25, "?/?", "5/4"),
        (12345, "0.00E+00", "1.23E+04"),
        (4006381333931, "0.00E+00", "4.01E+12 (4006381333931)"),
        (45000, "dd/mm/yy", "15/03/2023"),
        (45000, "d-mmm", "15-Mar (2023)"),
        (42, ";;;", "42"),
        (45000, "mm-dd-yy", "2023-03-15"),
        (45000, "[$-409]dddd, mmmm d, yyyy;@", "Wednesday, March 15, 2023"),
        (45000.6, "dd/mm/yyyy h:mm AM/PM", "15/03/2023 2:24 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (83.25 / 86400, "mm:ss.00", "01:23.25"),
        (1e12, "yyyy-mm-dd", "1000000000000"),
        (True, "General", "TRUE"),
    ],
)
def test_a_cell_reads_as_the_sheet_shows_it(value, code, shown):
    book = workbook([[value]])
    book.active["A1"].number_format = code
    book.save("a.xlsx")
    assert tables("a.xlsx")[0].grid == [[shown]]


def test_an_old_mac_workbook_counts_days_from_1904():
    book = workbook([[1]])
    book.epoch, book.active["A1"].number_format = CALENDAR_MAC_1904, "yyyy-mm-dd"
    book.save("a.xlsx")
    assert tables("a.xlsx")[0].grid == [["1904-01-02"]]


def test_a_sheet_with_a_title_two_header_rows_sections_a_second_table_and_a_comment():
    rows = [["Sales by region"], ["(in euros)"], [], ["Region", 2023, None, 2024], [None, "H1", "H2", "H1", "H2"]]
    rows += [["Europe"], ["North", 1, 2, 3, 4], [], ["Asia"], ["East", 5, 6, 7, 8], [], ["Staff"]]
    rows += [["Site", "Name", "Age"], ["Leeds", "Al", 30], [None, "Bo", 40], [], ["Source: our books."]]
    book = workbook(rows, ["A1:E1", "A4:A5", "B4:C4", "D4:E4", "A14:A15"])
    book.active["B7"].comment = Comment("Counted twice.", "Al")
    book.save("a.xlsx")
    sales = (
        "Region | 2023 H1 | 2023 H2 | 2024 H1 | 2024 H2\nEurope\nNorth | 1 | 2 | 3 | 4\n\nAsia\nEast | 5 | 6 | 7 | 8"
    )
    assert chunks("a.xlsx") == [
        ("sheet Sales, rows 6-10", f"Sales\n\nSales by region (in euros)\n{sales}"),
        ("sheet Sales, rows 14-15", "Staff\nSite | Name | Age\nLeeds | Al | 30\nLeeds | Bo | 40"),
        ("sheet Sales, row 17", "Source: our books."),
        ("sheet Sales, under “Comments”", "Comments\n\nComment on B7 (North: 1): Counted twice."),
    ]
    assert tables("a.xlsx")[0].section_rows == {2, 5} and parts("a.xlsx")[0].spans[-1].kind == "note"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Name,Town\nAl,Leeds\nBo,York", [("", "Name|Town")]),
        ("Al,92000,Designer\nBo,61000,Pilot", [("", "")]),
        ("Al,al@example.com\nBo,bo@example.com", [("", "")]),
        ("2024-01-02,Rent,900\n2024-01-03,Gas,80", [("", "")]),
        ("Rent,2000,1950\nGas,90,85", [("", "")]),
        ("Item,2023,2024\nRent,2000,1950\nGas,90,85", [("", "Item|2023|2024")]),
        ("Item,Jan 2024,Feb 2024\nRent,900,950", [("", "Item|Jan 2024|Feb 2024")]),
        ("2021,2022,2023\n5,9,7\n8,1,3", [("", "2021|2022|2023")]),
        ("2021,2022,2023\n1950,2010,1999", [("", "2021|2022|2023")]),
        ("Town,1950,1975,2000\nYork,105,99,181", [("", "Town|1950|1975|2000")]),
        ("Shoe,38,39,40\nBoot,4,0,2\nClog,1,3,9", [("", "Shoe|38|39|40")]),
        ("Shoe,38,39,40\n\nBoot,4,0,2\nClog,1,3,9", [("", "Shoe|38|39|40")]),
        ("At,Sales,Sales\nTown,Q1,Q2\nYork,1,2", [("", "At Town|Sales Q1|Sales Q2")]),
        ("Shoe,7,7.5,8,Total\nBoot,4,0,2,6", [("", "Shoe|7|7.5|8|Total")]),
        ("Phone,64,128,256\nMini,599,649,749", [("", "Phone|64|128|256")]),
        ("Pack,10,25,50,100\nNail,9,8,6,5", [("", "Pack|10|25|50|100")]),
        (",10,25\nNail,3,7\nPin,2,4", [("", "|10|25")]),
        ("1,2,3\n4,5,6\n7,8,9", [("", "")]),
        ("1,30,500,92000\n2,41,700,61000", [("", "")]),
        (",Q1,Q2,Q3\nRent,10,20,30\nGas,5,7,4", [("", "|Q1|Q2|Q3")]),
        (",Sales\nTown,Q1,Q2\nYork,1,2", [("", "Town|Sales Q1|Sales Q2")]),
        ("Town,Sales\n,Q1,Q2,Q3\nYork,1,5,2\nHull,4,3,9", [("", "Town|Sales Q1|Sales Q2|Sales Q3")]),
        ("Town,Sales\n,A,B,C,D\nYork,1,5,2,7", [("", "Town|Sales A|Sales B|Sales C|Sales D")]),
        ("Who,,At\nName,Job,Town,Road\nAl,Cook,York,Mill", [("", "Who Name|Who Job|At Town|At Road")]),
        (",,Our year\nTown,Q1,Q2,Q3\nYork,1,5,2", [("Our year", "Town|Q1|Q2|Q3")]),
        ("Tool,Price,,Name,Age\nSaw,12,,Al,30", [("", "Tool|Price"), ("", "Name|Age")]),
        ("May,,,June\nDay,Sold,,Day,Sold\n1,4,,1,9\n2,7,,2,3", [("May", "Day|Sold"), ("June", "Day|Sold")]),
        ("Tool,Price\nSaw,12,,Name,Age\nNail,1,,Al,30", [("", "Tool|Price"), ("", "Name|Age")]),
        ("Town,Q1,Q2,,Q3,Q4\nYork,1,5,,2,7", [("", "Town|Q1|Q2|Q3|Q4")]),
        ("Town,,Mayor,Age\nYork,,Al,50", [("", "Town|Mayor|Age")]),
        ("Tool,Price,,Note,By\nSaw,12\nNail,1,,Bent,Al", [("", "Tool|Price|Note|By")]),
        (",Price\nSaw,12\nDrill,80", [("", "|Price")]),
        ("Bank,,,\nAccount,1234,,\nDay,Payee,In,Out\n1,Al,5,0", [("Bank Account 1234", "Day|Payee|In|Out")]),
        (",Sales,,Costs,\nTown,Q1,Q2,Q1,Q2\nYork,1,2,3,4", [("", "Town|Sales Q1|Sales Q2|Costs Q1|Costs Q2")]),
        ("Part,Price\n,$\nBeam,40", [("", "Part|Price $")]),
        ("Part,Price,Mass\n,$,\nBeam,40,3", [("", "Part|Price $|Mass")]),
        ("Part,Mass,Length\n,kg,m\nBeam,40,3", [("", "Part|Mass kg|Length m")]),
        ("Name,Age\nAl,unknown\nBo,40\nCy,50", [("", "Name|Age")]),
        ("Item,Count\nSaw,1\n\nDrill,n/a\nNail,4\nPin,5", [("", "Item|Count")]),
        ("Name,Town\nAl,Leeds\n\nBo,York,moved\nCy,Hull", [("", "Name|Town|")]),
        ("Name,Town\n\nAl,Leeds\n\nBo,York\nCy,Hull", [("", "Name|Town")]),
        ("Name,Age\nAl,30\n\nTools\nTool,Price\nSaw,12", [("", "Name|Age"), ("Tools", "Tool|Price")]),
        ("May\nTool,Sold\nSaw,1\n\nJune\nTool,Sold\nSaw,2", [("May", "Tool|Sold"), ("June", "Tool|Sold")]),
        ("Name,Age\nAl,30" + "\n" * 50 + "Bo,40", [("", "Name|Age")] * 2),
    ],
)
def test_each_table_gets_its_caption_and_its_true_header(text, found):
    Path("a.csv").write_text(text)
    assert [(table.caption, "|".join(table.column_names())) for table in tables("a.csv")] == found


def test_tables_side_by_side_keep_their_own_titles_and_rows():
    rows = [["Tools", None, None, "Staff"], ["Tool", "Price", None, "Name", "Age"], ["Saw", 12, None, "Al", 30]]
    workbook([*rows, [None, None, None, "Bo", 40]], ["A1:B1", "D1:E1"])
    assert chunks("a.xlsx") == [
        ("sheet Sales, row 3", "Sales\n\nTools\nTool | Price\nSaw | 12"),
        ("sheet Sales, rows 3-4", "Staff\nName | Age\nAl | 30\nBo | 40"),
    ]


def test_what_is_not_data_is_left_out_of_a_csv_and_its_rows_keep_their_numbers():
    saw = " ".join(["Saw"] * 60)
    Path("a.csv").write_text(f"```csv\nTool,Price\n\x1b[32m{saw}\x1b[0m,12\n```\n")
    assert chunks("a.csv") == [("row 3", f"Tool | Price\n{saw} | 12")]


def test_a_record_with_no_values_is_not_a_section():
    Path("a.csv").write_text("Name,Phone\nAl,555-0101\nBo,\nCy,555-0102\nDi,555-0103")
    assert not tables("a.csv")[0].section_rows


def test_a_stray_cell_in_the_far_corner_costs_little():
    book = workbook([["Tool", "Price"], ["Saw", 12]])
    book.active["XFD1048576"] = "stray"
    book.save("a.xlsx")
    parts("a.xlsx")  # The readers are imported before memory is measured.
    tracemalloc.start()
    found, peak = chunks("a.xlsx"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [("sheet Sales, row 2", "Sales\nTool | Price\nSaw | 12"), ("sheet Sales, row 1048576", "stray")]
    assert peak < 2**21


def ods(rows):
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    rows = rows.replace("<row", "<table:table-row").replace("</row", "</table:table-row")
    rows = rows.replace("<cell", "<table:table-cell").replace("</cell", "</table:table-cell")
    with zipfile.ZipFile("a.ods", "w") as archive:
        sheet = f'<table:table table:name="Seeds">{rows}</table:table>'
        archive.writestr(
            "content.xml", f"<office:document-content {' '.join(spaces)}>{sheet}</office:document-content>"
        )


def test_an_opendocument_sheet():
    ods("""<row table:number-rows-repeated="1000000"><cell table:number-columns-repeated="1024"/></row>
        <row><cell><text:p>Crop</text:p></cell><cell><text:p>Came<text:s/>up</text:p></cell></row>
        <row><cell table:number-rows-spanned="2"><text:p>Radish</text:p></cell><cell office:value="0.925">
        <office:annotation><text:p>A warm May.</text:p></office:annotation><text:p>92.5%</text:p></cell></row>
        <row><table:covered-table-cell/><cell><text:p>80.0%</text:p></cell></row>""")
    assert chunks("a.ods") == [
        ("sheet Seeds, rows 1000002-1000003", "Seeds\nCrop | Came up\nRadish | 92.5%\nRadish | 80.0%"),
        ("sheet Seeds, under “Comments”", "Comments\n\nComment on B1000002 (Radish: 92.5%): A warm May."),
    ]


def test_a_cell_that_is_repeated_without_end_is_refused():
    ods('<row table:number-rows-repeated="1000000"><cell office:value="1" table:number-columns-repeated="999"/></row>')
    with pytest.raises(Unreadable, match="filled cells"):
        parts("a.ods")


def record(kind, layout, *values):
    """One record of Excel's old binary format, BIFF8."""
    return struct.pack(f"<HH{layout}", kind, struct.calcsize(f"<{layout}"), *values)


def test_an_xls_file_keeps_its_formats_and_merged_cells_though_it_holds_an_archive():
    styles = record(0x31, "H12xBB5s", 200, 5, 0, b"Arial") + record(0xE0, "HH16x", 0, 0) + record(0xE0, "HH16x", 0, 10)
    start, end = record(0x809, "HH12x", 0x600, 5) + styles, record(0x0A, "")
    book = start + record(0x85, "IHBB5s", len(start) + 21, 0, 5, 0, b"Seeds") + end
    cells = record(0x204, "4HB6s", 4, 0, 0, 6, 0, b"Radish") + record(0xE5, "5H", 1, 4, 5, 0, 0)
    cells += record(0x203, "3Hd", 4, 1, 1, 0.925) + record(0x203, "3Hd", 5, 1, 0, 7)
    Path("a.xls").write_bytes(book + record(0x809, "HH12x", 0x600, 16) + cells + end)
    with zipfile.ZipFile("a.xls", "a") as theme:
        theme.writestr("theme.xml", "<theme/>")
    assert chunks("a.xls") == [("sheet Seeds, rows 5-6", "Seeds\nRadish | 92.50%\nRadish | 7")]


def test_an_xls_file_is_read_by_what_it_holds():
    workbook([["Saw", 12]])
    assert tables(Path("a.xlsx").rename("a.xls"))[0].grid == [["Saw", "12"]]
    Path("a.xls").write_text("This is no workbook.")
    with pytest.raises(Unreadable, match="not a workbook"):
        parts("a.xls")
