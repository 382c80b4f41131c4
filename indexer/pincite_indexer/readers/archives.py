"""Office files and EPUBs are ZIP archives, which can hold far more than their size suggests."""

import zipfile
from pathlib import Path

from pincite_indexer.types import Unreadable

MAX_UNPACKED_BYTES = 2**30
_OLE = b"\xd0\xcf\x11\xe0"


def check_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        with path.open("rb") as file:
            start = file.read(4)
        if start == _OLE:
            raise Unreadable("it has a password, or is in an old Office format; save a copy with neither") from None
        raise Unreadable(
            "it is cut short" if start[:2] == b"PK" else f"it is not a {path.suffix} file, whatever its name says"
        ) from None
    if size > MAX_UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to {size >> 20:,} MiB, over the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB")
