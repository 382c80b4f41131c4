"""The library: what the store holds, how much of each document was read, and adding and removing."""

from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import RedirectResponse

from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.pipeline.lock import REQUEST_TIMEOUT_SECONDS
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
        busy = site.background.busy  # read first, so that a page which says "done" also lists all that was done
        view = site.view()
        documents, total = view.documents.listed(find, offset, ROWS)
        lanes = [lane for space in view.spaces.all().values() for lane in Lane.all_of(space)]
        return render(
            "library.html",
            rows=[(each, view.documents.count_pages(each.id)) for each in documents],
            backlog={lane.space_id: owed for lane in lanes if (owed := view.count_owed(lane))},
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
        view, document = site.view(), sources.document_of(site, document_id)
        read = read_page(view, document, page)
        return render(
            "document.html",
            shown=sources.shown(site, read.passages[0]) if read.passages else None,
            states=view.documents.count_pages(document_id),
            document=document,
            pages=view.documents.pages(document_id),
            page=page,
            last=read.pages,
            chunks=read.passages,
        )

    @router.post("/library/{document_id}/remove")
    def remove(document_id: int) -> Response:
        site.store.remove(sources.document_of(site, document_id).path, timeout=REQUEST_TIMEOUT_SECONDS)
        return RedirectResponse("/library", 303)

    return router
