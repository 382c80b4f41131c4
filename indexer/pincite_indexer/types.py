"""What a file becomes on its way into the catalog: parts, then chunks."""

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_gateway.types import Modality

CLOCK_TICK_NS = 2 * 10**9  # FAT keeps times to two seconds, which is the coarsest in use.
GRID = 10_000
Box = tuple[float, float, float, float]  # x0, y0, x1, y1
GridBox = tuple[int, int, int, int]  # the same, in 1/GRID of the page as a viewer shows it
Word = tuple[float, float, float, float, str]  # a box and its text
Mark = tuple[int, int, GridBox]  # text[start:end] is drawn in this box
Ranking = dict[int, float]  # chunk ID: score, best first; higher is always better
Metadata = Mapping[str, str | int | float | bool]
PageState = Literal["text", "ocr", "image", "unread", "blank", "failed"]
WHOLE_PICTURE = 0  # stands for the page number of a picture file, which has no pages


class Unreadable(PinciteError):
    """A file cannot be read. The message says why, and only that file is affected."""

    status = 400
    code = "unreadable_file"


def check_metadata(metadata: Metadata) -> None:
    check_type("metadata", metadata, Mapping, "a dict")
    if not all(isinstance(key, str) and isinstance(value, str | int | float) for key, value in metadata.items()):
        raise InvalidRequest("Each value of `metadata` must be a text, a number, or true or false.", param="metadata")


class Line(NamedTuple):
    """One line of print, and where it stands in its part's text."""

    start: int
    end: int
    box: Box
    words: list[Word]


class Heading(NamedTuple):
    start: int
    end: int
    level: float  # lower is more important
    title: str


@dataclass(frozen=True)
class Frame:
    """The sheet that a part's words are placed on, held so that they read from left to right."""

    width: float
    height: float
    turns: int = 0  # clockwise quarter turns from there to the page as a viewer shows it
    slope: float = 0  # of the lines on a crooked scan, which are level here

    def shown(self, box: Box) -> GridBox:
        if self.slope:
            left, top, right, bottom = box
            box = (
                left,
                top + self.slope * (left if self.slope > 0 else right),
                right,
                bottom + self.slope * (right if self.slope > 0 else left),
            )
        across, down = GRID / self.width, GRID / self.height
        x0, y0, x1, y1 = int(box[0] * across), int(box[1] * down), int(box[2] * across), int(box[3] * down)
        if not (0 <= x0 <= x1 <= GRID and 0 <= y0 <= y1 <= GRID):
            x0, y0, x1, y1 = (min(max(edge, 0), GRID) for edge in (x0, y0, x1, y1))
        for _ in range(self.turns % 4):
            x0, y0, x1, y1 = GRID - y1, x0, GRID - y0, x1
        return x0, y0, x1, y1


@dataclass(frozen=True)
class Scan:
    """What looking at a page's pixels gave. It is kept by the page's hash, so no page is looked at twice."""

    frame: Frame
    lines: list[list[Word]]
    picture: bytes | None = None  # if nothing could be read, and the page is not blank


@dataclass(frozen=True, slots=True)
class PageStatus:
    state: PageState
    hash: str | None = None  # if its pixels must be looked at
    error: str | None = None


@dataclass(frozen=True)
class Part:
    """A stretch of a file that no chunk may cross: a page, a slide, a sheet, a record, or all of it."""

    text: str  # a blank line parts its paragraphs
    page: int | None = None
    status: PageStatus = PageStatus("text")
    headings: list[Heading] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    frame: Frame | None = None
    picture: bytes | None = None
    place: str = ""  # how a person finds it, such as "slide 3"
    first_line: int | None = None  # set where each line of the text is one that a person can count to
    line_name: str = "line"
    by_line: bool = False  # rows and code have no sentences: cut them between lines
    margins: str = ""  # the running heads that were left out
    fresh: bool = False  # the headings of the parts before it do not carry over
    warning: str = ""  # why its text may be wrong, and the next step, as a clause to follow the file's name


