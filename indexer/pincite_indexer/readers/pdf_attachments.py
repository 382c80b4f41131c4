"""Reads the files that are attached to a PDF, either to the whole document or to a spot on a page."""

from collections.abc import Iterator
from functools import partial
from io import RawIOBase
from typing import IO, Any, cast

import pymupdf
from pymupdf import mupdf

from pincite_indexer.readers.members import Member, read_members
from pincite_indexer.types import File, Part


def read_attachments(document: pymupdf.Document, file: File) -> Iterator[Part]:
    return read_members(file, _members(mupdf.pdf_specifics(document.this)))


def _members(pdf: Any) -> Iterator[Member]:
    seen = set()
    for specification in _file_specifications(pdf):
        streams = mupdf.pdf_dict_gets(specification, "EF")
        stream = mupdf.pdf_dict_getsa(streams, "UF", "F")
        if mupdf.pdf_is_stream(stream) and (number := mupdf.pdf_to_num(stream)) not in seen:
            seen.add(number)
            name = mupdf.pdf_to_text_string(mupdf.pdf_dict_getsa(specification, "UF", "F"))
            yield Member(name, partial(_open, stream))


def _file_specifications(pdf: Any) -> Iterator[Any]:
    """A file specification is the PDF dictionary that holds an attachment's name and its stream of bytes."""
    names = mupdf.pdf_load_name_tree(pdf, mupdf.pdf_new_name("EmbeddedFiles"))
    for index in range(mupdf.pdf_dict_len(names)):
        yield mupdf.pdf_dict_get_val(names, index)
    for page in range(mupdf.pdf_count_pages(pdf)):
        annotations = mupdf.pdf_dict_gets(mupdf.pdf_lookup_page_obj(pdf, page), "Annots")
        for index in range(mupdf.pdf_array_len(annotations)):
            if (specification := mupdf.pdf_dict_gets(mupdf.pdf_array_get(annotations, index), "FS")).m_internal:
                yield specification


class _Stream(RawIOBase):
    """Unpacks a stream a block at a time. PyMuPDF's `embfile_get` would unpack it whole, before it can be measured."""

    def __init__(self, stream: Any) -> None:
        self._stream = mupdf.pdf_open_stream(stream)

    def readinto(self, buffer: Any) -> int:
        return int(mupdf.fz_read(self._stream, mupdf.python_mutable_buffer_data(buffer), len(buffer)))


def _open(stream: Any) -> IO[bytes]:
    return cast(IO[bytes], _Stream(stream))
