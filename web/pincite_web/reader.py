"""The reader shows a document a sheet at a time, for search, ask and the library alike.

A sheet is a page, a slide, or a stretch of a document that has no pages. The server sends the one sheet that was asked
for, and the script fetches its neighbours as they scroll into view, so a long document opens as quickly as a short one.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from pincite_indexer import readers
from pincite_indexer.chunker.boxes import boxes_between
from pincite_indexer.types import GRID, Document, GridBox, Mark, PageStatus, Scope, Unreadable
from pincite_retriever.browsing import count_pages, page_of, read_page
from pincite_retriever.drawing import is_on_a_page, page_size
from pincite_retriever.query.keywords import keywords_of
from pincite_retriever.types import MAX_HITS, CitedPassage
from pincite_web import sources
from pincite_web.marking import Span, matches
from pincite_web.rendering import render, url
from pincite_web.site import Site
from pincite_web.typesetting import Prose, Table, typeset

WEAKEST_MATCH = 0.33  # A passage counts as a match if it has this share of the best BM25 score in its document.
DESCENT = 0.2  # This share of a line's height is below its baseline.
Offsets = Annotated[list[int], Field(min_length=2, max_length=2)]


class Place(BaseModel):
    """Where a reader is opened, and what it marks. This is all in its URL."""

    chunk: int = 0
    page: int = 0  # With a chunk, the page matters only if that chunk has gone.
    q: str = Field(default="", max_length=10_000)
    # An answer's evidence and its value start and end at these points of the chunk's text.
    quote: Offsets | None = None
    exact: Offsets | None = None
    chunks: bool = False  # If true, it shows how the document was cut into chunks.


class Line(NamedTuple):
    """A line of invisible text that lies over its print, so that it can be selected. It is measured in points."""

    text: str
    x: float  # Its baseline starts at this point.
    y: float
    size: float
    length: float
    is_turned: bool


class Drawing(NamedTuple):
    """A picture of a page, and what is laid over it. The marks are in fractions of the page."""

    address: str
    size: tuple[float, float]
    marks: dict[str, list[list[float]]]  # These are the boxes of each kind of span.
    lines: list[Line]


class Sheet(NamedTuple):
    number: int
    status: PageStatus | None
    passages: list[CitedPassage]
    drawing: Drawing | None
    blocks: list[Table | Prose]  # These are the passages that the drawing does not show.


@dataclass
class Reader:
    site: Site
    document: Document
    place: Place
    number: int = 0  # This sheet is shown. With 0, it is the one that the place is on.

    def __post_init__(self) -> None:
        index, document = self.site.reader(), self.document
        self.name = index.descriptions([document.id]).get(document.id, [Path(document.path).name])[0]
        self.pages = index.pages(document.id)
        self.passage = self.site.passage(self.place.chunk) if self.place.chunk in document.chunk_ids else None
        self.has_changed = document.has_file and bool(document.digest) and not document.matches_file()
        self.has_original = document.has_file and bool(document.digest) and not self.has_changed
        self.problem = document.error
        number = page_of(document, self.passage, max(self.pages, default=0)) if self.passage else self.place.page
        self._read = read_page(index, document, min(max(self.number or number, 1), count_pages(index, document)))
        self.last = self._read.pages
        self.sheet = self._sheet()

    @property
    def unit(self) -> str:
        return "Part" if not any(self.pages) else "Page" if readers.can_render(self.document.path) else "Slide"

    @property
    def is_locked(self) -> bool:
        return self.problem in (readers.NEEDS_PASSWORD, readers.WRONG_PASSWORD)

    @cached_property
    def matching(self) -> list[int]:
        """The IDs of the document's passages that have the query's words, in reading order."""
        if not self.place.q.strip():
            return []
        keywords = keywords_of(self.place.q, (), (self.document.language,))
        scores = self.site.reader().keywords().search_chunks(keywords, MAX_HITS, Scope.of([self.document]))
        floor = WEAKEST_MATCH * max(scores.values(), default=0)
        return sorted(chunk_id for chunk_id, score in scores.items() if score >= floor)

    def link(self, start: str = "/library", **changes: Any) -> str:
        """The address of another place in this document."""
        place = self.place.model_dump(exclude_defaults=True, exclude={"page"}) | changes
        return url(f"{start}/{self.document.id}", **place)

    def spans(self, passage: CitedPassage) -> list[Span]:
        spans = matches(passage.text or "", self.place.q, passage.language)
        if passage.chunk_id == self.place.chunk:
            quote, exact = self.place.quote, self.place.exact
            spans += [Span(quote[0], quote[1], "quote")] if quote else []
            spans += [Span(exact[0], exact[1], "exact")] if exact else []
        return spans

    def figure_url(self, passage: CitedPassage) -> str | None:
        return sources.figure_url(self.site, passage) if passage.modality == "image" else None

    def _sheet(self) -> Sheet:
        number, passages = self._read.page, self._read.passages
        page = number if any(self.pages) else 0  # A picture file has the one page 0.
        drawing = self._drawing(page, list(filter(is_on_a_page, passages)))
        unshown = [each for each in passages if not (drawing and is_on_a_page(each))]
        return Sheet(number, self.pages.get(page), passages, drawing, typeset(unshown, self.spans))

    def _drawing(self, page: int, passages: list[CitedPassage]) -> Drawing | None:
        """If the file has changed, the boxes may be in the wrong place, so the page is not drawn."""
        if not (self.has_original and readers.can_render(self.document.path)):
            return None
        try:
            size = page_size(self.document, page, self.site.passwords_for(self.document.id))
        except Unreadable as error:
            self.problem = str(error)
            return None
        drawing = Drawing(sources.page_url(self.document, page), size, {"quote": [], "word": [], "exact": []}, [])
        lines: dict[GridBox, str] = {}  # Chunks may overlap, and a line that two of them share is kept once.
        for passage in passages:
            text = passage.text or ""
            marks = self.site.reader().details(passage.chunk_id).marks if text else []
            for span in self.spans(passage):
                drawing.marks[span.kind] += boxes_between(marks, text, span.start, span.end)
            lines |= {box: text[start:end] for start, end, box in _whole_lines(marks)}
        return drawing._replace(lines=[_line(text, box, size) for box, text in lines.items()])


def _line(text: str, box: GridBox, page: tuple[float, float]) -> Line:
    left, top, right, bottom = (edge * side / GRID for edge, side in zip(box, page * 2, strict=True))
    width, height = right - left, bottom - top
    if height > 2 * width and len(text) > 3:
        return Line(text, left + DESCENT * width, top, (1 - DESCENT) * width, height, is_turned=True)
    return Line(text, left, bottom - DESCENT * height, (1 - DESCENT) * height, width, is_turned=False)


def _whole_lines(marks: list[Mark]) -> list[Mark]:
    """A line of print has a mark for each sentence on it. They are joined, so that it is selected as one line."""
    lines: list[Mark] = []
    for start, end, box in marks:
        if lines and lines[-1][1] == start and lines[-1][2][1::2] == box[1::2]:
            start, _, before = lines.pop()
            box = min(before[0], box[0]), box[1], max(before[2], box[2]), box[3]
        lines.append((start, end, box))
    return lines


def reader_at(site: Site, passage: CitedPassage, **place: Any) -> Reader | None:
    """A reader that is open at a passage, unless its document has gone."""
    for document in site.reader().documents([passage.document_id]):
        return Reader(site, document, Place(chunk=passage.chunk_id, page=passage.page or 0, **place))
    return None


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/reader/{document_id}")
    def whole_reader(document_id: int, place: Annotated[Place, Query()]) -> Response:
        """The script fetches this when a hit or a citation is chosen, so that the rest of the page can stay."""
        return render("reader.html", reader=Reader(site, site.document(document_id), place))

    @router.get("/sheets/{number}/{document_id}")
    def one_sheet(document_id: int, number: int, place: Annotated[Place, Query()]) -> Response:
        return render("sheet.html", reader=Reader(site, site.document(document_id), place, number))

    return router
