"""BM25 in Tantivy, over chunks and over whole documents. It is derived from the catalog, and catches up with it."""

import logging
import shutil
import threading
import zlib
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, cast

import orjson
import tantivy
from tantivy import Query

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import make_private_folder
from pincite_indexer import store_folder
from pincite_indexer.backends import Level
from pincite_indexer.backends.embedded import keyword_entries, keyword_writing
from pincite_indexer.backends.embedded.keyword_entries import SCHEMA
from pincite_indexer.backends.embedded.keyword_writing import LEVELS, SEGMENT_FILES
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark
from pincite_indexer.types import Ranking, Scope

log = logging.getLogger("pincite")

VERSION = 1  # of keyword_entries.py and terms.py; an index of another version is rebuilt
ALWAYS_ANEW = 2_000  # chunks
DRIFT = 0.05
CHECKED_BYTES = 2**18


class Snapshot(NamedTuple):
    """The keyword index at one moment."""

    searchers: dict[Level, tantivy.Searcher]
    languages: list[str]

    def search(self, query: Query, k: int, scope: Scope | None, level: Level) -> Ranking:
        if scope:
            if "keywords" not in scope.cache:
                in_scope = Query.term_set_query(SCHEMA, "document", scope.documents)
                scope.cache["keywords"] = Query.const_score_query(in_scope, 0)
            query = query.and_must_match(scope.cache["keywords"])
        searcher, field = self.searchers[level], "chunk" if level == "chunks" else "document"
        hits = searcher.search(query, k, count=False).hits
        ids = searcher.fast_field_values(field, [address for _, address in hits])
        return dict(zip(cast("list[int]", ids), map(itemgetter(0), hits), strict=True))


class _Opened(NamedTuple):
    indexes: list[tantivy.Index]
    watermark: Watermark
    languages: list[str]
    deleted: int = 0  # entries that are only marked so


class KeywordIndex:
    def __init__(self, catalog: Catalog, store: Path) -> None:
        self._catalog = catalog
        self._folder = store / store_folder.KEYWORDS
        self._stamp = self._folder / "watermark.json"
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._watermark = Watermark()

    def catch_up(self, *, wait: bool = True) -> Snapshot:
        """Whoever finds the index behind brings it up to date. Without `wait`, not if another is doing just that."""
        snapshot = self._snapshot
        if snapshot and self._is_current(self._watermark):
            return snapshot
        if not self._lock.acquire(blocking=wait or snapshot is None):
            return cast("Snapshot", snapshot)
        try:
            opened = self._open()
            if opened is None or not self._is_current(opened.watermark):
                opened = self._locked_update(wait=wait or opened is None, tidy=wait) or opened
            return self._adopt(cast("_Opened", opened))
        finally:
            self._lock.release()

    def scrub(self) -> None:
        """Leaves no word of a deleted entry on the disk."""
        with self._lock:
            self._adopt(cast("_Opened", self._locked_update(wait=True, purge=True)))

    def sweep(self) -> None:
        """Delete the files that the index has let go of, which may hold the words of removed documents.

        Windows cannot delete a file that a search has mapped into memory, so Tantivy may have had to leave some.
        """
        from filelock import FileLock

        with FileLock(self._folder.with_suffix(".lock")):
            if left := [file for level in LEVELS for file in keyword_writing.sweep(self._folder / level)]:
                log.warning(
                    "Another process has %s open, which may hold removed text. The next `pincite index` deletes it.",
                    left[0],
                )

    def _adopt(self, opened: _Opened) -> Snapshot:
        searchers = {level: index.searcher() for level, index in zip(LEVELS, opened.indexes, strict=True)}
        self._snapshot, self._watermark = Snapshot(searchers, opened.languages), opened.watermark
        return self._snapshot

    def _locked_update(self, *, wait: bool, tidy: bool = True, purge: bool = False) -> _Opened | None:
        from filelock import FileLock, Timeout

        try:
            with FileLock(self._folder.with_suffix(".lock"), -1 if wait else 0):
                return self._update(tidy=tidy, purge=purge)
        except Timeout:
            return None
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot write the keyword index {self._folder}: {error}. Check the disk.") from error

    def _is_current(self, watermark: Watermark) -> bool:
        """New vectors move the catalog's watermark too, but are nothing to this index."""
        now = self._catalog.database.watermark()
        same_text = (watermark.chunks, watermark.removals) == (now.chunks, now.removals)
        return watermark == now or (same_text and self._catalog.database.has_passed(watermark))

    def _open(self) -> _Opened | None:
        """None if it is missing, damaged, or from another catalog."""
        try:
            stamp = orjson.loads(self._stamp.read_bytes())
            watermark = Watermark(*stamp["watermark"])
            sound = all(stamp["checksums"].get(name, found) == found for name, found in self._checksums().items())
            if sound and stamp["version"] == VERSION and self._catalog.database.has_passed(watermark):
                indexes = [keyword_entries.configured(tantivy.Index.open(str(self._folder / each))) for each in LEVELS]
                return _Opened(indexes, watermark, stamp["languages"], stamp["deleted"])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def _create(self) -> _Opened:
        shutil.rmtree(self._folder, ignore_errors=True)
        make_private_folder(self._folder)
        for level in LEVELS:
            (self._folder / level).mkdir(parents=True, exist_ok=True)  # Windows keeps a file that is open
        return _Opened(
            [keyword_entries.configured(tantivy.Index(SCHEMA, str(self._folder / level))) for level in LEVELS],
            Watermark(),
            [],
        )

    def _checksums(self) -> dict[str, int]:
        """Tantivy checks only how its files end. A big one is checked by its first stretch, to keep opening quick."""
        found = {}
        for file in self._folder.glob(f"*/{SEGMENT_FILES}"):  # segments, which never change once written
            with suppress(FileNotFoundError), file.open("rb") as stream:
                found[file.name] = zlib.crc32(stream.read(CHECKED_BYTES))
        return found

    def _update(self, *, tidy: bool, purge: bool) -> _Opened:
        old, new = self._open() or self._create(), self._catalog.database.watermark()
        deleted = old.deleted + new.removals - old.watermark.removals
        # Deleted entries still count in BM25's statistics. Start again before that shows, or whenever it is cheap.
        size = self._catalog.documents.count_chunks()
        if deleted and (size < ALWAYS_ANEW or (tidy and deleted > DRIFT * size)):
            old, deleted = _Opened(old.indexes, Watermark(), []), 0
        languages = sorted({*old.languages, *keyword_writing.advance(self._catalog, old.indexes, old.watermark, new)})
        if purge:
            keyword_writing.purge(self._catalog, old.indexes, self._folder)
            deleted = 0
        stamp = {"version": VERSION, "watermark": list(new), "languages": languages, "deleted": deleted}
        draft = self._stamp.with_suffix(".draft")
        draft.write_bytes(orjson.dumps(stamp | {"checksums": self._checksums()}))
        draft.replace(self._stamp)
        return _Opened(old.indexes, new, languages, deleted)
