"""Reads and chunks one file. This is a pure function, so that any process can run it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.ruler import Ruler
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.metadata import Metadata
from pincite_indexer.readers.failures import reason_for
from pincite_indexer.readers.figures.repeats import Sighting, worth_scanning
from pincite_indexer.terms import language_of
from pincite_indexer.types import (
    File,
    FileJob,
    PageStatus,
    Part,
    Reading,
    Scan,
    Unreadable,
    digest_of,
)
from pincite_indexer.workers.watchdog import heartbeat

MAX_FILE_BYTES = 2 * 2**30
LABEL_WORDS = 20
MAX_WARNINGS = 10  # An archive has a warning for each member that was not read.


@dataclass(frozen=True)
class ReadJob(FileJob):
    ruler: Ruler
    passwords: Sequence[str] = ()
    scans: Mapping[str, Scan | str] = field(default_factory=dict)


def read_file(job: ReadJob) -> Reading:
    source, path = job.source, Path(job.source.path)
    pages: dict[int, PageStatus] = {}
    margins: dict[str, None] = {}
    warnings: dict[str, None] = {}
    found: list[Sighting] = []
    front: Metadata = {}

    def parts(file: File) -> Iterator[Part]:
        for part in readers.read(file):
            heartbeat()
            if part.page is not None:
                pages[part.page] = part.status
            margins.update(dict.fromkeys(part.margins.split()))
            warnings[part.warning] = None
            front.update(part.front_matter)
            found.extend(Sighting(part.page, each.digest, each.hash, each.is_prominent) for each in part.figures)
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
        figures = worth_scanning(found, len(pages)) if found else {}
        unread = frozenset(each for each in figures if not isinstance(job.scans.get(each), Scan))
        warning = "; ".join(clauses) or None
        return Reading(source, digest, chunks, pages, language_of(texts), label, None, warning, figures, unread, front)
    except Exception as error:
        return Reading(source, error=reason_for(error))
