"""The types that a file passes through on its way into the catalog: parts, then chunks, then passages."""

import hashlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pincite_gateway.errors import PinciteError
from pincite_gateway.types import Modality
from pincite_indexer.metadata import Metadata
from pincite_indexer.tables import Box, Table

if TYPE_CHECKING:
    from PIL import Image

CLOCK_TICK_NS = 2 * 10**9  # FAT keeps times to two seconds, which is the coarsest in use.
GRID = 10_000  # A stored box is measured in ten-thousandths of the page, so that each edge fits in two bytes.
GridBox = tuple[int, int, int, int]  # A box in units of 1/GRID of the page, as a viewer shows it.
Word = tuple[float, float, float, float, str]  # The edges of a word's box are followed by its text.
Mark = tuple[int, int, GridBox]  # A mark (start, end, box) says that text[start:end] is drawn in that box.
Ranking = dict[int, float]  # A ranking maps chunk IDs to scores, best first. A higher score is always better.
PageState = Literal["text", "ocr", "image", "unread", "blank", "failed"]
BlockKind = Literal["heading", "paragraph", "list_item", "table", "figure", "code", "note"]
ChunkKind = Literal["text", "table", "figure", "picture"]
WHOLE_PICTURE = 0  # A picture file has no pages, so this stands for its page number.


class Unreadable(PinciteError):
    """A file cannot be read. The message says why, and only that file is affected."""

    status = 400
    code = "unreadable_file"


class Line(NamedTuple):
    """One line of print, and where it stands in its part's text."""

    start: int
    end: int
    box: Box
    words: list[Word]


class Heading(NamedTuple):
    start: int
    end: int
    level: float  # A lower level is a more important heading.
    title: str


class Span(NamedTuple):
    """A stretch of a part's text that is a table, a list item, code, a figure's description or a note."""

    start: int
    end: int
    kind: BlockKind
    table: Table | None = None


@dataclass(frozen=True)
class Frame:
    """The coordinate system of a part's words, turned so that they read from left to right."""

    width: float
    height: float
    turns: int = 0  # This many clockwise quarter turns give the page as a viewer shows it.
    slope: float = 0  # The lines of a crooked scan had this slope before they were levelled.

    def shown(self, box: Box) -> GridBox:
        """Convert a box in this frame to a box on the page as a viewer shows it."""
        left, top, right, bottom = box
        if self.slope:
            shifts = self.slope * left, self.slope * right
            top, bottom = top + min(shifts), bottom + max(shifts)
        across, down = GRID / self.width, GRID / self.height
        x0, y0, x1, y1 = int(left * across), int(top * down), int(right * across), int(bottom * down)
        if not (0 <= x0 <= x1 <= GRID and 0 <= y0 <= y1 <= GRID):
            x0, y0, x1, y1 = (min(max(edge, 0), GRID) for edge in (x0, y0, x1, y1))
        for _ in range(self.turns % 4):
            x0, y0, x1, y1 = GRID - y1, x0, GRID - y0, x1
        return x0, y0, x1, y1


@dataclass(frozen=True)
class Scan:
    """The result of OCR on one page or figure. The catalog caches it by hash, so that none is read twice."""

    frame: Frame
    lines: list[list[Word]]
    picture: bytes | None = None  # A figure is kept as a picture, and so is a page that has no readable text.


@dataclass(frozen=True, slots=True)
class PageStatus:
    state: PageState
    hash: str | None = None  # Only a page that needs OCR has a hash.
    error: str | None = None


@dataclass(frozen=True)
class Figure:
    """A picture that is stored inside a document."""

    digest: str
    load: Callable[[int], Image.Image]  # This decodes it, to at most the given pixels on its longer side.
    offset: int = 0  # It stands at this point of its part's text, if it has no box.
    caption: str = ""
    box: GridBox | None = None
    is_prominent: bool = False  # If true, it is too large to be a logo.
    is_under_text: bool = False  # If true, the page's own text has whatever words it shows, so it needs no OCR.
    picture: bytes | None = None  # These last two are set once it has been scanned, unless it is decoration.
    text: Part | None = None

    @property
    def hash(self) -> str:
        """The key of its cached scan."""
        return f"{self.digest},under text" if self.is_under_text else self.digest

    @staticmethod
    def parse_hash(key: str) -> tuple[str, bool]:
        """Return the `digest` and `is_under_text` that a `hash` was made of."""
        digest, comma, _ = key.partition(",")
        return digest, bool(comma)


@dataclass(frozen=True)
class Part:
    """A stretch of a file that no chunk may cross: a page, a slide, a sheet, a record, or all of it."""

    text: str  # Paragraphs are separated by a blank line.
    page: int | None = None
    status: PageStatus = PageStatus("text")
    headings: list[Heading] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    frame: Frame | None = None
    picture: bytes | None = None
    place: str = ""  # A citation names the part by its place, such as "slide 3".
    first_line: int | None = None  # The number of the first line is set only if the text's lines match the file's.
    line_name: str = "line"
    by_line: bool = False  # Rows and code have no sentences, so the chunker cuts them between lines.
    margins: str = ""  # These are the running headers and footers, which were left out of the text.
    fresh: bool = False  # If true, this part does not inherit the headings of earlier parts.
    warning: str = ""  # This clause follows the file's name, and says why the text may be wrong and what to do.
    spans: list[Span] = field(default_factory=list)  # They are in order. Text in no span or heading is a paragraph.
    page_label: str | None = None  # This is the number printed on the page, if it differs from `page`.
    figures: list[Figure] = field(default_factory=list)
    front_matter: Metadata = field(default_factory=dict)


