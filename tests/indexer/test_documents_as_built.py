"""Word processor files, slides, HTML and Markdown keep their structure, and their numbers keep their meaning."""

import gzip
import struct
import zipfile
from pathlib import Path

import docx
import olefile
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from pincite_gateway.ruler import Ruler
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.readers.blocks import blocks_of
from pincite_indexer.readers.notation import from_latex, list_number
from pincite_indexer.readers.text import markdown_part
from pincite_indexer.readers.web import html_draft
from pincite_indexer.types import File, Unreadable

OPEN_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in [("o", "office"), ("t", "text"), ("s", "style"), ("d", "drawing")]
)


def parts(name):
    return list(readers.read(File(Path(name))))


def blocks(found):
    return [(block.kind, block.text) for block in blocks_of(found)]


def html(markup):
    return blocks([html_draft(markup).part()])


def html_table(rows):
    return html_draft(f"<table>{rows}</table>").part().spans[0].table


def write_open_document(name, kind, body, manifest="<manifest/>"):
    raised = '<s:style s:name="up" s:family="text"><s:text-properties s:text-position="super 58%"/></s:style>'
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("mimetype", f"application/vnd.oasis.opendocument.{kind}")
        archive.writestr("META-INF/manifest.xml", manifest)
        archive.writestr(
            "content.xml",
            f"<o:document-content {OPEN_NAMESPACES}><o:automatic-styles>{raised}</o:automatic-styles>"
            f"<o:body><o:{kind}>{body}</o:{kind}></o:body></o:document-content>",
        )


def test_word_keeps_numbers_as_they_are_shown():
    document = docx.Document()
    paragraph = document.add_paragraph("Add 10", "List Number")
    for text in "-6":
        paragraph.add_run(text).font.superscript = True
    paragraph.add_run(" g on days 5")._r.append(parse_xml(f"<w:noBreakHyphen {nsdecls('w')}/>"))
    paragraph.add_run("9.")
    three, four = (f"<m:r><m:t>{digit}</m:t></m:r>" for digit in "34")
    fraction = f"<m:oMath {nsdecls('m')}><m:f><m:num>{three}</m:num><m:den>{four}</m:den></m:f></m:oMath>"
    document.add_paragraph("Fill to ", "List Number")._p.append(parse_xml(fraction))
    document.save("a.docx")
    assert blocks(parts("a.docx")) == [("list_item", "1. Add 10^-6 g on days 5-9."), ("list_item", "2. Fill to 3/4")]


def test_word_headings_may_be_only_bold():
    document = docx.Document()
    document.add_heading("Lease", 0)
    document.add_heading("Terms", 1)
    for text in ("Rent", "Pay on time.", "Table 1: Rates"):
        document.add_paragraph().add_run(text).bold = True
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.save("a.docx")
    [part] = parts("a.docx")
    assert [each.headings for each in chunk([part], Ruler(256))] == [("Lease", "Terms", "Rent")]
    assert part.margins == "Draft"


def test_a_merged_word_cell_applies_to_each_of_its_rows():
    document = docx.Document()
    table = document.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    for position, text in {(0, 0): "Site", (0, 1): "Sales", (1, 0): "North", (1, 1): "7", (2, 1): "8"}.items():
        table.cell(*position).text = text
    document.save("a.docx")
    found = parts("a.docx")[0].spans[0].table
    assert (found.header_rows, found.lines) == (1, ["Site | Sales", "North | 7", "North | 8"])


@pytest.mark.parametrize("name", ["a.rtf", "really-rtf.doc"])
def test_rtf(name):
    Path(name).write_text(
        r"{\rtf1\ansi{\b Pond}\par It holds 10\super 6\nosupersub  l{\deleted  or so} of H{\sub 2}O"
        r"{\super\chftn}{\footnote{\super\chftn} When full.}.\par}"
    )
    assert blocks(parts(name)) == [
        ("heading", "Pond"),
        ("paragraph", "It holds 10^6 l of H2O [1]."),
        ("heading", "Footnotes"),
        ("note", "[1] When full."),
    ]


def unpacked(name):
    """LibreOffice saved these files from a .docx and a .pptx file."""
    Path(name).write_bytes(gzip.decompress((Path(__file__).parent / "files" / f"{name}.gz").read_bytes()))
    return name


