"""Edits an RTF file before anydoc parses it, to keep what anydoc's model leaves out."""

import re

from pincite_indexer.readers.notation import LOWERED, RAISED

# This matches a control word with those that follow it, and then the text up to the next change of format.
_RTF_RUN = (
    rb"(\\(%s)\b ?+(?:[\r\n]|\\(?!nosupersub|plain|u-?\d)[a-z]+-?\d* ?)*+)((?:[^\\{}]|\\'\w\w|\\u-?\d+|\\[~_-])+)"
)
_RTF_SCRIPT = re.compile(_RTF_RUN % rb"super|sub|up[1-9]\d*")
_RTF_DELETED = re.compile(_RTF_RUN % rb"deleted")


def prepared(data: bytes) -> bytes:
    """Marks powers and indices, and drops deleted text. Comments become footnotes, which RTF writes in the same way."""
    data = _RTF_DELETED.sub(rb"\1", data)
    return _RTF_SCRIPT.sub(_marked, data).replace(rb"{\*\annotation", rb"{\footnote")


def _marked(found: re.Match[bytes]) -> bytes:
    opening, closing = (rb"{\uc0\u%d }" % (ord(mark) - 2**16) for mark in (LOWERED if found[2] == b"sub" else RAISED))
    return found[1] + opening + found[3] + closing
