"""Reads one scanned page or one figure by OCR. This is a pure function, so that any process can run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pincite_indexer import readers
from pincite_indexer.readers.failures import reason_for
from pincite_indexer.types import WHOLE_PICTURE, Figure, File, FileJob, Frame, Scan, Source
from pincite_indexer.workers.watchdog import heartbeat

if TYPE_CHECKING:
    from PIL import Image

OCR_SIDE = 2000  # A page's longer side gets this many pixels, which is about 180 dpi on letter paper.
LONGEST_SIDE = 16_000
PICTURE_SIDE = 1000
MIN_OCR_LETTERS = 4  # Less text than this is only a page number, or noise.
_NOTHING = Scan(Frame(1, 1), [])

Loader = Callable[[int], "Image.Image"]  # It is given the most pixels that the longer side may have.


@dataclass(frozen=True)
class ScanJob(FileJob):
    page: int | None  # Only a figure can be on no page.
    hash: str
    ocr: bool
    passwords: Sequence[str] = ()


def scan_page(job: ScanJob) -> Scan | str:
    """Returns the page's text if OCR finds any, else its picture. After a failure, it returns the reason."""
    is_picture_file = job.page == WHOLE_PICTURE  # The reader has already kept its picture.
    if is_picture_file and not job.ocr:
        return _NOTHING
    try:
        draw = partial(readers.render, File(Path(job.source.path), job.passwords), job.page or 0)
        return _scan(job, draw, ocr=job.ocr, keeps_picture=lambda has_text: not (has_text or is_picture_file))
    except Exception as error:
        return reason_for(error)


def scan_figure(job: ScanJob) -> Scan | str:
    """Returns the figure's picture, and its text if OCR finds any. After a failure, it returns the reason."""
    from pincite_gateway.engine.images import BadImage

    digest, is_under_text = Figure.parse_hash(job.hash)
    try:
        load = _loaders(job.source, tuple(job.passwords), job.page if readers.can_render(job.source.path) else None)
        if digest not in load:
            return "its file changed while it was being read"
        return _scan(job, load[digest], ocr=job.ocr and not is_under_text, keeps_picture=lambda _: True)
    except BadImage:  # A viewer shows nothing here either, and trying again would not help.
        return _NOTHING
    except Exception as error:
        return reason_for(error)


@lru_cache(maxsize=1)  # A file's jobs come one after the other, so a worker parses the file once for all of them.
def _loaders(source: Source, passwords: tuple[str, ...], pdf_page: int | None) -> dict[str, Loader]:
    file = File(Path(source.path), passwords)
    if pdf_page:
        from pincite_indexer.readers.figures.in_pdf import stored_pictures
        from pincite_indexer.readers.pdf import open_pdf

        with open_pdf(file) as document:
            return {digest: load for digest, load, _ in stored_pictures(document[pdf_page - 1])}
    loaders: dict[str, Loader] = {}
    for part in readers.read(file):
        heartbeat()
        loaders |= {figure.digest: figure.load for figure in part.figures}
    return loaders


def _scan(job: ScanJob, draw: Loader, *, ocr: bool, keeps_picture: Callable[[bool], bool]) -> Scan | str:
    from pincite_indexer.readers.thumbnail import thumbnail

    image = draw(OCR_SIDE if ocr else PICTURE_SIDE)
    if ocr and max(image.size) == OCR_SIDE and (aspect := max(image.size) / min(image.size)) > 2:
        # A very long image, such as a receipt, is drawn larger, or its text would be too small to read.
        image = draw(min(int(OCR_SIDE * aspect / 1.5), LONGEST_SIDE))
    if not job.source.is_current():  # These pixels may no longer match the job's hash.
        return "its file changed while it was being read"
    darkest, lightest = image.reduce(min(4, *image.size)).convert("L").getextrema()
    if lightest - darkest < 24:  # type: ignore[operator]
        return _NOTHING  # It is blank.
    frame, lines = _NOTHING.frame, _NOTHING.lines
    if ocr:
        from pincite_indexer.readers.ocr.page import read_page

        frame, lines = read_page(image)
    text = "".join(word[4] for line in lines for word in line if len(word[4]) > 1)
    has_text = sum(map(str.isalnum, text)) >= MIN_OCR_LETTERS
    return Scan(frame, lines if has_text else [], thumbnail(image) if keeps_picture(has_text) else None)
