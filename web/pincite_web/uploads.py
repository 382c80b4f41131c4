"""Saves the files that are dropped on the library page in the store's own folder, where they are then indexed.

An upload overwrites nothing by itself. If a different file has its name, it waits until the user has chosen.
"""

import filecmp
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Literal

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer import readers
from pincite_indexer.sources.skipping import SAMPLE_BYTES, looks_like_text, why_skipped, with_remedy

Choice = Literal["replace", "both", "discard"]
WAITING = ".waiting"  # No sync looks into a hidden folder.
_one_at_a_time = threading.Lock()


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, sent_name: str, data: bytes, may_replace: Callable[[Path], bool]) -> Path:
        """Save an upload, and return where it now is."""
        name = safe_path(sent_name)
        with _changing(name):
            file, draft = self.folder / name, self.folder / ".arriving"
            make_private_folder(self.folder)
            draft.write_bytes(data)
            if file.exists() and filecmp.cmp(draft, file, shallow=False):
                draft.unlink()
                return file
            if file.exists() and not may_replace(file):
                file = self.folder / WAITING / name
            make_private_folder(file.parent)
            return draft.replace(file)

    def waiting(self) -> list[str]:
        """The names of the uploads that wait for a choice."""
        folder = self.folder / WAITING
        return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())

    def settle(self, name: str, choice: Choice) -> None:
        with _changing(Path(name)):
            if name not in self.waiting():  # A second click has nothing left to do.
                return
            new, file = self.folder / WAITING / name, self.folder / name
            numbered = (file.with_stem(f"{file.stem} ({number})") for number in count(2))
            if choice == "discard":
                new.unlink()
            else:
                make_private_folder(file.parent)
                new.replace(file if choice == "replace" else next(each for each in numbered if not each.exists()))


def why_refused(sent_name: str, data: bytes) -> str | None:
    """A file that was chosen by itself is taken if it can be read. One in a folder is skipped as in a sync."""
    name, inner = safe_path(sent_name), _parts(sent_name)[1:]
    if cause := next(filter(None, map(why_skipped, inner)), None):
        return f"skipped ({cause}); add it by itself if you want it"
    if readers.can_read(name.name) or (name.name and not name.suffix and looks_like_text(data[:SAMPLE_BYTES])):
        return None
    return with_remedy("unsupported type")


def safe_path(sent_name: str) -> Path:
    """Where an upload goes within the folder, in a form that every file system takes."""
    return Path(*map(_safe, _parts(sent_name)))


def _parts(sent_name: str) -> list[str]:
    """A file of a dropped folder keeps the folders above it. Of any other path, only the last part counts."""
    parts = re.split(r"[/\\]", sent_name)
    return parts if all(part.strip(". ") and ":" not in part for part in parts[:-1]) else parts[-1:]


def _safe(name: str) -> str:
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", name).lstrip(". ").rstrip()
    stem = Path(name).stem.encode(errors="replace")[:180].decode(errors="ignore")
    reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|~\$.*", stem)
    return "_" * bool(reserved) + stem + Path(name).suffix[:12]


@contextmanager
def _changing(name: Path) -> Iterator[None]:
    try:
        with _one_at_a_time:
            yield
    except OSError as error:
        raise StoreError(f"Cannot keep {name}: {error.strerror}. Check the store's disk.") from None
