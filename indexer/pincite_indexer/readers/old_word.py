"""Edits a .doc file before anydoc parses it, and reads what anydoc leaves out. The format's manual is [MS-DOC]."""

import io
import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import olefile

# These are character properties, which the manual calls sprms (section 2.6.1).
_DELETED = re.compile(rb"\x00\x08[\x01\x81]")  # sprmCFRMarkDel
_STRIKE = b"\x37\x08"  # sprmCFStrike
_RAISED = re.compile(rb"\x48\x2a\x01|\x45\x48[\x04-\x20]\x00")  # sprmCIss or sprmCHpsPos
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # A property's top three bits choose one. With None, a length follows.
_PAGE_BYTES = 512
_STRUCTURE = b"\x07\x13\x14\x15"  # These characters end a table's cell, and begin, divide and end a field.
_UNSEEN = re.compile(r"\x13[^\x13-\x15]*|[\x00-\x06\x08\x14\x15\x1f]")  # These are a field's formula, and anchors.
_EQUATION = "Equation Native".encode("utf-16-le")  # Each equation is an embedded object with a stream of this name.


class _Piece(NamedTuple):
    """The text is stored in pieces. Each is a range of bytes, with one or two bytes for a character."""

    start: int
    end: int
    width: int


def warning(data: bytes) -> str:
    return "its equations cannot be read in the .doc format; save it as .docx" if _EQUATION in data else ""


def prepared(data: bytes) -> tuple[bytes, list[str], list[str]]:
    """Returns the file without its tracked deletions, and then its comments and its running headers.

    Text cannot be inserted into this format, and anydoc reports that a run is struck through but not that it is raised.
    So the raised text, and no other, is restyled as struck through.
    """
    with olefile.OleFileIO(edited := io.BytesIO(data), write_mode=True) as container:
        document = bytearray(container.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<2xH6xH", document)
        if version < 0xC0 or flags & 0x100:  # The file is older than Word 97, or encrypted, which anydoc reports.
            return data, [], []
        table = container.openstream("1Table" if flags & 0x200 else "0Table").read()
        pieces = list(_pieces(document, table))
        for start, end, properties, stored in list(_runs(document, table)):  # Runs share properties, so read all first.
            if any(map(_DELETED.fullmatch, properties)):
                _erase(document, pieces, start, end)
            restyled = _raised_as_struck(properties)
            stored[: 1 + len(restyled)] = bytes([len(restyled)]) + restyled
        container.write_stream("WordDocument", bytes(document))
    return edited.getvalue(), *_comments_and_headers(document, pieces)


def _pieces(document: bytearray, table: bytes) -> Iterator[_Piece]:
    """Reads the piece table (PlcPcd), which comes after any number of property lists (Prc)."""
    (at,) = struct.unpack_from("<I", document, 0x1A2)
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = struct.unpack_from("<I", table, at + 1)[0] // 12
    numbers = struct.unpack_from(f"<{count + 1}I" + "2xI2x" * count, table, at + 5)
    for (first, last), place in zip(pairwise(numbers[: count + 1]), numbers[count + 1 :], strict=True):
        start, width = ((place - 2**30) // 2, 1) if place & 2**30 else (place, 2)
        yield _Piece(start, start + width * (last - first), width)


def _runs(document: bytearray, table: bytes) -> Iterator[tuple[int, int, list[bytes], memoryview]]:
    """Yields the range of bytes of each formatted run of text, its properties, and where those are stored."""
    start, size = struct.unpack_from("<II", document, 0xFA)  # This locates PlcBteChpx, the list of format pages.
    for number in struct.unpack_from(f"<{size // 8}I", table, start + 4 * (size // 8 + 1)):
        # A page (ChpxFkp) ends with its number of runs. It lists their edges, and then where their properties are.
        page = memoryview(document)[number * _PAGE_BYTES :][:_PAGE_BYTES]
        edges = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for (first, last), offset in zip(pairwise(edges), page[4 * len(edges) :], strict=False):
            if offset:
                yield first, last, list(_properties(page[2 * offset :])), page[2 * offset :]


def _properties(stored: memoryview) -> Iterator[bytes]:
    rest = bytes(stored[1 : 1 + stored[0]])
    while len(rest) > 2:
        size = 2 + (_OPERAND_BYTES[rest[1] >> 5] or 1 + rest[2])
        yield rest[:size]
        rest = rest[size:]


def _erase(document: bytearray, pieces: list[_Piece], start: int, end: int) -> None:
    """Overwrites a run with null characters, which anydoc skips."""
    for piece in pieces:
        for at in range(max(start, piece.start), min(end, piece.end, len(document)), piece.width):
            if document[at] not in _STRUCTURE or any(document[at + 1 : at + piece.width]):
                document[at : at + piece.width] = bytes(piece.width)


def _raised_as_struck(properties: list[bytes]) -> bytes:
    kept = (each for each in properties if not each.startswith(_STRIKE))
    return b"".join(_STRIKE + b"\x01" if _RAISED.fullmatch(each) else each for each in kept)


def _comments_and_headers(document: bytearray, pieces: list[_Piece]) -> tuple[list[str], list[str]]:
    """The text is the body, the footnotes, the headers, an unused part and the comments, counted in UTF-16 units."""
    units = b"".join(
        document[start:end] if width == 2 else document[start:end].decode("cp1252", "replace").encode("utf-16-le")
        for start, end, width in pieces
    )
    *_, headers, _, comments = pairwise(accumulate(struct.unpack_from("<5I", document, 0x4C)))

    def paragraphs(first: int, last: int) -> list[str]:
        text = _UNSEEN.sub("", units[2 * first : 2 * last].decode("utf-16-le", "replace")).replace("\x1e", "-")
        return [" ".join(line.split()) for line in re.split("[\r\x07]", text) if line.strip()]

    return paragraphs(*comments), paragraphs(*headers)
