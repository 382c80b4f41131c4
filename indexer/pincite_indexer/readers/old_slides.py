"""Reads the slides of a .ppt file, which is a tree of binary records. The format's manual is [MS-PPT].

anydoc reads this format too, but it runs the slides together, and does not tell a power from other text.
"""

import io
import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import olefile

from pincite_indexer.readers.draft import Draft
from pincite_indexer.readers.notation import LOWERED, RAISED, with_scripts
from pincite_indexer.readers.office import DAMAGED, LOCKED
from pincite_indexer.readers.structure import table_of
from pincite_indexer.tables import Table
from pincite_indexer.types import Unreadable

# These are types of record (section 2.13.24).
_SLIDE_ATOM, _SLIDE_ENTRY, _SLIDE_LIST = 0x03EF, 0x03F3, 0x0FF0
_TEXT_HEADER, _WIDE_TEXT, _NARROW_TEXT, _TEXT_STYLE = 0x0F9F, 0x0FA0, 0x0FA8, 0x0FA1
_GROUP, _ANCHOR, _MORE_PROPERTIES = 0xF003, 0xF00F, 0xF122  # These are records of shapes, from [MS-ODRAW].
_PICTURE_ENTRY, _PROPERTIES = 0xF007, 0xF00B
_TABLE_PROPERTY, _PICTURE_PROPERTY = 0x039F, 0x4104
_SLIDES, _NOTES = 0, 2  # These are instances of the slide list.
_TITLES, _BULLETED = (0, 6), (1, 7, 8)  # These are types of text.
_OVERLAP = 8  # Rounding may make neighbouring cells overlap by this many of the 576 units in an inch.
_ENCRYPTED = 0xF3D1C4DF
# A style starts with a mask, which says which fields follow it. Each pair is a field's bits and its size in bytes.
_BEFORE_TABS = [(0xF, 2), (0x20, 4), *((1 << bit, 2) for bit in (4, 6, 7, 8, 10, 11, 12, 13, 14, 15))]
_AFTER_TABS = [(0x10000, 2), (0xE0000, 2), (0x200000, 2)]
_BEFORE_POSITION = [(0xFFFF, 2), (0x40000, 4), *((1 << bit, 2) for bit in (16, 17, 21, 22, 23))]
_HAS_TABS, _HAS_POSITION = 0x100000, 0x80000


class _Record(NamedTuple):
    type: int
    instance: int
    body: memoryview
    is_container: bool


def drafts(data: bytes) -> list[Draft]:
    """Returns a draft of each slide: its title, its other text, its pictures, its tables and the speaker's notes."""
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as container:
            token, last_edit = struct.unpack_from("<12xII", container.openstream("Current User").read())
            stream = memoryview(container.openstream("PowerPoint Document").read())
            stored = memoryview(container.openstream("Pictures").read() if container.exists("Pictures") else b"")
        if token == _ENCRYPTED:
            raise Unreadable(LOCKED)
        objects = _objects(stream, last_edit)
        document = objects[struct.unpack_from("<24xI", stream, last_edit)[0]]
        notes = dict(_pages(document, objects, _NOTES))
        entries = (atom for atom in _atoms(document) if atom.type == _PICTURE_ENTRY)
        pictures = {number: _picture(entry, stored) for number, entry in enumerate(entries, 1)}
        return [_draft(atoms, notes, pictures) for _, atoms in _pages(document, objects, _SLIDES)]
    except struct.error, LookupError, OSError, RecursionError:
        raise Unreadable(DAMAGED) from None


def _record(data: memoryview, at: int) -> _Record:
    flags, type, size = struct.unpack_from("<HHI", data, at)
    return _Record(type, flags >> 4, data[at + 8 :][:size], flags & 0xF == 0xF)


def _children(parent: _Record) -> Iterator[_Record]:
    at = 0
    while at + 8 <= len(parent.body):
        yield (child := _record(parent.body, at))
        at += 8 + len(child.body)


def _atoms(record: _Record) -> list[_Record]:
    """Returns the leaves of a record's tree. A table stays whole."""
    if not record.is_container or _is_table(record):
        return [record]
    return [atom for child in _children(record) for atom in _atoms(child)]


def _is_table(record: _Record) -> bool:
    """A table is a group of shapes, the first of which has a table's property."""
    return record.type == _GROUP and any(
        _TABLE_PROPERTY in _properties(atom)
        for first in islice(_children(record), 1)
        for atom in _children(first)
        if atom.type == _MORE_PROPERTIES
    )


def _properties(atom: _Record) -> dict[int, int]:
    """A shape's property takes six bytes: two for its ID, and four for its value."""
    return dict(struct.iter_unpack("<HI", atom.body[: 6 * atom.instance]))


def _objects(stream: memoryview, edit: int) -> dict[int, _Record]:
    """Each save may append to the file, with a directory of the objects that it changed. The newest version counts."""
    offsets: dict[int, int] = {}
    while edit:
        previous, directory = struct.unpack_from("<16xII", stream, edit)
        numbers = (number for (number,) in struct.iter_unpack("<I", _record(stream, directory).body))
        for entry in numbers:
            count, first = divmod(entry, 2**20)
            for identifier, offset in zip(range(first, first + count), numbers, strict=False):
                offsets.setdefault(identifier, offset)
        edit = previous if previous < edit else 0
    return {identifier: _record(stream, at) for identifier, at in offsets.items() if at + 8 <= len(stream)}