def test_a_doc_file_loses_its_tracked_deletions_and_keeps_its_powers_and_comments():
    """The file's author deleted the 400 before 550, the 9 before 12, and a paragraph."""
    [part] = parts(unpacked("pond.doc"))
    assert blocks([part]) == [
        ("paragraph", "The pond holds 10^6 litres and costs 550 a year."),
        ("table", "Fish | Count\nCarp | 12"),
        ("paragraph", "Struck but kept."),
        ("heading", "Comments"),
        ("note", "Is that when it is full?"),
    ]
    assert part.margins == "Garden club"


def test_a_ppt_file_has_numbered_slides_with_their_powers_tables_and_notes():
    assert {part.place: blocks([part]) for part in parts(unpacked("pond.ppt"))} == {
        "slide 1": [
            ("heading", "Pond"),
            ("paragraph", "It holds 10^6 litres of H2O, or x_i"),
            ("paragraph", "Carp 🐟 live in 5 m^3"),
            ("note", "Pause."),
        ],
        "slide 2": [],
        "slide 3": [("heading", "Fish"), ("table", "Kind | Count\nCarp | 12\nCarp | 30")],
    }


def record(type, *pieces, is_container=False):
    body = b"".join(pieces)
    return struct.pack("<HHI", 0xF * is_container, type, len(body)) + body


def overwrite(name, stream, start):
    with olefile.OleFileIO(name, write_mode=True) as container:
        container.write_stream(stream, start.ljust(container.get_size(stream), b"\0"))


def test_only_the_last_save_of_a_ppt_file_is_read():
    """PowerPoint may append each save, and keeps a placeholder's text in the list of slides."""
    stream, edit = record(0x03EE, is_container=True), 0
    for text, others in [(b"Costs 400", struct.pack("<II", 2**20 + 2, 0)), (b"Costs 550", b"")]:
        outline = record(0x03F3, struct.pack("<5I", 2, 0, 1, 256, 0)), record(0x0F9F, b"\1\0\0\0"), record(0x0FA8, text)
        document = record(0x03E8, record(0x0FF0, *outline, is_container=True), is_container=True)
        directory = record(0x1772, struct.pack("<II", 2**20 + 1, len(stream)), others)
        save = record(0x0FF5, struct.pack("<8x3I", edit, len(stream + document), 1))
        edit, stream = len(stream + document + directory), stream + document + directory + save
    overwrite(unpacked("pond.ppt"), "PowerPoint Document", stream)
    overwrite("pond.ppt", "Current User", struct.pack("<16xI", edit))
    assert blocks(parts("pond.ppt")) == [("list_item", "- Costs 550")]


@pytest.mark.parametrize(("token", "reason"), [(0xF3D1C4DF, "password"), (0, "damaged")])
def test_a_ppt_file_that_cannot_be_read_says_why(token, reason):
    overwrite(unpacked("pond.ppt"), "Current User", struct.pack("<12xII", token, 2**30))
    with pytest.raises(Unreadable, match=reason):
        parts("pond.ppt")


def test_odt():
    comment = "<o:annotation><t:p>Is it?</t:p></o:annotation>"
    body = f'<t:p t:style-name="Title">Pond</t:p><t:p>It is{comment} 10<t:span t:style-name="up">6</t:span> l.</t:p>'
    write_open_document("a.odt", "text", body)
    assert blocks(parts("a.odt")) == [
        ("heading", "Pond"),
        ("paragraph", "It is 10^6 l."),
        ("heading", "Comments"),
        ("note", "Is it?"),
    ]


def test_odp_slides_keep_their_numbers():
    slide = "<d:page><d:frame><d:text-box><t:p>Comets</t:p></d:text-box></d:frame></d:page>"
    write_open_document("a.odp", "presentation", "<d:page/>" + slide)
    assert [(part.place, part.text) for part in parts("a.odp")] == [("slide 1", ""), ("slide 2", "Comets")]


def test_a_slide_has_its_chart_as_a_table_and_its_notes_last():
    deck = pptx.Presentation()
    slide, data = deck.slides.add_slide(deck.slide_layouts[6]), CategoryChartData()
    data.categories = ["North", "South"]
    data.add_series("Sales", [7, 8])
    slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 900, 9, 9, data)
    paragraph = slide.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    paragraph.add_run().text = "In 10"
    power = paragraph.add_run()
    power.text = "3"
    power.font._element.set("baseline", "30000")
    slide.notes_slide.notes_text_frame.text = "Pause."
    deck.slides.add_slide(deck.slide_layouts[6]).notes_slide.notes_text_frame.text = "Ask."
    deck.save("a.pptx")
    assert [blocks([part]) for part in parts("a.pptx")] == [
        [("paragraph", "In 10^3"), ("table", "| Sales\nNorth | 7\nSouth | 8"), ("note", "Pause.")],
        [("note", "Ask.")],
    ]


