"""A reader turns one kind of file into parts. To add a format, write `read(path)` and list it here."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from pincite_indexer.types import Part

Reader = Callable[[Path], Iterator[Part]]

# Named rather than imported, so that a folder of notes does not pay for loading the PDF library.
READERS = {
    "pdf:read": ".pdf",
    "text:read_markdown": ".md .markdown .mdx",
    "text:read_plain": ".txt .text .rst",
}
_BY_SUFFIX = {suffix: name for name, suffixes in READERS.items() for suffix in suffixes.split()}


def can_read(path: Path) -> bool:
    return path.suffix.lower() in _BY_SUFFIX


def reader_for(path: Path) -> Reader:
    module, function = _BY_SUFFIX[path.suffix.lower()].split(":")
    reader: Reader = getattr(import_module(f"{__name__}.{module}"), function)
    return reader