def _pages(document: _Record, objects: dict[int, _Record], instance: int) -> Iterator[tuple[int, list[_Record]]]:
    """Yields the ID and the atoms of each slide or page of notes. A placeholder's text may be in the list itself."""
    lists = (each for each in _children(document) if (each.type, each.instance) == (_SLIDE_LIST, instance))
    for entry, *outline in _groups((record for each in lists for record in _children(each)), _SLIDE_ENTRY):
        reference, identifier = struct.unpack_from("<I8xI", entry.body)
        yield identifier, outline + _atoms(objects[reference])


def _groups(records: Iterable[_Record], opening: int) -> list[list[_Record]]:
    """Groups each record of the type `opening` with those that follow it."""
    groups: list[list[_Record]] = [[]]
    for record in records:
        if record.type == opening:
            groups.append([])
        groups[-1].append(record)
    return groups[1:]


def _picture(entry: _Record, stored: memoryview) -> memoryview:
    """An entry gives the place of a record, which holds one or two IDs of 16 bytes, a tag, and then a picture file."""
    at = int.from_bytes(entry.body[28:32], "little")
    if at + 8 > len(stored):  # The picture has been deleted.
        return memoryview(b"")
    record = _record(stored, at)
    return record.body[33 if record.instance % 2 else 17 :]


def _draft(atoms: list[_Record], notes: dict[int, list[_Record]], pictures: dict[int, memoryview]) -> Draft:
    draft = Draft()
    for type, text in sorted(_paragraphs(atoms), key=lambda paragraph: paragraph[0] not in _TITLES):
        if type in _TITLES:
            draft.add(text, 2)
        elif type in _BULLETED:
            draft.add(f"- {text}", kind="list_item")
        else:
            draft.add(text)
    for atom in atoms:
        if atom.type == _PROPERTIES and (shown := _properties(atom).get(_PICTURE_PROPERTY, 0)) in pictures:
            draft.add_picture(bytes(pictures[shown]))
    for group in filter(_is_table, atoms):
        draft.add_table(_table(group))
    for atom in atoms:
        if atom.type == _SLIDE_ATOM:
            for _, text in _paragraphs(notes.get(struct.unpack_from("<16xI", atom.body)[0], [])):
                draft.add(text, kind="note")
    return draft


def _table(group: _Record) -> Table:
    """Each cell is a shape, whose edges give its row and column. A border is a shape with no area."""
    cells = {}
    for atoms in map(_atoms, islice(_children(group), 1, None)):
        for left, top, right, bottom in (struct.unpack("<4i", atom.body) for atom in atoms if atom.type == _ANCHOR):
            if left < right and top < bottom:
                cells[top, left, bottom, right] = " ".join(" ".join(text for _, text in _paragraphs(atoms)).split())
    tops, lefts = (sorted({edges[side] for edges in cells}) for side in (0, 1))
    grid, spans = [[""] * len(lefts) for _ in tops], {}
    for (top, left, bottom, right), text in cells.items():
        if text:
            row, column = tops.index(top), lefts.index(left)
            grid[row][column] = text
            span = bisect_left(tops, bottom - _OVERLAP) - row, bisect_left(lefts, right - _OVERLAP) - column
            if min(span) > 0 and max(span) > 1:
                spans[row, column] = span
    return table_of(grid, spans, 0)


def _paragraphs(atoms: list[_Record]) -> Iterator[tuple[int, str]]:
    """Yields each paragraph with its type of text. A text box is a header, then its text, and then perhaps a style."""
    for group in _groups(atoms, _TEXT_HEADER):
        box = {atom.type: bytes(atom.body) for atom in group}
        units = box.get(_WIDE_TEXT) or box.get(_NARROW_TEXT, b"").decode("latin-1").encode("utf-16-le")
        marked = "".join(_runs(units, box[_TEXT_STYLE])) if _TEXT_STYLE in box else units.decode("utf-16-le", "replace")
        for text in with_scripts(marked).replace("\v", "\n").replace("\t", " ").replace("\xa0", " ").split("\r"):
            if text.strip() not in ("", "*"):  # An asterisk stands in for the slide's number or the date.
                yield box[_TEXT_HEADER][0], text.strip()


def _runs(units: bytes, style: bytes) -> Iterator[str]:
    """Yields the runs of a UTF-16 text, marked if raised or lowered. The paragraphs' styles are skipped first."""
    at = covered = 0
    while covered <= len(units) and at < len(style):  # The styles cover one character more than the text has.
        count, mask = struct.unpack_from("<I2xI", style, at)
        at += 10 + _size(mask, _BEFORE_TABS)
        if mask & _HAS_TABS:
            at += 2 + 4 * struct.unpack_from("<H", style, at)[0]
        at, covered = at + _size(mask, _AFTER_TABS), covered + 2 * count
    while units and at < len(style):
        count, mask = struct.unpack_from("<II", style, at)
        at, position = at + 8 + _size(mask, _BEFORE_POSITION), 0
        if mask & _HAS_POSITION:
            at, position = at + 2, struct.unpack_from("<h", style, at)[0]
        text, units = units[: 2 * count].decode("utf-16-le", "replace"), units[2 * count :]
        marks = RAISED if position > 0 else LOWERED if position < 0 else ("", "")
        yield "\r".join(line.join(marks) for line in text.split("\r"))
    yield units.decode("utf-16-le", "replace")


def _size(mask: int, fields: list[tuple[int, int]]) -> int:
    return sum(size for bits, size in fields if mask & bits)
