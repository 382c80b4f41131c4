"""What a file becomes on its way into the catalog: parts, then chunks."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pincite_gateway.errors import PinciteError
from pincite_gateway.types import Modality

GRID = 10_000
Box = tuple[float, float, float, float]  # x0, y0, x1, y1
GridBox = tuple[int, int, int, int]  # the same, in 1/GRID of the page as a viewer shows it
Word = tuple[float, float, float, float, str]  # a box and its text
Mark = tuple[int, int, GridBox]  # text[start:end] is drawn in this box
Ranking = dict[int, float]  # chunk ID: score, best first; higher is always better
PageState = Literal["text", "unread", "blank"]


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
    level: float  # lower is more important
    title: str


@dataclass(frozen=True)
class Frame:
    """The sheet that a part's words are placed on, held so that they read from left to right."""

    width: float
    height: float
    turns: int = 0  # clockwise quarter turns from there to the page as a viewer shows it

    def shown(self, box: Box) -> GridBox:
        across, down = GRID / self.width, GRID / self.height
        x0, y0, x1, y1 = int(box[0] * across), int(box[1] * down), int(box[2] * across), int(box[3] * down)
        if not (0 <= x0 <= x1 <= GRID and 0 <= y0 <= y1 <= GRID):
            x0, y0, x1, y1 = (min(max(edge, 0), GRID) for edge in (x0, y0, x1, y1))
        for _ in range(self.turns % 4):
            x0, y0, x1, y1 = GRID - y1, x0, GRID - y0, x1
        return x0, y0, x1, y1


@dataclass(frozen=True)
class Part:
    """A stretch of a file that no chunk may cross: a page, or all of a file that has no pages."""

    text: str  # a blank line parts its paragraphs
    page: int | None = None
    state: PageState = "text"
    headings: list[Heading] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    frame: Frame | None = None
    first_line: int | None = None  # set where line numbers are how a person finds a place


@dataclass(frozen=True)
class Chunk:
    """A passage: the unit that is embedded, searched and cited."""

    text: str | None
    modality: Modality = "text"
    page: int | None = None
    line: int | None = None
    headings: tuple[str, ...] = ()  # outermost first
    boxes: list[GridBox] = field(default_factory=list)  # one for each line
    marks: list[Mark] = field(default_factory=list)  # one for each sentence in each line, to mark a quote


@dataclass(frozen=True)
class Source:
    """A file as it stood when it was found."""

    path: str
    size: int
    modified_ns: int


@dataclass(frozen=True)
class Reading:
    """All that was learned from a file."""

    source: Source
    digest: str = ""
    chunks: list[Chunk] = field(default_factory=list)
    pages: dict[int, PageState] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True)
class Passage:
    """A chunk as the catalog gives it back."""

    chunk_id: int
    document_id: int
    path: str
    page: int | None
    line: int | None
    headings: list[str]
    modality: Modality
    text: str | None
    boxes: list[list[float]]


@dataclass(frozen=True)
class Scope:
    """The part of a store that a search may look in."""

    documents: list[int]
    chunks: list[int]
