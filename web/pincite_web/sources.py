"""Serves what a document looks like: a picture of a page, a figure, or the file itself.

Files are served by their document's ID, never by a path, and never as anything that a browser would run.
"""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from pincite_gateway.errors import NotFound
from pincite_indexer.types import Document, Passage, Unreadable
from pincite_retriever.answer.generative.pictures import picture_behind
from pincite_retriever.drawing import Size, current_file, page_picture
from pincite_web.rendering import HEADERS, url
from pincite_web.site import Site

# The cookie is part of the cache's key, so that no picture outlives a sign-in.
_CACHED = HEADERS | {"Cache-Control": "private, max-age=3600", "Vary": "Cookie"}
_NO_THUMBNAIL = '<svg xmlns="http://www.w3.org/2000/svg"/>'


def figure_url(site: Site, passage: Passage) -> str | None:
    figure = picture_behind(site.reader(), passage) if passage.kind == "figure" else None
    return f"/chunks/{figure.chunk_id}/figure.jpg" if figure else None


def page_url(document: Document, page: int, size: Size = "normal") -> str:
    """The URL has part of the file's digest, so that a browser may cache the picture."""
    return url(f"/documents/{document.id}/pages/{page}.jpg", size=size, version=(document.digest or "")[:12])


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/documents/{document_id}/pages/{number}.jpg")
    def page_image(document_id: int, number: int, size: Size = "normal") -> Response:
        try:
            jpeg = page_picture(site.document(document_id), number, size, site.passwords_for(document_id))
        except NotFound, Unreadable:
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
        path = current_file(site.document(document_id))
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
