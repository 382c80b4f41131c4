"""Works off the scanned pages and the figures that a first reading left, and reads their files again."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from pincite_indexer.pipeline.reading import Recorder
from pincite_indexer.progress import Progress, counted, silent
from pincite_indexer.readers import ocr
from pincite_indexer.types import Reading, Scan, Source
from pincite_indexer.workers.jobs import ReadJob
from pincite_indexer.workers.scanning import ScanJob, scan_figure, scan_page

log = logging.getLogger("pincite")

WAVE_SCANS_PER_CORE = 50  # Scanned pages and figures become searchable in waves of this many for each core.

Owed = dict[Source, dict[str, int | None]]  # For each file, this maps the hashes that need scanning to their pages.


class _Wave(NamedTuple):
    files: list[Source]
    jobs: list[ScanJob]


class Scanning:
    def __init__(self, recorder: Recorder, progress: Progress) -> None:
        self._recorder, self._options, self._progress = recorder, recorder.options, progress
        self._catalog = recorder.backend.catalog
        self._pages: Owed = {}
        self._figures: Owed = {}

    def note(self, reading: Reading) -> bool:
        """Remember what a first reading could not read. Return whether any of its pages must wait for OCR."""
        self._note_figures(reading)
        if reading.unread and self._options.scans:
            self._pages[reading.source] = {key: page for page, key in reversed(reading.unread.items())}
        return reading.source in self._pages

    def work_off(self) -> None:
        """Figures come last, because only OCR can show that a picture on a scanned page is one."""
        waves = self._waves(self._pages)
        if self._options.ocr and any(wave.jobs for wave in waves):
            log.info("OCR reads %s.", ocr.LANGUAGES)
        self._scan(waves, scan_page, "OCR of" if self._options.ocr else "Drawing", "page")
        self._scan(self._waves(self._figures), scan_figure, "Taking out", "stored picture")

    def _note_figures(self, reading: Reading) -> None:
        if reading.unread_figures and self._options.figures:
            self._figures[reading.source] = reading.figures
        else:
            self._figures.pop(reading.source, None)

    def _scan(self, waves: list[_Wave], scan: Callable[[ScanJob], Scan | str], verb: str, noun: str) -> None:
        recorder, total = self._recorder, sum(len(wave.jobs) for wave in waves)
        advance = (self._progress if total else silent)(f"{verb} {counted(total, noun)}", total)
        for wave in waves:
            for job, result in recorder.workers.run(scan, wave.jobs, ocr.CORES_PER_PAGE if self._options.ocr else 1):
                if isinstance(result, str):
                    recorder.errors[job.hash] = result
                else:
                    self._catalog.scans.store(job.hash, self._options.scanner, result)
                advance(1)
            for reading in recorder.read(map(self._job, wave.files)):
                if reading.source.is_current():
                    recorder.store(reading)
                    self._note_figures(reading)
                else:
                    recorder.fail(reading.source.path, "it changed while it was being read; run again")
                    self._figures.pop(reading.source, None)
            recorder.backend.catch_up()

    def _job(self, source: Source) -> ReadJob:
        hashes = [*self._pages.get(source, ()), *self._figures.get(source, ())]
        scans = self._recorder.errors | self._catalog.scans.get(hashes, self._options.scanner)
        return self._recorder.job(source, self._catalog.documents.at(source.path), scans)

    def _waves(self, owed: Owed) -> list[_Wave]:
        """Group the work into waves. Files with little of it go first, and what is cached or repeated is left out."""
        options, waves, seen = self._options, list[_Wave](), set[str]()
        for source, pages in sorted(owed.items(), key=lambda item: len(item[1])):
            if not waves or len(waves[-1].jobs) >= WAVE_SCANS_PER_CORE * self._recorder.workers.cores():
                waves.append(_Wave([], []))
            seen |= self._catalog.scans.get(pages, options.scanner).keys()
            waves[-1].files.append(source)
            for key in sorted(pages.keys() - seen, key=lambda key: pages[key] or 0):
                waves[-1].jobs.append(ScanJob(source, pages[key], key, options.ocr, options.passwords))
            seen |= pages.keys()
        return waves
