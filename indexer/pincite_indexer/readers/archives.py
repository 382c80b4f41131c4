"""Reads ZIP archives. Office files and EPUBs are ZIP archives too, and can hold far more than their size suggests."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from pincite_indexer.readers.members import MAX_UNPACKED_BYTES, Member, read_members
from pincite_indexer.types import File, Part, Unreadable

OLE = b"\xd0\xcf\x11\xe0"  # The old Office formats, and locked files of the new ones, begin with these bytes.
_ENCRYPTED = 1  # This is the bit of an entry's flags that says it has a password.


def read_zip(file: File) -> Iterator[Part]:
    with _opened(file.path) as archive:
        members = (
            Member(entry.filename, partial(_open_entry, archive, entry), entry.file_size)
            for entry in archive.infolist()
            # macOS keeps each file's icon and attributes in a folder of its own.
            if not entry.filename.endswith("/") and not entry.filename.startswith("__MACOSX/")
        )
        yield from read_members(file, members)


def check_archive(path: Path) -> None:
    with _opened(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to {size >> 20:,} MiB, over the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB")


def picture_in(archive: zipfile.ZipFile, name: str) -> bytes:
    """A picture that is missing or damaged is empty, so that it does not cost a document its text."""
    try:
        return archive.read(name)
    except KeyError, zipfile.BadZipFile, zlib.error:
        return b""


def _opened(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        with path.open("rb") as file:
            start = file.read(4)
        if start == OLE:
            raise Unreadable("it has a password, or is in an old Office format; save a copy with neither") from None
        raise Unreadable(
            "it is cut short" if start[:2] == b"PK" else f"it is not a {path.suffix} file, whatever its name says"
        ) from None


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED:
        raise Unreadable("it has a password; unpack the archive")
    # With bzip2 or LZMA, `zipfile` puts no limit on what one read unpacks, so the bytes could not be counted in time.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("it is compressed by a method other than Deflate; unpack the archive")
    return archive.open(entry)
