"""The library: what the store holds, how much of each document was read, and adding and removing."""

from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import RedirectResponse

from pincite_gateway.errors import InvalidRequest
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.writer import REQUEST_PATIENCE_SECONDS
from pincite_web import sources
from pincite_web.rendering import render, url
from pincite_web.site import Site
from pincite_web.uploads import Uploads

ROWS = 50
CHUNKS_AT_ONCE = 40  # of a document that has no pages
Count = Annotated[int, Query(ge=0, lt=2**31)]


def routes(site: Site) -> APIRouter:
    router, catalog, uploads = APIRouter(), site.catalog, Uploads(site)

    @router.get("/library")
    def library(find: str = "", offset: Count = 0, refused: Annotated[list[str] | None, Query()] = None) -> Response:
        busy = uploads.busy  # read first, so that a page which says "done" also lists all that was done
        documents, total = catalog.documents.listed(find, offset, ROWS)
        lanes = [lane for space in catalog.spaces.all().values() for lane in Lane.all_of(space)]
        return render(
            "library.html",
            rows=[(each, catalog.documents.count_pages(each.id)) for each in documents],
            backlog={lane.space_id: owed for lane in lanes if (owed := catalog.embeddings.count_owed(lane))},
            total=total,
            find=find,
            offset=offset,
            step=ROWS,
            refused=refused,
            uploads=uploads,
            busy=busy,
            site=site,
        )

    @router.post("/library")
    def upload(files: list[UploadFile]) -> Response:
        refused = uploads.add([(file.filename or "", file.file.read()) for file in files if file.filename])
        return RedirectResponse(url("/library", refused=refused[:10]), 303)

    @router.get("/library/{document_id}")
    def document_page(document_id: int, page: Count = 1) -> Response:
        document, pages = sources.document_of(site, document_id), catalog.documents.pages(document_id)
        size = document.texts + document.images
        last = max(pages) if any(pages) else -(-size // CHUNKS_AT_ONCE)
        if not 1 <= page <= max(last, 1):
            raise InvalidRequest(f"This document has no page {page}.")
        skipped = (page - 1) * CHUNKS_AT_ONCE
        run = [(document.first_chunk or 0) + each for each in range(skipped, min(skipped + CHUNKS_AT_ONCE, size))]
        chunks = catalog.chunks.passages(catalog.chunks.on_page(document_id, page) if any(pages) else run)
        return render(
            "document.html",
            view=sources.view(site, chunks[0]) if chunks else None,
            states=catalog.documents.count_pages(document_id),
            document=document,
            pages=pages,
            page=page,
            last=last,
            chunks=chunks,
        )

    @router.post("/library/{document_id}/remove")
    def remove(document_id: int) -> Response:
        site.store.remove(sources.document_of(site, document_id).path, patience=REQUEST_PATIENCE_SECONDS)
        return RedirectResponse("/library", 303)

    return router
