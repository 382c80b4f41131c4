"""The library pages list the store's documents and how each was read, and let the user add and remove them."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import RedirectResponse

from pincite_indexer.pipeline.lock import REQUEST_TIMEOUT_SECONDS
from pincite_indexer.pipeline.status import count_states, space_statuses
from pincite_indexer.store_folder import UPLOADS
from pincite_retriever.browsing import read_page
from pincite_web import sources
from pincite_web.rendering import render, url
from pincite_web.site import Site
from pincite_web.uploads import keep_uploads

ROWS = 50
Count = Annotated[int, Query(ge=0, lt=2**31)]


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/library")
    def library(find: str = "", offset: Count = 0, refused: Annotated[list[str] | None, Query()] = None) -> Response:
        busy = site.background.busy  # This is read first, so that a page that says "done" lists every finished file.
        reader = site.reader()
        documents, total = reader.find_documents(find, offset, ROWS)
        spaces = space_statuses(reader.summary())
        return render(
            "library.html",
            rows=[(each, count_states(reader.pages(each.id))) for each in documents],
            backlog={space.id: space.backlog for space in spaces if space.backlog},
            total=total,
            find=find,
            offset=offset,
            step=ROWS,
            refused=refused,
            busy=busy,
            site=site,
        )

    @router.post("/library")
    def upload(files: list[UploadFile]) -> Response:
        sent = [(file.filename, file.file.read()) for file in files if file.filename]
        refused = keep_uploads(site.store.folder / UPLOADS, sent)
        if len(refused) < len(sent):
            site.background.wake()
        return RedirectResponse(url("/library", refused=refused[:10]), 303)

    @router.get("/library/{document_id}")
    def document_page(document_id: int, page: Count = 1) -> Response:
        reader, document = site.reader(), sources.document_of(site, document_id)
        read, pages = read_page(reader, document, page), reader.pages(document_id)
        return render(
            "document.html",
            shown=sources.shown(site, read.passages[0]) if read.passages else None,
            states=count_states(pages),
            document=document,
            pages=pages,
            page=page,
            last=read.pages,
            chunks=read.passages,
            figure_url=partial(sources.figure_url, site),
        )

    @router.post("/library/{document_id}/remove")
    def remove(document_id: int) -> Response:
        site.store.remove(sources.document_of(site, document_id).path, timeout=REQUEST_TIMEOUT_SECONDS)
        return RedirectResponse("/library", 303)

    return router
