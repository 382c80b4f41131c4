"""Has the workers read files, and records each reading or its failure in the catalog."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pincite_gateway.ruler import Ruler
from pincite_indexer.backends import Backend
from pincite_indexer.progress import counted
from pincite_indexer.readers import ocr
from pincite_indexer.types import Document, Reading, Scan, Source
from pincite_indexer.workers import Workers
from pincite_indexer.workers.concurrency import with_periodic_task
from pincite_indexer.workers.jobs import ReadJob, read_file

log = logging.getLogger("pincite")

READER_VERSION = "5"  # Raise this with any change to how files are read or chunked, so that each is read again.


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
    figures: bool
    passwords: Sequence[str]

    @property
    def scanner(self) -> str:
        return ocr.VERSION if self.ocr else "off"

    def reader_version(self, reading: Reading) -> str:
        """The version to store with a document. It lists this run's shortcuts, so that a later run can reread it."""
        without_ocr = not self.ocr and bool(reading.figures or any(page.hash for page in reading.pages.values()))
        return READER_VERSION + ",guessed" * self.guessed + ",no ocr" * without_ocr

    def accepts(self, reader_version: str | None) -> bool:
        version, *shortcuts = (reader_version or "").split(",")
        still_needed = {"guessed": self.guessed, "no ocr": not self.ocr}
        return version == READER_VERSION and all(still_needed[each] for each in shortcuts)


@dataclass
class Recorder:
    backend: Backend
    workers: Workers
    options: ReadOptions
    changes: Changes = field(default_factory=Changes)
    errors: dict[str, str] = field(default_factory=dict)  # These scans failed in this run. The next one tries again.

    def job(self, source: Source, old: Document | None, scans: dict[str, Scan | str]) -> ReadJob:
        """An edited file is given the figures that it had, so that its new text need not wait for them."""
        options = self.options
        figures = self.backend.catalog.scans.of_figures(old.id, options.scanner) if old and options.figures else {}
        return ReadJob(source, options.ruler, options.passwords, scans | figures)

    def read(self, jobs: Iterable[ReadJob]) -> Iterator[Reading]:
        for job, result in with_periodic_task(self.workers.run(read_file, jobs), self.backend.catch_up):
            yield Reading(job.source, error=result) if isinstance(result, str) else replace(result, source=job.source)

    def store(self, reading: Reading) -> None:
        path = reading.source.path
        if reading.error:
            self.fail(path, reading.error)
            return
        self.backend.catalog.documents.store(reading, self.options.reader_version(reading))
        if reading.warning:
            self.changes.warnings[path] = reading.warning
            log.warning("Check %s: %s.", path, reading.warning)
        if failed := [(number, page.error) for number, page in reading.pages.items() if page.error]:
            number, error = failed[0]
            self.changes.failed[path] = f"{counted(len(failed), 'page')} failed; page {number or 1}: {error}"
        elif errors := [self.errors[key] for key in reading.unread_figures if key in self.errors]:
            self.changes.failed[path] = f"{counted(len(errors), 'figure')} failed: {errors[0]}"
        else:
            return
        log.warning("Could not read all of %s: %s.", path, self.changes.failed[path])

    def fail(self, path: str, reason: str) -> None:
        log.warning("Could not read %s: %s.", path, reason)
        self.backend.catalog.documents.fail(path, reason)
        self.changes.failed[path] = reason