def test_an_office_file_that_cannot_be_read_says_why():
    write_open_document("locked.odt", "text", "", "<manifest><encryption-data/></manifest>")
    write_open_document("deck.odt", "presentation", "")
    Path("cut.doc").write_bytes(b"\xd0\xcf\x11\xe0")
    Path("words.rtf").write_text("Hello")
    reasons = {"locked.odt": "password", "deck.odt": "end in .odp", "cut.doc": "cut short", "words.rtf": "not a .rtf"}
    for name, reason in reasons.items():
        with pytest.raises(Unreadable, match=reason):
            parts(name)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"1\frac{3}{4}", "1 3/4"),
        (r"\frac{a+b}{2c}", "(a+b)/(2c)"),
        (r"\mathrm{5\times}{10}^{-6}", "5×10^-6"),
        (r"{x}_{i}^{n+1}", "x_i ^(n+1)"),
        (r"{x+1}^{2}", "(x+1)^2"),
        (r"\sqrt[3]{8}\le\sqrt{\pi}", "8^(1/3) ≤√π"),
    ],
)
def test_equations(source, text):
    assert from_latex(source) == text


def test_list_numbers():
    assert [list_number(*each) for each in [(28, "a"), (14, "I"), (0, "i"), (3, "1")]] == ["ab.", "XIV.", "0.", "3."]


def test_html_blocks():
    assert html(
        """<p><b>Pond</b><p><b><a href=x>Next</a></b><p>10<sup>6</sup> l of H<sub>2</sub>O on the 3<sup>rd</sup>,
        <math><mfrac><mn>3</mn><mn>4</mn></mfrac></math> full<img alt="A heron"><img alt="IMG_1.jpg">
        <ol type=a start=3><li><p>Dig<ul><li>Deep</ul><li>Fill<li value=9>Wait<li></ol><pre>x = 1</pre>
        <aside role=doc-footnote>In May.</aside>"""
    ) == [
        ("heading", "Pond"),
        ("paragraph", "Next"),
        ("paragraph", "10^6 l of H2O on the 3rd, 3/4 full"),
        ("figure", "A heron"),
        *(("list_item", text) for text in ("c. Dig", "- Deep", "d. Fill", "i. Wait")),
        ("code", "x = 1"),
        ("note", "In May."),
    ]


def test_a_pages_title_is_kept_beside_its_headings():
    Path("a.html").write_text("<title>Pond care</title><h1>Weeds</h1>")
    assert parts("a.html")[0].margins == "Pond care"


def test_html_table():
    table = html_table(
        """<caption>In tonnes</caption><tr><th rowspan=2>Site<th colspan=2>Sales<tr><th>2019<th>2020
        <tr><th colspan=3>Coast<tr><td rowspan=2>North<td>1<td>2<tr><td>3<td>4"""
    )
    assert (table.caption, table.column_names()) == ("In tonnes", ("Site", "Sales 2019", "Sales 2020"))
    assert (table.section_rows, table.lines[-1]) == ({2}, "North | 3 | 4")


def test_a_huge_span_is_cut_to_the_table():
    table = html_table("<tr><td>a<td>b<tr><td colspan=999999999 rowspan=999999999>c")
    assert (table.grid, table.spans) == ([["a", "b"], ["c", ""]], {(1, 0): (1, 2)})


def test_a_layout_table_is_not_data():
    page = "<table><tr><td>Menu<td><h1>News</h1><table><tr><td>Tea<td>2</table></table><table><tr><td>Alone</table>"
    assert html(page) == [("paragraph", "Menu"), ("heading", "News"), ("table", "Tea | 2"), ("paragraph", "Alone")]


def test_markdown_blocks():
    text = "- one\n  - two\n\n```\n| no | table |\n|-|-|\n```\n\n| a | b |\n|-|-|\n| 1 \\| 2 | 3 |\n"
    part = markdown_part(text)
    assert part.text == text and [span.kind for span in part.spans] == ["list_item", "list_item", "code", "table"]
    assert part.spans[-1].table.grid == [["a", "b"], ["1 | 2", "3"]]


def test_a_markdown_row_is_cited_by_its_line_in_the_file():
    text = "# Stock\n\n| Tool | Price |\n|-|-|\n" + "".join(f"| Saw {line} | 7 |\n" for line in range(5, 200))
    chunks = list(chunk([markdown_part(text)], Ruler(256)))
    assert len(chunks) > 2 and chunks[0].line == 1
    assert all(f"Tool | Price\nSaw {each.line} | 7" in each.text for each in chunks[1:])
