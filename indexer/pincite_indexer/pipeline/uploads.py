"""Saves uploaded files in the store's own folder, where they are then indexed."""

import filecmp
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Literal

from pincite_gateway.arguments import check_type
from pincite_gateway.clients import current_client
from pincite_gateway.errors import InvalidRequest, StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer import readers
from pincite_indexer.catalog import Catalog
from pincite_indexer.metadata import GivenMetadata
from pincite_indexer.sources.paths import printable
from pincite_indexer.sources.skipping import SAMPLE_BYTES, looks_like_text, why_skipped, with_remedy

Choice = Literal["replace", "both", "discard"]
WAITING = ".waiting"  # No sync looks into a hidden folder.
_one_at_a_time = threading.Lock()


class Uploads:
    """The uploads of the current client. A bound one has a folder to itself, and its metadata is set on each."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._client = catalog, current_client.get()
        self.folder = catalog.locations.uploads / (f"@{self._client.name}" if self._client.binding else "")

    def keep(self, sent_name: str, data: bytes, metadata: GivenMetadata | None = None, *, replace: bool) -> Path:
        """Save an upload, and return where it now is.

        Without `replace`, it waits for the user's choice if a different file has its name and could be read.
        """
        name = safe_path(sent_name)
        with _changing(name):
            file, draft = self.folder / name, self.folder / ".arriving"
            make_private_folder(self._catalog.locations.uploads)
            make_private_folder(self.folder)
            draft.write_bytes(data)
            has_failed = (document := self._catalog.documents.at(str(file))) and document.error
            if replace or has_failed or not file.exists() or filecmp.cmp(draft, file, shallow=False):
                return self._place(draft, file, metadata or {})
            make_private_folder((waiting := self.folder / WAITING / name).parent)
            return draft.replace(waiting)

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
                place = file if choice == "replace" else next(each for each in numbered if not each.exists())
                self._place(new, place, self._catalog.assignments.at(str(file)))

    def _place(self, new: Path, file: Path, metadata: GivenMetadata) -> Path:
        """The metadata is set first, so that no sync can find the file without it."""
        if metadata := {**metadata, **self._client.binding}:
            self._catalog.assignments.assign([str(file)], metadata)
        make_private_folder(file.parent)
        return new.replace(file)


def check_upload(name: str, data: bytes) -> None:
    check_type("name", name, str, "a file's name")
    check_type("data", data, bytes, "a file's bytes")
    if cause := why_refused(name, data):
        raise InvalidRequest(f"Cannot add {printable(name)[:200]}: {cause}.", param="file")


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
    reserved = re.fullmatch(
        r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|~\$.*|@.*", stem
    )  # A bound client's folder has an @.
    return "_" * bool(reserved) + stem + Path(name).suffix[:12]


@contextmanager
def _changing(name: Path) -> Iterator[None]:
    try:
        with _one_at_a_time:
            yield
    except OSError as error:
        raise StoreError(f"Cannot keep {name}: {error.strerror}. Check the store's disk.") from None
