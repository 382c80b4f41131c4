"""Makes the demo's PDFs and pictures from the HTML and SVG in tools/sample: python tools/make_sample.py"""

import io
from pathlib import Path

import pymupdf
from PIL import Image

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


def drawn(svg: Path) -> bytes:
    return bytes(pymupdf.open(svg)[0].get_pixmap(dpi=144).tobytes("png"))


def typeset(name: str, footer: str, columns: list[tuple[float, float]]) -> pymupdf.Document:
    figures, buffer = pymupdf.Archive(), io.BytesIO()
    for drawing in SOURCES.glob("figures/*.svg"):
        figures.add(drawn(drawing), f"figures/{drawing.stem}.png")
    story = pymupdf.Story((SOURCES / f"{name}.html").read_text("utf-8"), CSS, archive=figures)
    writer, more = pymupdf.DocumentWriter(buffer), True
    while more:
        device = writer.begin_page(A4)
        for left, right in columns:
            if more:
                more, _ = story.place(pymupdf.Rect(left, 56, right, A4.height - (72 if len(columns) > 1 else 135)))
                story.draw(device)
        writer.end_page()
    writer.close()
    document = pymupdf.open("pdf", buffer)
    for page in document:
        page.insert_text((columns[0][0] + 11, A4.height - 40), f"{footer}  |  {page.number + 1}", fontsize=8)
    document.subset_fonts()
    return document


def scan(document: pymupdf.Document) -> Image.Image:
    """The first page as a cheap scanner would see it: grey, a little crooked, and with no text layer."""
    pixmap = document[0].get_pixmap(dpi=130, colorspace="gray")
    page = Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples).point(lambda value: 40 + value * 0.8)
    return page.rotate(1.2, Image.Resampling.BICUBIC, fillcolor=236)


def main() -> None:
    scan(typeset("safety-notice", "Keep this notice by the door", [(70, 525)])).save(
        SAMPLE / "safety-notice.pdf", resolution=130, quality=60
    )
    (SAMPLE / "pictures").mkdir(exist_ok=True)
    for drawing in SOURCES.glob("*.svg"):
        (SAMPLE / "pictures" / f"{drawing.stem}.png").write_bytes(drawn(drawing))
    typeset("newsletter", "Summer Newsletter", [(60, 535)]).ez_save(SAMPLE / "pictures" / "newsletter.pdf")
    typeset("handbook", "Members' Handbook", [(60, 535)]).ez_save(SAMPLE / "handbook.pdf")
    typeset("bicycle-repair", "Bicycle Repair", [(40, 296), (299, 555)]).ez_save(SAMPLE / "bicycle-repair.pdf")


if __name__ == "__main__":
    main()
