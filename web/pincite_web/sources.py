"""Shows a passage in its source: the page with its lines marked or, for other formats, the text around it.

Files are served by their document's ID, never by a path, and never as anything that a browser would run.
"""

import io
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from pincite_gateway.errors import NotFound
from pincite_indexer import readers
from pincite_indexer.types import Document, File, Passage, Unreadable
from pincite_retriever.answer.generative.pictures import picture_behind
from pincite_retriever.browsing import CHUNKS_AT_ONCE
from pincite_web.rendering import HEADERS, render, url
from pincite_web.site import Site

PAGE_PIXELS, THUMBNAIL_PIXELS = 1500, 240
_NO_THUMBNAIL = '<svg xmlns="http://www.w3.org/2000/svg"/>'
_one_at_a_time = threading.Lock()  # PyMuPDF is not thread-safe.


@dataclass(frozen=True)
class Shown:
    hit: Passage
    changed: bool  # If the file has changed, the boxes may be in the wrong place, so the page is not shown.
    is_file: bool
    image: str | None
    boxes: list[list[float]]
    text: tuple[str, str, str]  # These are the text before the highlight, the highlight, and the text after it.
    figure: str | None  # This is the URL of the figure that the hit is, or was read from.
    listed_on: int  # The library lists the hit on this page of its document.


def shown(site: Site, hit: Passage, quote: str | None = None, boxes: list[list[float]] | None = None) -> Shown:
    reader = site.reader()
    document = next(iter(reader.documents([hit.document_id])), None)
    is_file = document is not None and document.has_file
    changed = document is None or (is_file and not document.matches_file())
    image = page_url(hit) if is_file and not changed and document and _can_open(site, document) else None
    before, marked, after = (hit.text or "").partition(quote) if quote else ("", hit.text or "", "")
    for other in reader.passages([hit.chunk_id - 1, hit.chunk_id + 1]) if not image else []:
        if (other.document_id, bool(other.page)) == (hit.document_id, bool(hit.page)) and other.text:
            if other.chunk_id < hit.chunk_id:
                before = f"{other.text}\n\n{before}"
            else:
                after = f"{after}\n\n{other.text}"
    boxes, page = hit.boxes if boxes is None else boxes, _listed_on(site, hit, document) if document else 1
    return Shown(hit, changed, is_file, image, boxes, (before, marked, after), figure_url(site, hit), page)


def figure_url(site: Site, hit: Passage) -> str | None:
    figure = picture_behind(site.reader(), hit) if hit.kind == "figure" else None
    return f"/chunks/{figure.chunk_id}/figure.jpg" if figure else None


def page_url(hit: Passage, *, small: bool = False) -> str | None:
    """The URL of a passage's page image. It holds the chunk's ID, which changes with the file, so it can be cached."""
    is_attached = not (hit.page or hit.boxes or hit.kind == "picture")  # A PDF's attachment is on none of its pages.
    if is_attached or not readers.can_render(hit.path):
        return None
    return url(f"/documents/{hit.document_id}/pages/{hit.page or 0}.jpg", small=int(small), chunk=hit.chunk_id)


def document_of(site: Site, document_id: int) -> Document:
    for document in site.reader().documents([document_id]) if 0 < document_id < 2**63 else []:
        return document
    raise NotFound("That document is not in the store.")


def passage_of(site: Site, chunk_id: int) -> Passage:
    for passage in site.reader().passages([chunk_id]) if 0 < chunk_id < 2**63 else []:
        return passage
    raise NotFound("That passage is no longer in the store.")


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    def current_file(document_id: int) -> Document:
        document = document_of(site, document_id)
        if not document.has_file or not document.matches_file() or Path(document.path).is_symlink():
            raise NotFound("That file has changed or moved since it was indexed. Index it again.")
        return document

    @router.get("/documents/{document_id}/pages/{number}.jpg")
    def page_image(document_id: int, number: int, small: bool = False) -> Response:
        try:
            document = current_file(document_id)
            if not readers.can_render(document.path):
                raise NotFound("That document has no pages to draw.")
            jpeg = _drawn(document, number, THUMBNAIL_PIXELS if small else PAGE_PIXELS, tuple(site.passwords))
        except (NotFound, Unreadable):
            if not small:
                raise
            return Response(_NO_THUMBNAIL, headers=HEADERS, media_type="image/svg+xml")
        return Response(jpeg, headers=HEADERS | {"Cache-Control": "private, max-age=3600"}, media_type="image/jpeg")

    @router.get("/chunks/{chunk_id}")
    def source_pane(chunk_id: int) -> Response:
        """The script fetches this when a hit is chosen, so that the search need not run again."""
        return render("source.html", shown=shown(site, passage_of(site, chunk_id)))

    @router.get("/chunks/{chunk_id}/figure.jpg")
    def figure(chunk_id: int) -> Response:
        """The store keeps each figure as a JPEG, so it can be shown even if its file has gone."""
        if passage_of(site, chunk_id).kind != "figure" or not (jpeg := site.reader().details(chunk_id).picture):
            raise NotFound("That chunk is not a figure.")
        return Response(jpeg, headers=HEADERS, media_type="image/jpeg")

    @router.get("/documents/{document_id}/file")
    def download(document_id: int) -> Response:
        path = Path(current_file(document_id).path)
        return FileResponse(path, headers=HEADERS, media_type="application/octet-stream", filename=path.name)

    return router


def _listed_on(site: Site, hit: Passage, document: Document) -> int:
    """A PDF's attachments are listed with its last page, and a document with no pages is listed in parts."""
    part = (hit.chunk_id - document.chunk_ids.start) // CHUNKS_AT_ONCE + 1
    return hit.page or max(site.reader().pages(document.id), default=0) or part


def _can_open(site: Site, document: Document) -> bool:
    """A PDF that was indexed with a password cannot be drawn without it."""
    try:
        return readers.can_render(document.path) and bool(_drawn(document, 1, 16, tuple(site.passwords)))
    except Unreadable:
        return False


@lru_cache(maxsize=128)
def _drawn(document: Document, page: int, pixels: int, passwords: tuple[str, ...]) -> bytes:
    with _one_at_a_time:
        image = readers.render(File(Path(document.path), passwords), page, pixels)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()
