"""Turns the document model of the anydoc library, which parses every Office format, into a draft.

Only `anydoc.to_document` is called. It runs on this machine, and has no path to the library's hosted OCR.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import anydoc

from pincite_indexer.readers.archives import OLE, check_archive
from pincite_indexer.readers.draft import Draft
from pincite_indexer.readers.notation import RAISED, from_latex, list_number, with_scripts
from pincite_indexer.readers.structure import BOLD_HEADING_LEVEL, MAX_CELL_CHARACTERS, could_be_heading, table_of
from pincite_indexer.types import BlockKind, Unreadable

_LIST_STYLES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_FILE_NAME = re.compile(r".*\.\w{3,4}")
TITLE = "\ufdd5"  # A reader puts this in the document's title, which anydoc does not tell from other headings.
LOCKED = "it has a password; save a copy without one"
DAMAGED = "it is damaged or cut short; open it and save a new copy"


def load(path: Path, formats: Collection[anydoc.Format]) -> tuple[bytes, anydoc.Format]:
    """Returns a file's bytes and its true format, since many a .doc file is really RTF or .docx."""
    data = path.read_bytes()
    if is_archive := data.startswith(b"PK"):
        check_archive(path)
    if data.startswith(OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable(LOCKED)
    if (found := anydoc.format_from_bytes(data)) and found in formats:
        return data, found
    if found:
        raise Unreadable(f"it is not a {path.suffix} file, whatever its name says; rename it to end in .{found}")
    if is_archive or (path.suffix.lower() in (".doc", ".ppt") and data.startswith(OLE)):
        raise Unreadable(DAMAGED)
    check_archive(path)  # This tells a locked file from a misnamed one.
    raise Unreadable(f"it is not a {path.suffix} file, whatever its name says")


def parse(data: bytes, format: anydoc.Format) -> anydoc.Document:
    try:
        return anydoc.to_document(data, format)
    except anydoc.EncryptedError:
        raise Unreadable(LOCKED) from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"it is too large or too deeply nested ({error.limit}); split it") from None


