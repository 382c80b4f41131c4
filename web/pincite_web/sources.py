"""Serves what a document looks like: a picture of a page, a figure, or the file itself.

Files are served by their document's ID, never by a path, and never as anything that a browser would run.
"""

import io
import threading
from functools import lru_cache
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from pincite_gateway.errors import NotFound
from pincite_indexer import readers
from pincite_indexer.types import Document, File, Passage, Unreadable
from pincite_retriever.answer.generative.pictures import picture_behind
from pincite_web.rendering import HEADERS, url
from pincite_web.site import Site

Size = Literal["small", "normal", "large"]
PIXELS = {"small": 360, "normal": 1500, "large": 3000}
# The cookie is part of the cache's key, so that no picture outlives a sign-in.
_CACHED = HEADERS | {"Cache-Control": "private, max-age=3600", "Vary": "Cookie"}
_NO_THUMBNAIL = '<svg xmlns="http://www.w3.org/2000/svg"/>'
_one_at_a_time = threading.Lock()  # PyMuPDF is not thread-safe.


def figure_url(site: Site, passage: Passage) -> str | None:
    figure = picture_behind(site.reader(), passage) if passage.kind == "figure" else None
    return f"/chunks/{figure.chunk_id}/figure.jpg" if figure else None


def page_url(document: Document, page: int, size: Size = "normal") -> str:
    """The URL has part of the file's digest, so that a browser may cache the picture."""
    return url(f"/documents/{document.id}/pages/{page}.jpg", size=size, version=(document.digest or "")[:12])


def is_on_a_page(passage: Passage) -> bool:
    """Whether a picture of a page shows this passage. A PDF's attachment is on none of its pages."""
    return readers.can_render(passage.path) and bool(passage.page or passage.boxes or passage.kind == "picture")


def page_size(document: Document, page: int, passwords: list[str]) -> tuple[float, float]:
    """It raises `Unreadable` if the page cannot be drawn, as for a locked PDF that none of the passwords opens."""
    return _page_size(document, page, tuple(passwords))


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    def current_file(document_id: int) -> Document:
        document = site.document(document_id)
        if not document.has_file or not document.matches_file() or Path(document.path).is_symlink():
            raise NotFound("That file has changed or moved since it was indexed. Index it again.")
        return document

    @router.get("/documents/{document_id}/pages/{number}.jpg")
    def page_image(document_id: int, number: int, size: Size = "normal") -> Response:
        try:
            document = current_file(document_id)
            if not readers.can_render(document.path):
                raise NotFound("That document has no pages to draw.")
            jpeg = _drawn(document, number, PIXELS[size], tuple(site.passwords))
        except (NotFound, Unreadable):
            if size != "small":
                raise
            return Response(_NO_THUMBNAIL, headers=HEADERS, media_type="image/svg+xml")
        return Response(jpeg, headers=_CACHED, media_type="image/jpeg")

    @router.get("/chunks/{chunk_id}/figure.jpg")
    def figure(chunk_id: int) -> Response:
        """The store keeps each figure as a JPEG, so it can be shown even if its file has gone."""
        passage = site.passage(chunk_id)
        if not (passage and passage.kind == "figure" and (jpeg := site.reader().details(chunk_id).picture)):
            raise NotFound("That figure is not in the store.")
        return Response(jpeg, headers=_CACHED, media_type="image/jpeg")

    @router.get("/documents/{document_id}/file")
    def original(document_id: int, view: bool = False) -> Response:
        """With `view`, a PDF opens in the browser's own viewer, which gives it no access to this site."""
        path = Path(current_file(document_id).path)
        if view and path.suffix.lower() == ".pdf":
            headers = HEADERS | {"Content-Security-Policy": "frame-ancestors 'none'"}
            return FileResponse(
                path,
                headers=headers,
                media_type="application/pdf",
                filename=path.name,
                content_disposition_type="inline",
            )
        return FileResponse(path, headers=HEADERS, media_type="application/octet-stream", filename=path.name)

    return router


@lru_cache(maxsize=1024)
def _page_size(document: Document, page: int, passwords: tuple[str, ...]) -> tuple[float, float]:
    with _one_at_a_time:
        return readers.page_size(File(Path(document.path), passwords), page)


@lru_cache(maxsize=64)
def _drawn(document: Document, page: int, pixels: int, passwords: tuple[str, ...]) -> bytes:
    with _one_at_a_time:
        image = readers.render(File(Path(document.path), passwords), page, pixels)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()
