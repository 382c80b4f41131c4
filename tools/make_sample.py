"""Typesets the demo's PDFs from the HTML in tools/sample: python tools/make_sample.py"""

import io
from pathlib import Path

import pymupdf

SOURCES = Path(__file__).parent / "sample"
SAMPLE = Path(__file__).parent.parent / "pincite" / "sample"
A4 = pymupdf.paper_rect("a4")
CSS = """
body { font-family: serif; font-size: 11pt; line-height: 1.35 }
h1, h2, th { font-family: sans-serif; color: #24463f }
h1 { font-size: 21pt } h2 { font-size: 13.5pt; margin: 12pt 0 3pt }
p { margin: 0 0 6pt } .lead { font-style: italic }
td, th { padding: 2pt 26pt 2pt 0; text-align: left } th { font-size: 10pt } table { margin-bottom: 6pt }
"""


def typeset(name: str, footer: str, columns: list[tuple[float, float]]) -> pymupdf.Document:
    story, buffer = pymupdf.Story((SOURCES / f"{name}.html").read_text("utf-8"), CSS), io.BytesIO()
    writer, more = pymupdf.DocumentWriter(buffer), True
    while more:
        device = writer.begin_page(A4)
        for left, right in columns:
            if more:
                more, _ = story.place(
                    pymupdf.Rect(left, 56, right, A4.height - (72 if len(columns) > 1 else 135))
                )
                story.draw(device)
        writer.end_page()
    writer.close()
    document = pymupdf.open("pdf", buffer)
    for page in document:
        page.insert_text((columns[0][0] + 11, A4.height - 40), f"{footer}  |  {page.number + 1}", fontsize=8)
    document.subset_fonts()
    return document


def main() -> None:
    typeset("handbook", "Members' Handbook", [(60, 535)]).ez_save(SAMPLE / "handbook.pdf")
    typeset("bicycle-repair", "Bicycle Repair", [(40, 296), (299, 555)]).ez_save(
        SAMPLE / "bicycle-repair.pdf"
    )


if __name__ == "__main__":
    main()
