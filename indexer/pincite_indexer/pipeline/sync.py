"""Brings the catalog and the keyword index in line with the files. Scanned pages come second, since OCR is slow."""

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

READER_VERSION = "4"  # Raise this with any change to how files are read or chunked, so that each is read again.
WAVE_PAGES_PER_CORE = 50  # Scanned pages become searchable in waves of this many for each core.

Unread = dict[Source, dict[int, str]]  # For each file, this maps the pages that need OCR to their hashes.


@dataclass
class Changes:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # This maps each path that failed to the reason.
    warnings: dict[str, str] = field(default_factory=dict)  # This says why each of these files may have been misread.


@dataclass(frozen=True)
class ReadOptions:
    """How files are read in this run."""

    ruler: Ruler
    guessed: bool  # If true, the model's tokenizer is unavailable, and the ruler only guesses token counts.
    ocr: bool
    scans: bool  # If true, this run processes scanned pages, by OCR or as pictures.
    passwords: Sequence[str]

    @property
    def scanner(self) -> str:
        return ocr.VERSION if self.ocr else "off"

    def reader_version(self, reading: Reading) -> str:
        """The version to store with a document. It lists this run's shortcuts, so that a later run can reread it."""
        without_ocr = not self.ocr and any(page.hash for page in reading.pages.values())
        return READER_VERSION + ",guessed" * self.guessed + ",no ocr" * without_ocr

    def accepts(self, reader_version: str | None) -> bool:
        version, *shortcuts = (reader_version or "").split(",")
        still_needed = {"guessed": self.guessed, "no ocr": not self.ocr}
        return version == READER_VERSION and all(still_needed[each] for each in shortcuts)


class _Wave(NamedTuple):
    files: Unread
    jobs: list[ScanJob]


