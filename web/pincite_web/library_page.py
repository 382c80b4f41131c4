"""The library pages list the store's documents and how each was read, and let the user add, mend and remove them."""

import secrets
from collections import OrderedDict
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from fastapi.responses import RedirectResponse

from pincite_gateway.errors import InvalidRequest, NotFound
from pincite_indexer import readers
from pincite_indexer.pipeline.status import REMOVED, skipped_files, space_statuses
from pincite_indexer.pipeline.uploads import Choice, Uploads, why_refused
from pincite_indexer.sources.drives import is_absent
from pincite_indexer.sources.paths import folded
from pincite_indexer.types import Unreadable
from pincite_retriever.drawing import page_size
from pincite_web.background import Job
from pincite_web.reader import Place, Reader
from pincite_web.rendering import render, url
from pincite_web.site import Site

ROWS = 50
KEPT_REFUSALS = 32  # The server remembers what it refused of this many uploads.
PATIENCE_SECONDS = 3  # A request waits this long for a change. The page then shows that it is under way.
Count = Annotated[int, Query(ge=0, lt=2**31)]
View = Literal["documents", "skipped", "removed"]


def routes(site: Site) -> APIRouter:
    router, catalog, background = APIRouter(prefix="/library"), site.store.catalog, site.background
    refusals: OrderedDict[tuple[str, str], dict[str, str]] = OrderedDict()

    def change(job: Job, then: str) -> Response:
        if job.path not in background.activities():  # A double click asks for the same change twice.
            wait([background.submit(job)], PATIENCE_SECONDS)
        return RedirectResponse(then, 303)

    @router.get("")
    def library(view: View = "documents", find: str = "", offset: Count = 0, upload: str = "") -> Response:
        # These are read first, so that a page that says "done" lists every finished file.
        busy, activities = background.busy, background.activities()
        reader = site.reader()
        documents, total = reader.find_documents(find.strip(), offset, ROWS)
        is_whole = not site.client.binding  # What is not a document has no metadata, and so passes no filter.
        left_out = [
            each for each in skipped_files(catalog).items() if is_whole and folded(find.strip()) in folded(each[0])
        ]
        lists = {"skipped": [each for each in left_out if each[1] != REMOVED]}
        lists["removed"] = [each for each in left_out if each[1] == REMOVED]
        spaces = space_statuses(reader.summary())
        return render(
            "library.html",
            rows=[(each, reader.pages(each.id)) for each in documents]
            if view == "documents"
            else lists[view][offset:][:ROWS],
            totals={"documents": total} | {name: len(each) for name, each in lists.items() if is_whole or name == view},
            backlog={space.id: space.backlog for space in spaces if space.backlog},
            warnings=catalog.documents.warnings(),
            folders=_folders(site) if is_whole else {},
            waiting=Uploads(catalog).waiting(),
            refused=refusals.get((site.client.name, upload), {}),
            locked=(readers.NEEDS_PASSWORD, readers.WRONG_PASSWORD),
            link=partial(url, "/library", view=view, find=find),
            address=url("/library", view=view, find=find, offset=offset, upload=upload),
            view=view,
            find=find,
            offset=offset,
            step=ROWS,
            busy=busy,
            activities=activities,
            site=site,
        )

    @router.post("")
    def add_files(files: list[UploadFile], upload: str = "") -> Response:
        """A large folder comes in several requests, which share the name of one `upload`."""
        upload = upload if (site.client.name, upload) in refusals else secrets.token_hex(8)
        refused = refusals.setdefault((site.client.name, upload), {})
        if len(refusals) > KEPT_REFUSALS:
            refusals.popitem(last=False)
        for name, data in ((file.filename, file.file.read()) for file in files if file.filename):
            if cause := why_refused(name, data):
                refused[name] = cause
            else:
                Uploads(catalog).keep(name, data, replace=False)
        background.wake()
        return RedirectResponse(url("/library", upload=upload), 303)

    @router.post("/waiting")
    def settle(choice: Annotated[Choice, Form()], name: Annotated[list[str], Form()]) -> Response:
        for each in name:
            Uploads(catalog).settle(each, choice)
        background.wake()
        return RedirectResponse("/library", 303)

    @router.post("/restore")
    def restore(path: Annotated[str, Form()]) -> Response:
        """Only a path that the user once indexed and then removed can be named here."""
        if skipped_files(catalog).get(path) != REMOVED:
            return RedirectResponse("/library", 303)
        return change(Job(lambda progress: site.store.index(path, progress=progress), path, "restoring"), "/library")

    @router.get("/{document_id}")
    def document_page(document_id: int, place: Annotated[Place, Query()]) -> Response:
        reader = Reader(site, site.document(document_id), place)
        if not (place.chunk or place.page) and reader.matching:
            reader = Reader(site, reader.document, place.model_copy(update={"chunk": reader.matching[0]}))
        return render("document.html", reader=reader, warning=catalog.documents.warnings().get(document_id), site=site)

    @router.post("/{document_id}/password")
    def unlock(document_id: int, password: Annotated[str, Form()] = "") -> Response:
        document = site.document(document_id)
        if not readers.can_render(document.path) or not document.has_file:
            raise InvalidRequest("Only a PDF takes a password.")
        try:
            page_size(document, 1, (password,))
        except Unreadable:
            reader = Reader(site, document, Place())
            return render("document.html", 403, reader=reader, is_wrong_password=True, site=site)
        site.typed_passwords[document_id] = password
        if not document.error:  # Its text is in the store already, and only its pages could not be drawn.
            return RedirectResponse(f"/library/{document_id}", 303)
        path = document.path
        job = Job(lambda progress: site.store.index(path, passwords=[password], progress=progress), path, "reading")
        return change(job, "/library")

    @router.post("/{document_id}/remove")
    def remove(document_id: int) -> Response:
        try:
            path = site.document(document_id).path
        except NotFound:  # It has gone already, which is what the user asked for.
            return RedirectResponse("/library", 303)
        return change(Job(lambda _: site.store.remove(path), path, "removing", is_urgent=True), "/library")

    return router


def _folders(site: Site) -> dict[str, bool]:
    """The folders that the store follows, and any lone file that has gone. Each says whether it is missing."""
    catalog, found = site.store.catalog, {}
    for root, inode in sorted(catalog.roots.all().items()):
        is_missing = not Path(root).exists() or is_absent(root, inode, lambda at: list(catalog.documents.under(at)))
        if is_missing or Path(root).is_dir():
            found[root] = is_missing
    return found
