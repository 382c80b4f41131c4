"""All the work for one file, and for one scanned page, as pure functions that any process can run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.ruler import Ruler
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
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
from pincite_indexer.workers.watchdog import still_alive

MAX_FILE_BYTES = 2 * 2**30
OCR_SIDE = 2000  # pixels: about 180 to the inch on a letter page
LABEL_WORDS = 20
LONGEST_SIDE = 16_000
PICTURE_SIDE = 1000
MIN_OCR_LETTERS = 4  # fewer than this is noise from a photograph, or a page number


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
            still_alive()
            if part.page is not None:
                pages[part.page] = part.status
            margins.update(dict.fromkeys(part.margins.split()))
            warnings[part.warning] = None
            yield part

    try:
        if source.size > MAX_FILE_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB; split it")
        if not source.size and not readers.may_be_empty(path):
            raise Unreadable("it is empty (0 bytes)")
        digest = digest_of(path)
        chunks = list(chunk(parts(File(path, job.passwords, job.scans, digest)), job.ruler))
        texts = [each.text for each in chunks if each.text]
        heads = [word for word in margins if not (word.isdecimal() and int(word[:9]) <= len(pages))][:LABEL_WORDS]
        titles = [each.headings[0] for each in chunks if each.headings]
        label = " ".join(titles[: len(set(titles)) > 1] + heads)  # a title over every chunk is in their context already
        return Reading(
            source, digest, chunks, pages, language_of(texts), label, warning="; ".join(filter(None, warnings)) or None
        )
    except Exception as error:
        return Reading(source, error=reason_for(error))


def scan_page(job: ScanJob) -> Scan | str:
    """The page's text if OCR can read any, else its picture, and never both; or why there is neither."""
    from pincite_indexer.readers.thumbnail import thumbnail

    path, frame = Path(job.source.path), Frame(1, 1)
    if job.page == WHOLE_PICTURE and not job.ocr:
        return Scan(frame, [])
    try:
        image = readers.render(File(path, job.passwords), job.page, OCR_SIDE if job.ocr else PICTURE_SIDE)
        if job.ocr and max(image.size) == OCR_SIDE and (aspect := max(image.size) / min(image.size)) > 2:
            # A long screenshot or a till roll: keep its width, or its print would shrink to nothing.
            image = readers.render(File(path, job.passwords), job.page, min(int(OCR_SIDE * aspect / 1.5), LONGEST_SIDE))
        if not job.source.is_current():  # these pixels may not be the ones that the hash stands for
            return "its file changed while it was being read"
        darkest, lightest = image.reduce(min(4, *image.size)).convert("L").getextrema()
        if lightest - darkest < 24:  # type: ignore[operator]
            return Scan(frame, [])
        if job.ocr:
            from pincite_indexer.readers.ocr.page import read_page

            frame, lines = read_page(image)
            if (
                sum(letter.isalnum() for line in lines for word in line if len(word[4]) > 1 for letter in word[4])
                >= MIN_OCR_LETTERS
            ):
                return Scan(frame, lines)
        return Scan(frame, [], None if job.page == WHOLE_PICTURE else thumbnail(image))
    except Exception as error:
        return reason_for(error)


def reason_for(error: Exception) -> str:
    """A parser can fail in any way on a file that it did not expect."""
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be opened: {error.strerror}"
    return f"it is damaged, or its reader failed ({type(error).__name__}: {str(error)[:200]})"