class Sync:
    def __init__(
        self, inventory: Inventory, backend: Backend, workers: Workers, options: ReadOptions, progress: Progress
    ) -> None:
        self._inventory = inventory
        self._backend, self._catalog = backend, backend.catalog
        self._workers, self._options, self._progress = workers, options, progress
        self._unread: Unread = {}
        self.changes = Changes(failed=dict(inventory.unreachable))
        self.removed_by_user = 0  # This counts the files that were left out because the user has removed them.

    def read_files(self) -> None:
        """Read the files that are new or have changed, and drop the documents whose files are gone."""
        documents, inventory, changes = self._catalog.documents, self._inventory, self.changes
        known = {path: old for root in inventory.roots for path, old in documents.under(root).items()}
        present = {source.path: source for walk in inventory.walks for source in walk.files}
        problems = {path: reason for walk in inventory.walks for path, reason in walk.problems.items()}
        for path, reason in problems.items():
            self._fail(path, reason)
        tombstoned = {path for path, source in present.items() if inventory.removed.covers_unchanged(source)}
        stale = self._stale([source for path, source in present.items() if path not in tombstoned], known)
        changes.unchanged = len(present) - len(tombstoned) - len(stale)

        stale.sort(key=lambda source: -source.size)  # The largest files go first, so that the cores finish together.
        work = sum(source.size + 1 for source in stale)
        advance = (self._progress if stale else silent)(f"Reading {counted(len(stale), 'file')}", work)
        new_digests = set()
        for reading in self._read([ReadJob(source, self._options.ruler, self._options.passwords) for source in stale]):
            advance(reading.source.size + 1)
            if inventory.removed.covers(reading):
                tombstoned.add(reading.source.path)
            else:
                self._accept(reading, known.get(reading.source.path))
                new_digests.add(reading.digest)

        wanted = (present.keys() - tombstoned) | problems.keys()
        gone = [old for path, old in known.items() if path not in wanted and inventory.has_seen(path)]
        only_renamed = all(old.digest in new_digests for old in gone)  # A rename leaves no text to wipe.
        documents.remove([old.id for old in gone], scrub=not only_renamed)
        inventory.removed.note_deletions(inventory.has_seen)
        changes.removed, self.removed_by_user = len(gone), len(tombstoned)
        self._backend.catch_up()

    def _stale(self, sources: list[Source], known: dict[str, Document]) -> list[Source]:
        """Select the files that must be read. If only a file's stamp has changed, as after a copy, its bytes decide."""
        documents = self._catalog.documents
        unfinished = documents.unfinished() if self._options.scans else set()
        stale, new_stamps = [], {}
        for source in sources:
            old = known.get(source.path)
            if (
                old is None
                or old.error
                or old.id in unfinished
                or not self._options.accepts(old.reader_version)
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
        if waits_for_ocr := bool(reading.unread and self._options.scans):
            self._unread[source] = reading.unread
        if is_new or not waits_for_ocr:  # Otherwise the old version serves until the new one has been read whole.
            self._store(reading)
        if not reading.error:
            self.changes.added += is_new
            self.changes.updated += not is_new

    def read_scans(self) -> None:
        """Run OCR on each scanned page that is not in the cache, and then read its file again with the results."""
        options, scans, waves = self._options, self._catalog.scans, self._waves()
        if (total := sum(len(wave.jobs) for wave in waves)) and options.ocr:
            log.info("OCR reads %s.", ocr.LANGUAGES)
        task = f"{'OCR of' if options.ocr else 'Drawing'} {counted(total, 'page')}"
        advance = (self._progress if total else silent)(task, total)
        errors: dict[str, Scan | str] = {}
        for wave in waves:
            for job, scan in self._workers.run(scan_page, wave.jobs):
                if isinstance(scan, str):
                    errors[job.hash] = scan
                else:
                    scans.store(job.hash, options.scanner, scan)
                advance(1)
            again = (
                ReadJob(source, options.ruler, options.passwords, errors | scans.get(pages.values(), options.scanner))
                for source, pages in wave.files.items()
            )
            for reading in self._read(again):
                if reading.source.is_current():
                    self._store(reading)
                else:
                    self._fail(reading.source.path, "it changed while it was being read; run again")
            self._backend.catch_up()

    def _waves(self) -> list[_Wave]:
        """Group the OCR into waves. Files with few scanned pages go first, and a page that repeats is read once."""
        options, waves, seen = self._options, list[_Wave](), set[str]()
        for source, pages in sorted(self._unread.items(), key=lambda item: len(item[1])):
            if not waves or len(waves[-1].jobs) >= WAVE_PAGES_PER_CORE * self._workers.cores():
                waves.append(_Wave({}, []))
            waves[-1].files[source] = pages
            seen |= self._catalog.scans.get(pages.values(), options.scanner).keys()
            for page, page_hash in pages.items():
                if page_hash not in seen:
                    seen.add(page_hash)
                    waves[-1].jobs.append(ScanJob(source, page, page_hash, options.ocr, options.passwords))
        return waves

    def _read(self, jobs: Iterable[ReadJob]) -> Iterator[Reading]:
        for job, result in with_periodic_task(self._workers.run(read_file, jobs), self._backend.catch_up):
            yield Reading(job.source, error=result) if isinstance(result, str) else replace(result, source=job.source)

    def _store(self, reading: Reading) -> None:
        path = reading.source.path
        if reading.error:
            self._fail(path, reading.error)
            return
        self._catalog.documents.store(reading, self._options.reader_version(reading))
        if reading.warning:
            self.changes.warnings[path] = reading.warning
            log.warning("Check %s: %s.", path, reading.warning)
        if failed := [(number, page.error) for number, page in reading.pages.items() if page.error]:
            number, error = failed[0]
            self.changes.failed[path] = f"{counted(len(failed), 'page')} failed; page {number or 1}: {error}"
            log.warning("Could not read all of %s: %s.", path, self.changes.failed[path])

    def _fail(self, path: str, reason: str) -> None:
        log.warning("Could not read %s: %s.", path, reason)
        self._catalog.documents.fail(path, reason)
        self.changes.failed[path] = reason