@dataclass(frozen=True)
class Chunk:
    """A passage or a picture: the unit that is embedded, searched and cited."""

    text: str | None
    page: int | None = None
    place: str = ""
    line: int | None = None
    headings: tuple[str, ...] = ()  # The outermost heading comes first.
    boxes: list[GridBox] = field(default_factory=list)  # Each line of print has one box.
    marks: list[Mark] = field(default_factory=list)  # Marks locate each sentence on the page, to highlight quotes.
    picture: bytes | None = None
    context: str = ""  # These headings are embedded and indexed with the text, but are not part of it.
    kind: ChunkKind = "text"
    page_label: str | None = None


@dataclass(frozen=True)
class Source:
    """A file as it stood when it was found."""

    path: str
    size: int
    modified_ns: int
    stamp: str = ""  # The stamp joins the file's size, times and inode. While it stays the same, so does the file.

    @staticmethod
    def of(path: str, stat: os.stat_result) -> Source:
        """Stamp a file as git does. A program can forge the modification time, but not the inode or the change time.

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
    """Put a chunk's headings above its text. The result is what is embedded, indexed and reranked."""
    return f"{context}\n{text}" if context else text


def is_absolute_anywhere(path: str) -> bool:
    """Whether the path is absolute on Unix or on Windows. A store may have been written on either."""
    return path.startswith("/") or PureWindowsPath(path).is_absolute()


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class FileJob:
    """A job that a worker process does on one file."""

    source: Source


@dataclass(frozen=True)
class File:
    """What a reader is given."""

    path: Path
    passwords: Sequence[str] = ()
    scans: Mapping[str, Scan | str] = field(default_factory=dict)  # Each hash maps to its OCR result or error.
    digest: str = ""  # The digest is the SHA-256 of the file's bytes.


@dataclass(frozen=True)
class Reading:
    """The result of reading and chunking one file."""

    source: Source
    digest: str = ""
    chunks: list[Chunk] = field(default_factory=list)
    pages: dict[int, PageStatus] = field(default_factory=dict)
    language: str = "en"
    label: str = ""  # The label is the document's title and running headers. It is searched with the file's name.
    error: str | None = None
    warning: str | None = None  # A warning tells the user that the file may have been misread.
    figures: dict[str, int | None] = field(default_factory=dict)  # This maps each figure's hash to its page.
    unread_figures: frozenset[str] = frozenset()  # These are the hashes of those that have not been scanned.
    front_matter: Metadata = field(default_factory=dict)  # This is the metadata that the file gives itself.

    @property
    def unread(self) -> dict[int, str]:
        """The hash of each page that is still waiting for OCR, by page number."""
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

    @property
    def has_file(self) -> bool:
        """A document that was added as text has no file, and a relative name in place of a path."""
        return is_absolute_anywhere(self.path)

    def matches_file(self) -> bool:
        """Whether its file still has the bytes that were indexed, wherever it has been copied since."""
        return has_digest(self.path, self.digest, self.size)

    @property
    def chunk_ids(self) -> range:
        return range(self.first_chunk or 0, (self.first_chunk or 0) + self.texts + self.images)


def has_digest(path: str, digest: str | None, size: int | None = None) -> bool:
    try:
        source = Source.of(path, Path(path).stat())
        # A file that changed a moment ago has no stamp, so a cached digest of it could be stale.
        digest_now = _cached_digest if source.stamp else _cached_digest.__wrapped__
        return size in (None, source.size) and digest_now(source) == digest
    except OSError:
        return False


@lru_cache(maxsize=1024)
def _cached_digest(source: Source) -> str:
    return digest_of(Path(source.path))


class Description(NamedTuple):
    """What a hit says of its document."""

    name: str  # The name is the shortest tail of its path that tells it from all other documents.
    metadata: str | None  # The metadata is JSON.
    digest: str | None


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
    kind: ChunkKind
    page_label: str | None  # This is the number printed on the page, where that is known and differs from `page`.
    caption: str | None  # Only a figure has a caption.

    @property
    def printed_place(self) -> str:
        """The place, with the number that the page itself shows if that differs: "page 5 (printed iii)"."""
        return f"{self.place} (printed {self.page_label})" if self.page_label else self.place


@dataclass(frozen=True)
class Scope:
    """The part of a store that a search may look in."""

    documents: list[int]
    chunks: list[range]
    has_pictures: bool = True
    # This keeps what has been worked out for this scope, such as each index's own form of the filter.
    cache: dict[object, Any] = field(default_factory=dict, compare=False)

    @staticmethod
    def of(documents: Sequence[Document]) -> Scope:
        has_pictures = any(each.images for each in documents)
        return Scope([each.id for each in documents], [each.chunk_ids for each in documents], has_pictures)
