"""The keyword index: BM25 in Tantivy, over chunks and over pages. It is derived from the catalog."""

import logging
import shutil
import threading
import zlib
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import orjson
import tantivy

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer import store_folder
from pincite_indexer.backends.embedded import keyword_entries, keyword_writing
from pincite_indexer.backends.embedded.keyword_entries import SCHEMA
from pincite_indexer.backends.embedded.keyword_snapshot import Snapshot
from pincite_indexer.backends.embedded.keyword_writing import LEVELS, Shard
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark

log = logging.getLogger("pincite")

VERSION = 4  # Raise this when keywords/ or terms.py changes. An index of another version is rebuilt.
REWRITE_BELOW_CHUNKS = 2_000  # An index this small is quick to write, so it is written again after any deletion.
MAX_DELETED_SHARE = 0.05  # In a larger one, that waits until the deleted entries exceed this share of its chunks.
CHECKED_BYTES, LEAST_CHECKED_BYTES = 2**20, 2**12  # The first is divided among the shards.


class _Opened(NamedTuple):
    indexes: list[tantivy.Index]
    watermark: Watermark
    shards: list[Shard]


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
                opened = self._locked_update(wait=wait or opened is None, may_rewrite=wait) or opened
            return self._take_snapshot(cast("_Opened", opened))
        finally:
            self._lock.release()

    def scrub(self) -> None:
        """Rewrite the index so that no word of a deleted entry stays on the disk."""
        with self._lock:
            self._take_snapshot(cast("_Opened", self._locked_update(wait=True, purge=True)))

    def sweep(self) -> None:
        """Delete the files that the index no longer uses, which may hold the words of removed documents.

        Windows cannot delete a file that a search has mapped into memory, so an update may have had to leave some.
        """
        from filelock import FileLock

        with FileLock(self._folder.with_suffix(".lock")):
            if left := keyword_writing.sweep(self._folder, self._manifest().get("shards", [])):
                log.warning(
                    "Another process has %s open, which may hold removed text. The next `pincite index` deletes it.",
                    left[0],
                )

    def _take_snapshot(self, opened: _Opened) -> Snapshot:
        searchers = {level: index.searcher() for level, index in zip(LEVELS, opened.indexes, strict=True)}
        languages = {language for shard in opened.shards for language in shard.languages}
        self._snapshot = Snapshot(searchers, tuple(sorted(languages)), opened.watermark)
        return self._snapshot

    def _locked_update(self, *, wait: bool, may_rewrite: bool = True, purge: bool = False) -> _Opened | None:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._folder.with_suffix(".lock"), -1 if wait else 0):
                return self._update(may_rewrite=may_rewrite, purge=purge)
        except Timeout:
            return None
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot write the keyword index {self._folder}: {error}. Check the disk.") from error

    def _has_same_text(self, then: Watermark, now: Watermark) -> bool:
        """Whether the catalog's text is still as it was then. New vectors do not matter to this index."""
        return (then.chunks, then.removals) == (now.chunks, now.removals) and self._catalog.database.has_passed(then)

    def _manifest(self) -> dict[str, Any]:
        """The manifest says which shards the index has. It is empty if it is missing, damaged or of another version."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            if (manifest := orjson.loads(self._manifest_file.read_bytes()))["version"] == VERSION:
                return dict(manifest, shards=[Shard(*each) for each in manifest["shards"]])
        return {}

    def _open(self) -> _Opened | None:
        """Open the index, or return None if it is missing, damaged, or from another catalog."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            watermark, shards = Watermark(*(manifest := self._manifest())["watermark"]), manifest["shards"]
            is_sound = manifest["checksums"].items() <= self._checksums(shards).items()
            if is_sound and self._catalog.database.has_passed(watermark):
                return _Opened(self._indexes(), watermark, shards)
        return None

    def _indexes(self) -> list[tantivy.Index]:
        return [keyword_entries.configured(tantivy.Index.open(str(self._folder / each))) for each in LEVELS]

    def _create(self) -> _Opened:
        shutil.rmtree(self._folder, ignore_errors=True)
        make_private_folder(self._folder)
        for folder in (self._folder / level for level in LEVELS):
            folder.mkdir(parents=True, exist_ok=True)  # On Windows, a folder survives rmtree if a file in it is open.
            tantivy.Index(SCHEMA, str(folder), reuse=False)
        return _Opened([], Watermark(), [])

    def _checksums(self, shards: list[Shard]) -> dict[str, int]:
        """Checksum the start of each file, since Tantivy checks only their ends. Reading them whole would be slow."""
        found, size = {}, max(CHECKED_BYTES // max(len(shards), 4), LEAST_CHECKED_BYTES)
        for file in keyword_writing.files_of(self._folder, shards):  # A segment's files never change once written.
            with file.open("rb") as stream:
                found[file.name] = zlib.crc32(stream.read(size))
        return found

    def _update(self, *, may_rewrite: bool, purge: bool) -> _Opened:
        catalog, folder = self._catalog, self._folder
        old, new = self._open() or self._create(), catalog.database.watermark()
        removed = sorted(catalog.chunks.removed_between(old.watermark.removals, new.removals)) if old.shards else []
        # Deleted entries still count in BM25's statistics, so they are written out before they distort the scores.
        size, deleted = catalog.documents.count_chunks(), len(removed) + sum(each.deleted for each in old.shards)
        purge |= size < REWRITE_BELOW_CHUNKS or (may_rewrite and deleted > MAX_DELETED_SHARE * size)
        shards = list[Shard]()
        for shard in old.shards:
            gone = removed[bisect_left(removed, shard.start) : bisect_left(removed, shard.stop)]
            if purge and (gone or shard.deleted):
                shards += keyword_writing.write(catalog, folder, shard.start, shard.stop)
            else:
                shards.append(keyword_writing.mark_deleted(folder, shard, gone) if gone else shard)
        shards += keyword_writing.write(catalog, folder, old.watermark.chunks + 1, new.chunks + 1)
        shards = keyword_writing.merge_small(catalog, folder, shards) if may_rewrite else shards
        keyword_writing.publish(folder, shards)
        manifest = {"version": VERSION, "watermark": list(new), "shards": list(map(list, shards))}
        draft = self._manifest_file.with_suffix(".draft")
        draft.write_bytes(orjson.dumps(manifest | {"checksums": self._checksums(shards)}))
        draft.replace(self._manifest_file)
        keyword_writing.sweep(folder, shards)
        return _Opened(self._indexes(), new, shards)