class Writer:
    """Adds anydoc's blocks to a draft."""

    def __init__(
        self,
        document: anydoc.Document,
        picture: Callable[[anydoc.Asset], bytes],
        *,
        bold_headings: bool = False,
        struck_is_raised: bool = False,
    ) -> None:
        self.draft, self._assets, self._picture = Draft(), document.assets, picture
        self._bold_headings, self._struck_is_raised = bold_headings, struck_is_raised
        self._marks = {note.id: f"[{number}]" for number, note in enumerate(document.notes, 1)}

    def add(self, blocks: Iterable[anydoc.Block], kind: BlockKind = "paragraph") -> None:
        for block, label, depth in _flattened(blocks):
            if block.table:
                self._add_table(block.table)
                continue
            text = self._text(block)
            labelled = f"{label} {text.strip()}" if text.strip() else ""
            is_bold_title = self._bold_headings and label != "-" and _is_bold(block) and could_be_heading(labelled)
            if any(TITLE in (inline.text or "") for inline in _inlines(block.content)):
                self.draft.add(labelled, 0)
            elif block.kind == "heading":
                self.draft.add(labelled, block.level)
            elif is_bold_title:
                self.draft.add(labelled, BOLD_HEADING_LEVEL + depth)
            else:
                self.draft.add(labelled, kind="code" if block.kind == "code_block" else "list_item" if label else kind)
            for description in _descriptions(block):
                self.draft.add(description, kind="figure")
            self._add_pictures([block])

    def _add_pictures(self, blocks: Iterable[anydoc.Block]) -> None:
        for block, _, _ in _flattened(blocks):
            for inline in _inlines(block.content):
                if inline.source and inline.source.asset_id is not None:
                    self.draft.add_picture(self._picture(self._assets[inline.source.asset_id]), _description(inline))

    def add_note(self, note: anydoc.Note) -> None:
        self.draft.add(f"{self._marks[note.id]} {self._joined(note.blocks)}", kind="note")

    def _add_table(self, table: anydoc.Table) -> None:
        cells = {
            (row, column): slot.cell
            for row, slots in enumerate(table.grid)
            for column, slot in enumerate(slots)
            if slot.cell
        }
        grid = [[self._joined(slot.cell.blocks) if slot.cell else "" for slot in slots] for slots in table.grid]
        has_long_cell = any(len(text) > MAX_CELL_CHARACTERS for texts in grid for text in texts)
        is_one_column = all(column == 0 for _, column in cells)
        if table.kind == "layout" or is_one_column or (has_long_cell and not table.header_rows):
            self.add(block for cell in cells.values() for block in cell.blocks)
            return
        spans = {at: (cell.row_span, cell.col_span) for at, cell in cells.items() if cell.row_span * cell.col_span > 1}
        top = [block for (row, _), cell in cells.items() if row == 0 for block in cell.blocks if self._text(block)]
        self.draft.add_table(table_of(grid, spans, table.header_rows or int(bool(top) and all(map(_is_bold, top)))))
        self._add_pictures(block for cell in cells.values() for block in cell.blocks)

    def _joined(self, blocks: Iterable[anydoc.Block]) -> str:
        """Returns the blocks of a cell or a note as one line."""
        texts = (
            text for block, label, _ in _flattened(blocks) for text in (label, self._text(block), *_descriptions(block))
        )
        return " ".join(" ".join(texts).split())

    def _text(self, block: anydoc.Block) -> str:
        if block.table:  # A nested table is read as its cell's text.
            rows = ([self._joined(slot.cell.blocks) for slot in slots if slot.cell] for slots in block.table.grid)
            return "; ".join(", ".join(filter(None, cells)) for cells in rows)
        if block.kind == "math":
            return from_latex(block.text or "")
        text = with_scripts(block.text or "".join(map(self._inline_text, _inlines(block.content))))
        return text if block.kind == "code_block" else text.replace("\t", " ").replace(TITLE, "")

    def _inline_text(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "math":
                return from_latex(inline.text or "")
            case "note_ref":
                return f" {self._marks.get(inline.note_id or '', '')}"
            case "line_break":
                return "\n"
            case "checkbox":
                return "☒ " if inline.checked else "☐ "
        is_raised = self._struck_is_raised and inline.style and inline.style.strike
        return (inline.text or "").join(RAISED) if is_raised else inline.text or ""


def _flattened(
    blocks: Iterable[anydoc.Block], label: str = "", depth: int = 0
) -> Iterator[tuple[anydoc.Block, str, int]]:
    """Opens quotations and lists. Yields each block with the number or bullet before it, and its depth in a list."""
    for block in blocks:
        if listed := block.list:
            style = _LIST_STYLES.get(listed.marker)
            for number, item in enumerate(listed.items, listed.start):
                marker = (item.marker_label or list_number(number, style)) if style else "-"
                yield from _flattened(item.blocks, marker, depth + 1)
        elif block.kind == "block_quote":
            yield from _flattened(block.blocks or [], label, depth)
        else:
            yield block, label, depth
        label = ""


def _inlines(content: list[anydoc.Inline] | None) -> Iterator[anydoc.Inline]:
    for inline in content or []:
        yield from _inlines(inline.content) if inline.kind == "link" else [inline]


def _is_bold(block: anydoc.Block) -> bool:
    runs = [inline for inline in _inlines(block.content) if (inline.text or "").strip()]
    return bool(runs) and all(run.style and run.style.bold for run in runs)


def _descriptions(block: anydoc.Block) -> list[str]:
    return list(filter(None, map(_description, _inlines(block.content))))


def _description(inline: anydoc.Inline) -> str:
    """A picture is indexed by its alternative text, unless that is only a file name."""
    return inline.alt if inline.alt and not _FILE_NAME.fullmatch(inline.alt) else ""
