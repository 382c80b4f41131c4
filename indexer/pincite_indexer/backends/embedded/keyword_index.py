"""The keyword index: BM25 in Tantivy, over chunks and over pages. It is derived from the catalog."""

import logging
import shutil
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

import orjson
import tantivy

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer import store_folder
from pincite_indexer.backends.embedded import keyword_entries, keyword_writing
from pincite_indexer.backends.embedded.keyword_entries import SCHEMA
from pincite_indexer.backends.embedded.keyword_snapshot import Snapshot
from pincite_indexer.backends.embedded.keyword_writing import LEVELS, SEGMENT_FILES
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark

log = logging.getLogger("pincite")

VERSION = 3  # Raise this when keywords/ or terms.py changes. An index of another version is rebuilt.
REBUILD_BELOW_CHUNKS = 2_000  # An index this small is quick to build, so it is rebuilt after any deletion.
MAX_DELETED_SHARE = 0.05  # A larger index is rebuilt once its deleted entries exceed this share of its chunks.
CHECKED_BYTES = 2**18


class _Opened(NamedTuple):
    indexes: list[tantivy.Index]
    watermark: Watermark
    languages: list[str]
    deleted: int = 0  # This counts the entries that Tantivy has marked as deleted, and still stores.


class KeywordIndex:
    def __init__(self, catalog: Catalog, store: Path) -> None:
        self._catalog = catalog
        self._folder = store / store_folder.KEYWORDS
        self._manifest_file = self._folder / "watermark.json"
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def catch_up(self, *, wait: bool = True) -> Snapshot:
        """Bring the index up to date with the catalog. Without `wait`, use the old index if another thread is busy."""
        snapshot, now = self._snapshot, self._catalog.database.watermark()
        if snapshot and snapshot.watermark == now:
            return snapshot
        if not self._lock.acquire(blocking=wait or snapshot is None):
            return cast("Snapshot", snapshot)
        try:
            if snapshot and snapshot is self._snapshot and self._has_same_text(snapshot.watermark, now):
                snapshot = self._snapshot = snapshot._replace(watermark=now)
                return snapshot
            opened = self._open()
            if opened is None or not self._has_same_text(opened.watermark, now):
                opened = self._locked_update(wait=wait or opened is None, may_rebuild=wait) or opened
            return self._take_snapshot(cast("_Opened", opened))
        finally:
            self._lock.release()

    def scrub(self) -> None:
        """Rewrite the index so that no word of a deleted entry stays on the disk."""
        with self._lock:
            self._take_snapshot(cast("_Opened", self._locked_update(wait=True, purge=True)))

    def sweep(self) -> None:
        """Delete the files that the index no longer uses, which may hold the words of removed documents.

        Windows cannot delete a file that a search has mapped into memory, so Tantivy may have had to leave some.
        """
        from filelock import FileLock

        with FileLock(self._folder.with_suffix(".lock")):
            if left := [file for level in LEVELS for file in keyword_writing.sweep(self._folder / level)]:
                log.warning(
                    "Another process has %s open, which may hold removed text. The next `pincite index` deletes it.",
                    left[0],
                )

    def _take_snapshot(self, opened: _Opened) -> Snapshot:
        searchers = {level: index.searcher() for level, index in zip(LEVELS, opened.indexes, strict=True)}
        self._snapshot = Snapshot(searchers, tuple(opened.languages), opened.watermark)
        return self._snapshot

    def _locked_update(self, *, wait: bool, may_rebuild: bool = True, purge: bool = False) -> _Opened | None:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._folder.with_suffix(".lock"), -1 if wait else 0):
                return self._update(may_rebuild=may_rebuild, purge=purge)
        except Timeout:
            return None
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot write the keyword index {self._folder}: {error}. Check the disk.") from error

    def _has_same_text(self, then: Watermark, now: Watermark) -> bool:
        """Whether the catalog's text is still as it was then. New vectors do not matter to this index."""
        return (then.chunks, then.removals) == (now.chunks, now.removals) and self._catalog.database.has_passed(then)

    def _open(self) -> _Opened | None:
        """Open the index, or return None if it is missing, damaged, or from another catalog."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = orjson.loads(self._manifest_file.read_bytes())
            watermark = Watermark(*manifest["watermark"])
            sound = all(manifest["checksums"].get(name, found) == found for name, found in self._checksums().items())
            if sound and manifest["version"] == VERSION and self._catalog.database.has_passed(watermark):
                indexes = [keyword_entries.configured(tantivy.Index.open(str(self._folder / each))) for each in LEVELS]
                return _Opened(indexes, watermark, manifest["languages"], manifest["deleted"])
        return None

    def _create(self) -> _Opened:
        shutil.rmtree(self._folder, ignore_errors=True)
        make_private_folder(self._folder)
        indexes = []
        for folder in (self._folder / level for level in LEVELS):
            folder.mkdir(parents=True, exist_ok=True)  # On Windows, a folder survives rmtree if a file in it is open.
            indexes.append(keyword_entries.configured(tantivy.Index(SCHEMA, str(folder))))
        return _Opened(indexes, Watermark(), [])

    def _checksums(self) -> dict[str, int]:
        """Checksum the start of each file, since Tantivy checks only their ends. Reading them whole would be slow."""
        found = {}
        for file in self._folder.glob(f"*/{SEGMENT_FILES}"):  # A segment's files never change once they are written.
            with suppress(FileNotFoundError), file.open("rb") as stream:
                found[file.name] = zlib.crc32(stream.read(CHECKED_BYTES))
        return found

    def _update(self, *, may_rebuild: bool, purge: bool) -> _Opened:
        old, new = self._open() or self._create(), self._catalog.database.watermark()
        deleted = old.deleted + new.removals - old.watermark.removals
        # Deleted entries still count in BM25's statistics, so rebuild the index before they distort the scores.
        size = self._catalog.documents.count_chunks()
        if deleted and (size < REBUILD_BELOW_CHUNKS or (may_rebuild and deleted > MAX_DELETED_SHARE * size)):
            old, deleted = _Opened(old.indexes, Watermark(), []), 0
        languages = sorted({*old.languages, *keyword_writing.advance(self._catalog, old.indexes, old.watermark, new)})
        if purge:
            keyword_writing.purge(self._catalog, old.indexes, self._folder)
            deleted = 0
        manifest = {"version": VERSION, "watermark": list(new), "languages": languages, "deleted": deleted}
        draft = self._manifest_file.with_suffix(".draft")
        draft.write_bytes(orjson.dumps(manifest | {"checksums": self._checksums()}))
        draft.replace(self._manifest_file)
        return _Opened(old.indexes, new, languages, deleted)
