"""Reads the text and the tables of HTML elements."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from pincite_indexer.readers import notation
from pincite_indexer.readers.structure import MAX_CELL_CHARACTERS, table_of
from pincite_indexer.tables import Position, Table

BLOCKS = frozenset(
    [*("p", "div", "section", "article", "aside", "header", "footer", "blockquote", "figure", "figcaption", "hr"),
     *("ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "details", "summary", "address")]
)  # fmt: skip
SCRIPTS = {"sup": notation.RAISED, "sub": notation.LOWERED}
MAX_COLUMNS = 100  # No merged cell reaches further to the right than this.
MAX_POSITIONS = 2_000_000  # A table whose rows times columns come to more is read row by row, without a grid.
_FILE_NAME = re.compile(r"\S*\.\w{3,4}")


def text_of(element: LexborNode) -> str:
    """An element's text on one line. If it has only pictures, their alternative text stands for it."""
    pieces: list[str] = []
    pending: list[LexborNode | str] = [element]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.tag == "-text":
            pieces.append(node.text_content or "")
        elif node.tag == "math":
            pieces.append(equation(node))
        else:
            gap = " " if node.tag in BLOCKS or node.tag == "br" else ""
            opening, closing = SCRIPTS.get(node.tag or "", (gap, gap))
            pending += [closing, *reversed(list(node.iter(include_text=True))), opening]
    text = notation.with_scripts("".join(pieces)).strip() or " ".join(map(description, element.css("img")))
    return " ".join(text.split())


def description(image: LexborNode) -> str:
    text = " ".join((image.attributes.get("alt") or "").split())
    return "" if _FILE_NAME.fullmatch(text) else text


def equation(node: LexborNode) -> str:
    """Writes MathML on one line."""
    terms = [equation(child) for child in node.iter() if not (child.tag or "-").startswith(("annotation", "-"))]
    match node.tag, terms:
        case "mfrac", [above, below]:
            return notation.fraction(above, below)
        case "msup", [base, raised]:
            return f"{base}{notation.power(raised)} "
        case "msub" | "munder", [base, lowered]:
            return f"{base}{notation.index(lowered)} "
        case "msubsup" | "munderover", [base, lowered, raised]:
            return f"{base}{notation.index(lowered)}{notation.power(raised)} "
        case "mroot", [base, degree]:
            return f"{notation.grouped(base)}^(1/{degree}) "
        case "msqrt", _:
            return f"√{notation.grouped(''.join(terms))} "
    return {"mtr": " ", "mtable": "; "}.get(node.tag or "", "").join(terms) or node.text().strip()


def is_bold(element: LexborNode) -> bool:
    """Whether an element has text, and all of it is bold."""
    bold = "".join(each.text() for each in element.css(":is(b, strong):not(b *, strong *)")).split()
    return bool(bold) and "".join(bold) == "".join(element.text().split())


def whole_number(element: LexborNode, name: str, default: int) -> int:
    found = re.match(r"\s*-?\d{1,9}", element.attributes.get(name) or "")
    return int(found[0]) if found else default


def cells_of(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def is_layout(element: LexborNode) -> bool:
    """Whether a table or a row arranges a page, and so holds more than a table's cells would."""
    if any(child.css_first("table, h1, h2, h3, pre") for child in element.iter() if child.tag != "caption"):
        return True
    return not element.css_first("th") and any(
        len(cell.text(strip=True)) > MAX_CELL_CHARACTERS for cell in element.css("td")
    )


def data_table(element: LexborNode) -> Table | None:
    """Returns None for a table that only arranges a page."""
    if element.attributes.get("role") in ("presentation", "none") or is_layout(element):
        return None
    rows = list(_rows(element))
    widest = max((len(cells) for cells, _ in rows), default=0)
    if widest < 2 or widest * len(rows) > MAX_POSITIONS:
        return None
    grid: list[list[str]] = []
    spans: dict[Position, tuple[int, int]] = {}
    taken_until: dict[int, int] = {}  # For each column, this is the first row that no merged cell above covers.
    for row, (cells, rows_left) in enumerate(rows):
        texts: list[str] = []
        for cell in cells:
            while taken_until.get(len(texts), 0) > row:
                texts.append("")
            column = len(texts)
            down = max(1, min(whole_number(cell, "rowspan", 1) or rows_left, rows_left)) if column < MAX_COLUMNS else 1
            across = max(1, min(whole_number(cell, "colspan", 1), MAX_COLUMNS - column))
            if down * across > 1:
                spans[row, column] = down, across
                taken_until.update(dict.fromkeys(range(column, column + across), row + down))
            texts += [text_of(cell), *[""] * (across - 1)]
        grid.append(texts)
    # Authors write colspan="100" to mean the whole width, so the columns beyond the last text are dropped.
    width = 1 + max((column for texts in grid for column, text in enumerate(texts) if text), default=0)
    grid = [[*texts, *[""] * width][:width] for texts in grid]
    spans = {at: (down, min(across, width - at[1])) for at, (down, across) in spans.items() if at[1] < width}
    header_rows = next((row for row, (cells, _) in enumerate(rows) if not _is_header(cells, row)), len(rows))
    caption = element.css_first("caption")
    return table_of(grid, spans, header_rows, text_of(caption) if caption else "")


def _rows(table: LexborNode) -> Iterator[tuple[list[LexborNode], int]]:
    """Yields each row's cells, and the number of rows left in its group, where a merged cell must end."""
    for group in sorted(table.iter(), key=lambda group: group.tag == "tfoot"):
        rows = [row for row in group.iter() if row.tag == "tr"]
        for number, row in enumerate(rows):
            yield cells_of(row), len(rows) - number


def _is_header(cells: list[LexborNode], row: int) -> bool:
    if cells and (parent := cells[0].parent) and parent.parent and parent.parent.tag == "thead":
        return True
    filled = [cell for cell in cells if cell.text(strip=True)]
    is_section = row > 0 and len(cells) == 1
    return bool(filled) and not is_section and all(cell.tag == "th" or (row == 0 and is_bold(cell)) for cell in filled)
