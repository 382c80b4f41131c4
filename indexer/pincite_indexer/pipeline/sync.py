"""Brings the catalog and the keyword index in line with the files. Scanned pages come second, being slow."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pincite_gateway.ruler import Ruler
from pincite_indexer.backends import Backend
from pincite_indexer.pipeline.inventory import Inventory
from pincite_indexer.progress import Progress, counted, silent
from pincite_indexer.readers import ocr
from pincite_indexer.types import Document, Reading, Scan, Source
from pincite_indexer.workers import Workers
from pincite_indexer.workers.concurrency import with_periodic_task
from pincite_indexer.workers.jobs import ReadJob, ScanJob, read_file, scan_page

log = logging.getLogger("pincite")

READER_VERSION = "3"  # change it with any change to what a file's chunks are, and each file is read again
PAGES_A_CORE = 50  # scanned pages become searchable in waves of this size

Unread = dict[Source, dict[int, str]]  # for each file, the hash of each page that has only pixels


@dataclass
class Changes:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # The reason, by path.
    warnings: dict[str, str] = field(default_factory=dict)  # A doubt about how a file was read, by path.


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

    def reader_version(self, reading: Reading) -> str:
        """Each shortcut is noted, so that a run which need not take it reads the file again."""
        without_ocr = not self.ocr and any(page.hash for page in reading.pages.values())
        return READER_VERSION + ",guessed" * self.guessed + ",no ocr" * without_ocr

    def accepts(self, reader_version: str | None) -> bool:
        version, *shortcuts = (reader_version or "").split(",")
        return version == READER_VERSION and all(
            {"guessed": self.guessed, "no ocr": not self.ocr}[each] for each in shortcuts
        )


class _Wave(NamedTuple):
    files: Unread
    jobs: list[ScanJob]


class Sync:
    def __init__(
        self, inventory: Inventory, backend: Backend, workers: Workers, method: Method, progress: Progress
    ) -> None:
        self._inventory = inventory
        self._backend, self._catalog = backend, backend.catalog
        self._workers, self._method, self._progress = workers, method, progress
        self._unread: Unread = {}
        self.changes = Changes(failed=dict(inventory.unreachable))
        self.kept_out = 0  # How many files were left out because the user has removed them.

    def read_files(self) -> None:
        """Read the files that are new or have changed, and drop the documents whose files are gone."""
        documents, inventory, changes = self._catalog.documents, self._inventory, self.changes
        known = {path: old for root in inventory.roots for path, old in documents.under(root).items()}
        present = {source.path: source for walk in inventory.walks for source in walk.files}
        problems = {path: reason for walk in inventory.walks for path, reason in walk.problems.items()}
        for path, reason in problems.items():
            self._fail(path, reason)
        kept_out = {path for path, source in present.items() if inventory.removed.covers_unchanged(source)}
        stale = self._stale([source for path, source in present.items() if path not in kept_out], known)
        changes.unchanged = len(present) - len(kept_out) - len(stale)

        stale.sort(key=lambda source: -source.size)  # The largest go first, so that no core has one left at the end.
        work = sum(source.size + 1 for source in stale)
        advance = (self._progress if stale else silent)(f"Reading {counted(len(stale), 'file')}", work)
        new_digests = set()
        for reading in self._read([ReadJob(source, self._method.ruler, self._method.passwords) for source in stale]):
            advance(reading.source.size + 1)
            if inventory.removed.covers(reading):
                kept_out.add(reading.source.path)
            else:
                self._accept(reading, known.get(reading.source.path))
                new_digests.add(reading.digest)

        wanted = (present.keys() - kept_out) | problems.keys()
        gone = [old for path, old in known.items() if path not in wanted and inventory.has_seen(path)]
        only_renamed = all(old.digest in new_digests for old in gone)  # Then no word has left the store.
        documents.remove([old.id for old in gone], scrub=not only_renamed)
        inventory.removed.note_deletions(inventory.has_seen)
        changes.removed, self.kept_out = len(gone), len(kept_out)
        self._backend.catch_up()

    def _stale(self, sources: list[Source], known: dict[str, Document]) -> list[Source]:
        """The files that must be read. Where a stamp leaves doubt, as after a copy, the bytes decide."""
        documents = self._catalog.documents
        unfinished = documents.unfinished() if self._method.scans else set()
        stale, new_stamps = [], {}
        for source in sources:
            old = known.get(source.path)
            if (
                old is None
                or old.error
                or old.id in unfinished
                or not self._method.accepts(old.reader_version)
                or (old.size, old.modified_ns) != (source.size, source.modified_ns)
            ):
                stale.append(source)
            elif not source.stamp or source.stamp != documents.stamp(old.id):
                if old.matches_file():
                    new_stamps[old.id] = source.stamp
                else:
                    stale.append(source)
        documents.restamp(new_stamps)
        return stale

    def _accept(self, reading: Reading, old: Document | None) -> None:
        source = reading.source
        if old and old.size and not source.size:
            reading = Reading(source, error="it is now empty, as a failed save leaves it; delete it to drop its text")
        is_new = old is None or old.digest is None
        if waits_for_ocr := bool(reading.unread and self._method.scans):
            self._unread[source] = reading.unread
        if is_new or not waits_for_ocr:  # Otherwise the old version serves until the new one has been read whole.
            self._store(reading)
        if not reading.error:
            self.changes.added += is_new
            self.changes.updated += not is_new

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
            self._backend.catch_up()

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

    def _read(self, jobs: Iterable[ReadJob]) -> Iterator[Reading]:
        for job, result in with_periodic_task(self._workers.run(read_file, jobs), self._backend.catch_up):
            yield Reading(job.source, error=result) if isinstance(result, str) else replace(result, source=job.source)

    def _store(self, reading: Reading) -> None:
        path = reading.source.path
        if reading.error:
            return self._fail(path, reading.error)
        self._catalog.documents.store(reading, self._method.reader_version(reading))
        if reading.warning:
            self.changes.warnings[path] = reading.warning
            log.warning("Check %s: %s.", path, reading.warning)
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
