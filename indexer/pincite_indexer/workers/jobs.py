"""Reads one file, or one scanned page. These are pure functions, so that any process can run them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.ruler import Ruler
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.readers.failures import reason_for
from pincite_indexer.terms import language_of
from pincite_indexer.types import (
    WHOLE_PICTURE,
    File,
    FileJob,
    Frame,
    PageStatus,
    Part,
    Reading,
    Scan,
    Unreadable,
    digest_of,
)
from pincite_indexer.workers.watchdog import heartbeat

MAX_FILE_BYTES = 2 * 2**30
OCR_SIDE = 2000  # A page's longer side gets this many pixels, which is about 180 dpi on letter paper.
LABEL_WORDS = 20
MAX_WARNINGS = 10  # An archive has a warning for each member that was not read.
LONGEST_SIDE = 16_000
PICTURE_SIDE = 1000
MIN_OCR_LETTERS = 4  # Less text than this is only a page number, or noise.


@dataclass(frozen=True)
class ReadJob(FileJob):
    ruler: Ruler
    passwords: Sequence[str] = ()
    scans: Mapping[str, Scan | str] = field(default_factory=dict)


@dataclass(frozen=True)
class ScanJob(FileJob):
    page: int
    hash: str
    ocr: bool
    passwords: Sequence[str] = ()


def read_file(job: ReadJob) -> Reading:
    source, path = job.source, Path(job.source.path)
    pages: dict[int, PageStatus] = {}
    margins: dict[str, None] = {}
    warnings: dict[str, None] = {}

    def parts(file: File) -> Iterator[Part]:
        for part in readers.read(file):
            heartbeat()
            if part.page is not None:
                pages[part.page] = part.status
            margins.update(dict.fromkeys(part.margins.split()))
            warnings[part.warning] = None
            yield part

    try:
        if source.size > MAX_FILE_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB; split it")
        digest = digest_of(path)
        chunks = list(chunk(parts(File(path, job.passwords, job.scans, digest)), job.ruler))
        texts = [each.text for each in chunks if each.text]
        # The label is the words that the document calls itself by: its title, and its running headers without their
        # page numbers. A title that is the only top heading is left out, as every chunk's context already has it.
        headers = [word for word in margins if not (word.isdecimal() and int(word[:9]) <= len(pages))][:LABEL_WORDS]
        titles = [each.headings[0] for each in chunks if each.headings]
        label = " ".join(titles[: len(set(titles)) > 1] + headers)
        clauses = list(filter(None, warnings))
        if len(clauses) > MAX_WARNINGS:
            clauses[MAX_WARNINGS:] = [f"and {len(clauses) - MAX_WARNINGS:,} more, which `pincite parse` lists"]
        return Reading(source, digest, chunks, pages, language_of(texts), label, warning="; ".join(clauses) or None)
    except Exception as error:
        return Reading(source, error=reason_for(error))


def scan_page(job: ScanJob) -> Scan | str:
    """Returns the page's text if OCR finds any, else its picture. After a failure, it returns the reason."""
    from pincite_indexer.readers.thumbnail import thumbnail

    file, frame = File(Path(job.source.path), job.passwords), Frame(1, 1)
    if job.page == WHOLE_PICTURE and not job.ocr:
        return Scan(frame, [])
    try:
        image = readers.render(file, job.page, OCR_SIDE if job.ocr else PICTURE_SIDE)
        if job.ocr and max(image.size) == OCR_SIDE and (aspect := max(image.size) / min(image.size)) > 2:
            # A very long image, such as a receipt, is drawn larger, or its text would be too small to read.
            image = readers.render(file, job.page, min(int(OCR_SIDE * aspect / 1.5), LONGEST_SIDE))
        if not job.source.is_current():  # These pixels may no longer match the job's page hash.
            return "its file changed while it was being read"
        darkest, lightest = image.reduce(min(4, *image.size)).convert("L").getextrema()
        if lightest - darkest < 24:  # type: ignore[operator]
            return Scan(frame, [])  # The page is blank.
        if job.ocr:
            from pincite_indexer.readers.ocr.page import read_page

            frame, lines = read_page(image)
            text = "".join(word[4] for line in lines for word in line if len(word[4]) > 1)
            if sum(map(str.isalnum, text)) >= MIN_OCR_LETTERS:
                return Scan(frame, lines)
        return Scan(frame, [], None if job.page == WHOLE_PICTURE else thumbnail(image))
    except Exception as error:
        return reason_for(error)
