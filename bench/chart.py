"""Draws the ratios in docs/benchmarks.md as bars. It reads them from the page, so the two cannot disagree."""

import math
import re
from html import escape

# A label; then the benchmark, how its row starts, and which of that row's ratios to take.
BARS = [
    ("Index the R manuals (CTranslate2 + Chroma)", "manuals", "PyMuPDF + CTranslate2", 0),
    ("Search them (the same)", "manuals", "PyMuPDF + CTranslate2", 2),
    ("Index annual reports (the same)", "filings", "PyMuPDF + CTranslate2", 0),
    ("Index PDFs with scans (the same + RapidOCR)", "scans", "RapidOCR + CTranslate2", 0),
    ("Add 5,000 short texts (fastembed + Chroma)", "adding", "fastembed", 0),
    ("OCR (RapidOCR)", "ocr", "RapidOCR", 0),
    ("Embed photos (transformers)", "siglip", "transformers", 0),
    ("Embed text over HTTP (Infinity, int8)", "engine", "Infinity, ONNX int8", 0),
    ("Proxy one-text embedding calls (LiteLLM)", "proxy", "1, base64", 0),
]
ONE, DOUBLING, STEP = 470, 70, 28  # pixels: where 1x stands, how far 2x is from it, and from bar to bar


def ratio(page: str, benchmark: str, row: str, which: int) -> float:
    section = page.partition(f"<!-- {benchmark} -->")[2].partition("<!-- end -->")[0]
    [line] = [line for line in section.splitlines() if line.startswith(f"| {row}")]
    return float(re.findall(r"([\d.]+)x\b", line)[which])


def draw(page: str) -> str:
    height, shapes = STEP * len(BARS) + 70, []
    for times in (0.5, 1, 2, 4, 8):
        x = ONE + DOUBLING * math.log2(times)
        shapes.append(f'<path d="M{x} 36V{height - 26}" stroke="#{"555" if times == 1 else "ddd"}"/>')
        shapes.append(f'<text x="{x}" y="{height - 10}" text-anchor="middle" fill="#555">{times}x</text>')
    for number, (label, *where) in enumerate(BARS):
        times, y = ratio(page, *where), 44 + STEP * number
        end, colour = ONE + DOUBLING * math.log2(times), "#2a6fb0" if times >= 1 else "#c4622d"
        shapes.append(f'<text x="12" y="{y + 13}">{escape(label)}</text>')
        shapes.append(
            f'<rect x="{min(ONE, end):.0f}" y="{y}" width="{abs(end - ONE):.0f}" height="18" fill="{colour}"/>'
        )
        shapes.append(f'<text x="{max(ONE, end) + 6:.0f}" y="{y + 13}">{times:.1f}x</text>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {height}" style="font: 13px sans-serif">',
            f'<rect width="780" height="{height}" fill="#fff"/>',
            '<text x="12" y="22" font-weight="bold">How many times as fast as the fastest peer, on two cores</text>',
            *shapes,
            "</svg>\n",
        ]
    )
