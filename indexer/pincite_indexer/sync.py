"""Brings the catalog and the keyword index in line with the files. Scanned pages come second, being slow."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pincite_gateway.errors import NotFound
from pincite_gateway.ruler import Ruler
from pincite_indexer import ocr
from pincite_indexer.catalog.documents import Document
from pincite_indexer.indexes import Indexes
from pincite_indexer.pipelining import now_and_then
from pincite_indexer.progress import Progress, counted, silent
from pincite_indexer.reading import ReadJob, ScanJob, read_file, scan_page
from pincite_indexer.types import Reading, Scan, Source
from pincite_indexer.walk import Found
from pincite_indexer.workers import Workers

log = logging.getLogger("pincite")

RECIPE = "2"  # change it with any change to what a file's chunks are, and each file is read again
PAGES_A_CORE = 50  # scanned pages become searchable in waves of this size

Unread = dict[Source, dict[int, str]]  # for each file, the hash of each page that has only pixels


@dataclass
class Changes:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # path: reason


@dataclass(frozen=True)
class Method:
    """How files are read in this run."""

    ruler: Ruler
    guessed: bool  # the model's tokenizer is out of reach
    ocr: bool
    scans: bool  # whether pages that have only pixels are looked at, in this run
    passwords: Sequence[str]

    @property
    def scanner(self) -> str:
        return ocr.VERSION if self.ocr else "off"

    def recipe(self, reading: Reading) -> str:
        """Each shortcut is noted, so that a run which need not take it reads the file again."""
        without_ocr = not self.ocr and any(page.hash for page in reading.pages.values())
        return RECIPE + ",guessed" * self.guessed + ",no ocr" * without_ocr

    def accepts(self, recipe: str | None) -> bool:
        version, *shortcuts = (recipe or "").split(",")
        return version == RECIPE and all({"guessed": self.guessed, "no ocr": not self.ocr}[each] for each in shortcuts)


class _Wave(NamedTuple):
    files: Unread
    jobs: list[ScanJob]


class Sync:
    def __init__(self, indexes: Indexes, workers: Workers, method: Method, progress: Progress) -> None:
        self._indexes, self._catalog = indexes, indexes.catalog
        self._workers, self._method, self._progress = workers, method, progress
        self._unread: Unread = {}
        self.changes = Changes()

    def read_files(self, walks: list[Found]) -> None:
        documents, changes = self._catalog.documents, self.changes
        self._check_mounted(walks)
        known = {path: old for found in walks for path, old in documents.under(str(found.root)).items()}
        present = {source.path: source for found in walks for source in found.files}
        problems = {path: reason for found in walks for path, reason in found.problems.items()}
        unfinished = documents.unfinished()
        stale = [
            source
            for source in present.values()
            if (old := known.get(source.path)) is None
            or (old.id in unfinished and self._method.scans)
            or not self._is_current(old, source)
        ]
        changes.unchanged = len(present) - len(stale)
        for path, reason in problems.items():
            self._fail(path, reason)

        stale.sort(key=lambda source: -source.size)  # so that no core is left with a big file at the end
        work = sum(source.size + 1 for source in stale)
        advance = (self._progress if stale else silent)(f"Reading {counted(len(stale), 'file')}", work)
        for reading in self._read([ReadJob(source, self._method.ruler, self._method.passwords) for source in stale]):
            source, old = reading.source, known.get(reading.source.path)
            advance(source.size + 1)
            if old and old.size and not source.size:
                reading = Reading(
                    source, error="it is now empty, as a failed save leaves it; delete it to drop its text"
                )
            is_new = old is None or old.digest is None
            if waits := bool(reading.unread and self._method.scans):
                self._unread[source] = reading.unread
            if is_new or not waits:  # else the old version serves until the new one is read whole
                self._store(reading)
            if not reading.error:
                changes.added += is_new
                changes.updated += not is_new

        gone = self._gone([old for path, old in known.items() if path not in present], walks)
        documents.remove(gone)
        changes.removed = len(gone)
        for found in walks:
            documents.note_root(str(found.root), found.skipped, found.inode)
        self._indexes.catch_up()

    def read_scans(self) -> None:
        """Look at each unread page that has not been seen before, then read its file again."""
        method, scans, waves = self._method, self._catalog.scans, self._waves()
        if (total := sum(len(wave.jobs) for wave in waves)) and method.ocr:
            log.info("OCR reads %s.", ocr.LANGUAGES)
        task = f"{'OCR of' if method.ocr else 'Drawing'} {counted(total, 'page')}"
        advance = (self._progress if total else silent)(task, total)
        errors: dict[str, Scan | str] = {}
        for wave in waves:
            for job, scan in self._workers.run(scan_page, wave.jobs):
                if isinstance(scan, str):
                    errors[job.hash] = scan
                else:
                    scans.store(job.hash, method.scanner, scan)
                advance(1)
            again = (
                ReadJob(source, method.ruler, method.passwords, errors | scans.get(pages.values(), method.scanner))
                for source, pages in wave.files.items()
            )
            for reading in self._read(again):
                if reading.source.is_current():
                    self._store(reading)
                else:
                    self._fail(reading.source.path, "it changed while it was being read; run again")
            self._indexes.catch_up()

    def _waves(self) -> list[_Wave]:
        """The files with the fewest unread pages go first, and a page that stands in two is looked at once."""
        method, waves, seen = self._method, list[_Wave](), set[str]()
        for source, pages in sorted(self._unread.items(), key=lambda item: len(item[1])):
            if not waves or len(waves[-1].jobs) >= PAGES_A_CORE * self._workers.cores():
                waves.append(_Wave({}, []))
            waves[-1].files[source] = pages
            seen |= self._catalog.scans.get(pages.values(), method.scanner).keys()
            for page, page_hash in pages.items():
                if page_hash not in seen:
                    seen.add(page_hash)
                    waves[-1].jobs.append(ScanJob(source, page, page_hash, method.ocr, method.passwords))
        return waves

    def _check_mounted(self, walks: list[Found]) -> None:
        documents = self._catalog.documents
        roots = documents.roots()
        for found in walks:
            replaced = (root := roots.get(str(found.root))) and root.inode != found.inode
            if replaced and not (found.files or found.problems) and documents.under(str(found.root)):
                raise NotFound(
                    f"{found.root} is empty, and is not the folder that was indexed. Is its drive mounted? "
                    "Its documents are kept."
                )

    def _gone(self, unseen: list[Document], walks: list[Found]) -> list[int]:
        """Not seen is not always gone: its folder may be unreadable, or hidden and indexed by its own name."""
        unlisted = tuple(path + os.sep for found in walks for path in found.problems)
        inner = (
            root for root in self._catalog.documents.roots() if any(found.root in Path(root).parents for found in walks)
        )
        named = tuple(root + os.sep for root in inner)
        return [
            old.id
            for old in unseen
            if not (old.path + os.sep).startswith(unlisted)
            and not ((old.path + os.sep).startswith(named) and Path(old.path).exists())
        ]

    def _read(self, jobs: Iterable[ReadJob]) -> Iterator[Reading]:
        for job, result in now_and_then(self._workers.run(read_file, jobs), self._indexes.catch_up):
            yield Reading(job.source, error=result) if isinstance(result, str) else replace(result, source=job.source)

    def _store(self, reading: Reading) -> None:
        path = reading.source.path
        if reading.error:
            return self._fail(path, reading.error)
        self._catalog.documents.store(reading, self._method.recipe(reading))
        if failed := [(number, page.error) for number, page in reading.pages.items() if page.error]:
            self.changes.failed[path] = (
                f"{counted(len(failed), 'page')} failed; page {failed[0][0] or 1}: {failed[0][1]}"
            )
            log.warning("Could not read all of %s: %s.", path, self.changes.failed[path])
        return None

    def _fail(self, path: str, reason: str) -> None:
        log.warning("Could not read %s: %s.", path, reason)
        self._catalog.documents.fail(path, reason)
        self.changes.failed[path] = reason

    def _is_current(self, document: Document, source: Source) -> bool:
        return document.source == source and not document.error and self._method.accepts(document.recipe)
