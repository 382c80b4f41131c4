"""Saves the files that are dropped on the library page in the store's own folder, where they are then indexed."""

import re
import threading
from itertools import count
from pathlib import Path

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer import readers
from pincite_indexer.sources.skipping import SAMPLE_BYTES, looks_like_text

_one_at_a_time = threading.Lock()


def keep_uploads(folder: Path, files: list[tuple[str, bytes]]) -> list[str]:
    """Save each file of a type that can be read, and return the names of the others."""
    refused = []
    with _one_at_a_time:
        for name, data in ((_safe(name), data) for name, data in files):
            if readers.can_read(name) or (not Path(name).suffix and name and looks_like_text(data[:SAMPLE_BYTES])):
                _keep(folder, name, data)
            else:
                refused.append(name)
    return refused


def _keep(folder: Path, name: str, data: bytes) -> None:
    """Save one upload. If a different file has its name, add a number to the name, and overwrite nothing."""
    try:
        make_private_folder(folder)
        for number in count(1):
            file = folder / (name if number == 1 else f"{Path(name).stem} ({number}){Path(name).suffix}")
            if not file.exists():
                draft = folder / ".arriving"
                draft.write_bytes(data)
                draft.replace(file)
            if file.read_bytes() == data:
                return
    except OSError as error:
        raise StoreError(f"Cannot keep {name}: {error.strerror}. Check the store's disk.") from None


def _safe(name: str) -> str:
    """The last part of whatever path the browser sent, in a form that every file system takes."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1]).lstrip(". ").rstrip()
    stem = Path(name).stem.encode(errors="replace")[:180].decode(errors="ignore")
    reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|~\$.*", stem)
    return "_" * bool(reserved) + stem + Path(name).suffix[:12]
