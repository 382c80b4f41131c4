"""Edits .doc and RTF files before anydoc parses them, to keep what anydoc's model leaves out."""

import io
import re
import struct

import olefile

from pincite_indexer.readers.notation import LOWERED, RAISED

# This matches a control word with those that follow it, and then the text up to the next change of format.
_RTF_RUN = (
    rb"(\\(%s)\b ?+(?:[\r\n]|\\(?!nosupersub|plain|u-?\d)[a-z]+-?\d* ?)*+)((?:[^\\{}]|\\'\w\w|\\u-?\d+|\\[~_-])+)"
)
_RTF_SCRIPT = re.compile(_RTF_RUN % rb"super|sub|up[1-9]\d*")
_RTF_DELETED = re.compile(_RTF_RUN % rb"deleted")

# These are character properties of [MS-DOC] 2.6.1: sprmCFStrike, and sprmCIss or sprmCHpsPos set to raise the text.
_STRUCK = b"\x37\x08\x01"
_ANY_STRIKE = re.compile(rb"\x37\x08[\x01\x81]")
_RAISED = re.compile(rb"\x48\x2a\x01|\x45\x48[\x04-\x20]\x00")
_PAGE_BYTES = 512
_EQUATION = "Equation Native".encode("utf-16-le")  # Each equation is an embedded object with a stream of this name.


def prepared_rtf(data: bytes) -> bytes:
    """Marks powers and indices, and drops deleted text. Comments become footnotes, which RTF writes in the same way."""
    data = _RTF_DELETED.sub(rb"\1", data)
    return _RTF_SCRIPT.sub(_marked, data).replace(rb"{\*\annotation", rb"{\footnote")


def _marked(found: re.Match[bytes]) -> bytes:
    opening, closing = (rb"{\uc0\u%d }" % (ord(mark) - 2**16) for mark in (LOWERED if found[2] == b"sub" else RAISED))
    return found[1] + opening + found[3] + closing


def warning_for_doc(data: bytes) -> str:
    return "its equations cannot be read in the .doc format; save it as .docx" if _EQUATION in data else ""


def raised_as_struck(data: bytes) -> bytes:
    """Restyles a .doc file so that its raised text, and no other, is struck through.

    Text cannot be inserted into this format, and anydoc reports that a run is struck through but not that it is raised.
    """
    with olefile.OleFileIO(edited := io.BytesIO(data), write_mode=True) as container:
        document = bytearray(container.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<2xH6xH", document)
        if version < 0xC0 or flags & 0x100:  # The file is older than Word 97, or encrypted, which anydoc reports.
            return data
        start, size = struct.unpack_from("<II", document, 0xFA)  # This locates PlcBteChpx, the list of format pages.
        table, count = container.openstream("1Table" if flags & 0x200 else "0Table").read(), size // 8
        for number in struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1)):
            _restyle(memoryview(document)[number * _PAGE_BYTES :][:_PAGE_BYTES])
        container.write_stream("WordDocument", bytes(document))
        return edited.getvalue()


def _restyle(page: memoryview) -> None:
    """A page (ChpxFkp) ends with its number of runs. It lists their edges, and then where each run's properties are."""
    runs = page[-1]
    for at in {2 * offset for offset in page[4 * (runs + 1) :][:runs] if offset}:
        properties = page[at + 1 :][: page[at]]
        others, is_raised = _RAISED.subn(b"", _ANY_STRIKE.sub(b"", properties))
        restyled = others + _STRUCK if is_raised else others
        properties[: len(restyled)], page[at] = restyled, len(restyled)
