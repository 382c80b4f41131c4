"""Reads one file with no store and no model, to show what the readers make of it."""

from collections.abc import Sequence
from dataclasses import replace

from pincite.settings import pdf_passwords
from pincite_gateway.errors import InvalidRequest
from pincite_indexer import readers
from pincite_indexer.readers.blocks import Parsed, blocks_of
from pincite_indexer.readers.failures import reason_for
from pincite_indexer.sources.paths import AnyPath, check_exists, resolve
from pincite_indexer.types import File, Source, Unreadable, digest_of
from pincite_indexer.workers.scanning import ScanJob, scan_page


def parse(file: AnyPath, *, ocr: bool = True, passwords: Sequence[str] = ()) -> Parsed:
    """Return the blocks of `file` in reading order. With `ocr`, scans and pictures are read too.

    `passwords` are tried on a locked PDF. It raises a `PinciteError` that names the cause if the file cannot be read.
    """
    path = resolve(file)
    check_exists(path)
    if path.is_dir() or (path.suffix and not readers.can_read(path.name)):
        raise InvalidRequest(f"Pincite cannot parse {path}. Name one file, of a type that it reads.", param="file")
    try:
        source = Source.of(str(path), path.stat())
        opened = File(path, [*passwords, *pdf_passwords()], digest=digest_of(path))
        parts = list(readers.read(opened))
        unread = {part.status.hash: part.page or 0 for part in parts if part.status.state == "unread"}
        if ocr and unread:
            jobs = (
                ScanJob(source, page, page_hash or "", True, opened.passwords) for page_hash, page in unread.items()
            )
            parts = list(readers.read(replace(opened, scans={job.hash: scan_page(job) for job in jobs})))
    except Exception as error:
        raise Unreadable(f"Cannot read {path}: {reason_for(error)}.") from error
    notes = [f"Check it: {part.warning}." for part in parts if part.warning]
    for part in parts:
        if part.status.state in ("unread", "failed"):
            notes.append(f"Its {part.place} was not read: {part.status.error or 'it needs OCR'}.")
    return Parsed(list(blocks_of(parts)), list(dict.fromkeys(notes)))