@dataclass(frozen=True)
class Chunk:
    """A passage or a picture: the unit that is embedded, searched and cited."""

    text: str | None
    page: int | None = None
    place: str = ""
    line: int | None = None
    headings: tuple[str, ...] = ()  # outermost first
    boxes: list[GridBox] = field(default_factory=list)  # one for each line
    marks: list[Mark] = field(default_factory=list)  # one for each sentence in each line, to mark a quote
    picture: bytes | None = None
    context: str = ""  # headings that are embedded and indexed with the text, and are not part of it


@dataclass(frozen=True)
class Source:
    """A file as it stood when it was found."""

    path: str
    size: int
    modified_ns: int
    stamp: str = ""  # All that the system tells of the file. It is empty where that proves nothing.

    @staticmethod
    def of(path: str, stat: os.stat_result) -> "Source":
        """A program can set the modification time, but not the inode or its time of change, so git checks all three.

        A file that has only just changed can change again within the same tick of the clock, and so gets no stamp.
        """
        is_settled = not 0 <= time.time_ns() - stat.st_ctime_ns < CLOCK_TICK_NS
        stamp = f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_ino}" if is_settled else ""
        return Source(path, stat.st_size, stat.st_mtime_ns, stamp)

    def is_current(self) -> bool:
        try:
            now = Source.of(self.path, Path(self.path).stat())
        except OSError:
            return False
        return (now.size, now.modified_ns) == (self.size, self.modified_ns) and self.stamp in ("", now.stamp)


def with_context(context: str, text: str) -> str:
    """A chunk's text under its headings. This is what is embedded, indexed and reranked."""
    return f"{context}\n{text}" if context else text


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class FileJob:
    """Work on one file, for another process."""

    source: Source


@dataclass(frozen=True)
class File:
    """What a reader is given."""

    path: Path
    passwords: Sequence[str] = ()
    scans: Mapping[str, Scan | str] = field(default_factory=dict)  # by page hash; a text says why there is none
    digest: str = ""  # of its bytes


@dataclass(frozen=True)
class Reading:
    """All that was learned from a file."""

    source: Source
    digest: str = ""
    chunks: list[Chunk] = field(default_factory=list)
    pages: dict[int, PageStatus] = field(default_factory=dict)
    language: str = "en"
    label: str = ""  # what the document calls itself: its title and its running heads
    error: str | None = None
    warning: str | None = None  # A doubt about how it was read, which the user should hear of.

    @property
    def unread(self) -> dict[int, str]:
        """The hash of each page whose pixels have yet to be looked at."""
        return {number: page.hash for number, page in self.pages.items() if page.hash and page.state == "unread"}


class Document(NamedTuple):
    """A row of the catalog's `documents` table, which schema.sql describes."""

    id: int
    path: str
    size: int | None
    modified_ns: int | None
    digest: str | None
    reader_version: str | None
    error: str | None
    language: str
    label: str
    first_chunk: int | None
    texts: int
    images: int
    metadata: str | None

    def matches_file(self) -> bool:
        """Whether its file still has the bytes that were indexed, wherever it has been copied since."""
        try:
            stat = Path(self.path).stat()
            return stat.st_size == self.size and _remembered_digest(Source.of(self.path, stat)) == self.digest
        except OSError:
            return False

    @property
    def chunk_ids(self) -> range:
        return range(self.first_chunk or 0, (self.first_chunk or 0) + self.texts + self.images)


def _remembered_digest(source: Source) -> str:
    """A file that changed a moment ago has no stamp to remember its digest by."""
    return (_digest if source.stamp else _digest.__wrapped__)(source)


@lru_cache(maxsize=1024)
def _digest(source: Source) -> str:
    return digest_of(Path(source.path))


class ChunkDetails(NamedTuple):
    marks: list[Mark]
    picture: bytes | None


@dataclass(frozen=True)
class Passage:
    """A chunk as the catalog gives it back."""

    chunk_id: int
    document_id: int
    path: str
    page: int | None
    place: str
    line: int | None
    headings: list[str]
    modality: Modality
    text: str | None
    boxes: list[list[float]]
    language: str
    context: str

    @property
    def citation(self) -> str:
        """Such as "handbook.pdf, page 3"."""
        return f"{Path(self.path).name}, {self.place}"


@dataclass(frozen=True)
class Scope:
    """The part of a store that a search may look in."""

    documents: list[int]
    chunks: list[range]
    cache: dict[object, Any] = field(default_factory=dict, compare=False)  # what an index has worked out from it
