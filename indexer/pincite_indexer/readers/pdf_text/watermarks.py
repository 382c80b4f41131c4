"""Finds watermarks, which are drawn across a page's text and would otherwise be read into the middle of it."""

from collections import Counter
from collections.abc import Iterator

import pymupdf

from pincite_indexer.readers.pdf_text.lines import TextLine

TILES = 3  # A tiled watermark is drawn at least this many times on a page.
LARGE = 24  # Slanted text of this size in points is a watermark. The slanted labels of a chart are smaller.
HUGE = 48
MIN_SLANT = 0.17  # This is the sine of 10 degrees. The text layer of a crooked scan slants less.


def without_watermarks(lines: list[TextLine], text_page: pymupdf.TextPage) -> tuple[list[TextLine], str]:
    """Returns the other lines, and the text of the watermarks, once each."""
    marks = [*_slanted(lines, text_page), *_overprinted(lines)]
    if not marks or len(marks) == len(lines) < TILES:
        return lines, ""
    texts = dict.fromkeys(line.text for line in marks)
    # The edge of the page cuts some tiles short.
    whole = [text for text in texts if not any(text != other and text in other for other in texts)]
    found = set(map(id, marks))
    return [line for line in lines if id(line) not in found], " ".join(whole)


def _slanted(lines: list[TextLine], text_page: pymupdf.TextPage) -> list[TextLine]:
    if not any(map(_may_slant, lines)):
        return []  # Listing the lines' directions is slow, and few pages need it.
    slanted = {
        "".join("".join(span["text"] for span in line["spans"]).split()) + f" {line['spans'][0]['size']:.1f}": round(
            line["dir"][0], 1
        )
        for block in text_page.extractDICT()["blocks"]
        for line in block["lines"]
        if min(map(abs, line["dir"])) > MIN_SLANT
    }
    styled = [
        (line, (slanted[key], line.size))
        for line in lines
        if (key := f"{line.text.replace(' ', '')} {line.size:.1f}") in slanted
    ]
    counts = Counter(line.text for line, _ in styled)
    styles = {
        style for line, style in styled if len(line.text) > 3 and (counts[line.text] >= TILES or line.size >= LARGE)
    }
    return [line for line, style in styled if style in styles]


def _may_slant(line: TextLine) -> bool:
    """Level or upright text has a box with one side as long as the font size. Slanted text has a larger box."""
    first, last = line.words[0], line.words[-1]
    if (first is not last and -2 < first[3] - last[3] < 2) or len(first[4]) + len(last[4]) < 4:
        return False
    limit = 1.7 * line.size
    return (
        0 < limit < abs(first[3] - last[3]) + first[3] - first[1]
        and limit < abs(first[2] - last[2]) + first[2] - first[0]
    )


def _overprinted(lines: list[TextLine]) -> Iterator[TextLine]:
    """Yields the level watermarks: text that is tiled or huge, and that is drawn over other words."""
    counts = Counter([line.words[0][4] for line in lines])
    suspects: dict[tuple[str, float], list[TextLine]] = {}
    for line in lines:
        first = line.words[0]
        if len(line.words) <= 8 and (counts[first[4]] >= TILES or first[3] - first[1] >= HUGE):
            suspects.setdefault((line.text, line.size), []).append(line)
    for (text, size), same in suspects.items():
        if (len(same) < TILES and size < HUGE) or sum(map(str.isalpha, text)) < 4:
            continue
        # Text that is drawn several times in one place is a shadow, or an imitation of bold.
        is_tiled = len({(line.words[0][0] // 20, line.words[0][1] // 20) for line in same}) >= max(TILES, len(same))
        if is_tiled or size >= HUGE:
            others = [line for line in lines if abs(line.size - size) > 0.1 * size]
            if sum(_covers(mark, line) for mark in same for line in others) >= 2 and (is_tiled or _is_faint(same[0])):
                yield from same


def _is_faint(line: TextLine) -> bool:
    """Tells a huge watermark from a huge title, which is black or white."""
    return "color:#000000" not in line.html and "color:#ffffff" not in line.html and len(line.words) <= 3


def _covers(mark: TextLine, line: TextLine) -> bool:
    left, top, _, bottom = mark.words[0][:4]
    right = mark.words[-1][2]
    return top < (line.words[0][1] + line.words[0][3]) / 2 < bottom and any(
        left < (word[0] + word[2]) / 2 < right for word in line.words
    )
