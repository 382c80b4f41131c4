"""Routes that list, read, add, upload and remove documents."""

import secrets
from collections import OrderedDict
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel

from pincite.store import Store
from pincite.tenancy import own_name
from pincite_gateway.clients import current_client
from pincite_gateway.errors import InvalidRequest, NotFound
from pincite_gateway.http.guard import RouteRule
from pincite_gateway.http.replies import json_reply
from pincite_indexer.pipeline.indexer import IndexReport
from pincite_indexer.pipeline.lock import REQUEST_TIMEOUT_SECONDS
from pincite_indexer.pipeline.uploads import Uploads, check_upload
from pincite_retriever.browsing import DocumentPage, document_at
from pincite_retriever.drawing import Size
from pincite_retriever.listing import DocumentInfo, DocumentList, OutlineEntry, described
from pincite_web.background import Background, Job

RULES = {
    "PUT /v1/documents*": RouteRule("max_image_body_bytes", writes=True),
    "POST /v1/documents": RouteRule("max_upload_bytes", writes=True),
    "DELETE /v1/documents/*": RouteRule(writes=True),
}
KEPT_UPLOADS = 1000  # The progress of this many uploads can be asked for.


class DocumentBody(BaseModel, extra="forbid"):
    text: str
    metadata: dict[str, Any] = {}  # The store checks the values, and its error is clearer than a union's.


class NamedDocument(DocumentBody):
    name: str


class DocumentsBody(BaseModel, extra="forbid"):
    documents: list[NamedDocument]


class ListQuery(BaseModel, extra="forbid"):
    offset: int = 0
    limit: int = 100
    path: str | None = None
    folder: str | None = None
    type: str | None = None
    after: date | None = None
    before: date | None = None
    metadata: str | None = None  # The filter is a JSON object.


@dataclass(frozen=True)
class DocumentReply(DocumentInfo, DocumentPage):
    outline: list[OutlineEntry]


@dataclass(frozen=True)
class Upload:
    id: str
    state: Literal["waiting", "indexing", "done", "failed"]
    stage: str | None  # This is the step that is under way, such as "Reading", "OCR" or "Embedding".
    progress: float  # This is the share of that step that is done.
    documents: list[DocumentInfo]  # These are the files that have been read so far. One may have an `error`.
    error: str | None


@dataclass(frozen=True)
class Removed:
    removed: int


def routes(store: Store, background: Background) -> APIRouter:
    router = APIRouter(tags=["documents"], prefix="/v1")
    uploads: OrderedDict[tuple[str, str], tuple[Job, list[Path]]] = OrderedDict()  # The key is a client and an ID.

    def progress_of(upload_id: str) -> Upload:
        if not (upload := uploads.get((current_client.get().name, upload_id))):
            raise NotFound("That upload is not known. If the server has restarted, look for it in /v1/documents.")
        job, files = upload
        is_done, reader = job.result.done(), store.reader()
        ids = [each.id for file in files if (each := store.catalog.documents.at(str(file)))]
        documents = described(reader, reader.documents(ids))
        if is_done:
            error = job.error or next(
                (f"Cannot read {each.name}: {each.error}." for each in documents if each.error), None
            )
            return Upload(upload_id, "failed" if error else "done", None, 1, documents, error)
        for task in background.tasks[-1:] if job.has_started else []:
            return Upload(upload_id, "indexing", task.stage, task.done / max(task.total, 1), documents, None)
        return Upload(upload_id, "waiting", None, 0, documents, None)

    @router.get("/documents", response_model=DocumentList)
    def list_documents(asked: Annotated[ListQuery, Query()]) -> Response:
        """Lists the documents that pass the filters, a page at a time."""
        return json_reply(store.documents(**asked.model_dump() | {"metadata": _from_json(asked.metadata)}))

    @router.post("/documents", response_model=Upload, status_code=202)
    def upload(file: list[UploadFile], metadata: Annotated[str | None, Form()] = None) -> Response:
        """Takes files, and indexes them in the background. Each replaces any upload of its name. `metadata` is JSON."""
        sent = {each.filename or "": each.file.read() for each in file}
        for name, data in sent.items():  # None is kept unless all can be.
            check_upload(name, data)
        files = [store.keep_upload(name, data, _from_json(metadata)) for name, data in sent.items()]
        uploads[current_client.get().name, upload_id := secrets.token_hex(8)] = background.wake(), files
        if len(uploads) > KEPT_UPLOADS:
            uploads.popitem(last=False)
        return json_reply(progress_of(upload_id), 202, {"Location": f"/v1/uploads/{upload_id}"})

    @router.get("/uploads/{upload_id}", response_model=Upload)
    def poll_upload(upload_id: str) -> Response:
        """Says how far the indexing of an upload has come."""
        return json_reply(progress_of(upload_id))

    @router.put("/documents", response_model=IndexReport)
    def put_documents(body: DocumentsBody) -> Response:
        """Adds or replaces many texts, all or none."""
        return json_reply(store.add_many(map(dict, body.documents), timeout=REQUEST_TIMEOUT_SECONDS))

    @router.get("/documents/{name:path}", response_model=DocumentReply)
    def get_document(name: str, page: int = 1) -> Response:
        """Gives a document's details, its outline and one page of its text. `name` is its name or its path."""
        return json_reply(vars(store.read(name, page)) | vars(store.document(name)) | {"outline": store.outline(name)})

    @router.get("/pages/{name:path}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
    def get_page_picture(name: str, page: int = 1, size: Size = "normal") -> Response:
        """Draws one page of a PDF, or a picture. A hit's `boxes` are in fractions of it."""
        return Response(store.page_picture(name, page, size), media_type="image/jpeg")

    @router.put("/documents/{name:path}", response_model=IndexReport)
    def put_document(name: str, body: DocumentBody) -> Response:
        """Adds a document, or replaces the one of that name. Its text is read as Markdown."""
        return json_reply(store.add(name, body.text, body.metadata, timeout=REQUEST_TIMEOUT_SECONDS))

    @router.delete("/documents/{name:path}", response_model=Removed)
    def delete_document(name: str) -> Response:
        """Removes a document that was added as text, or uploaded."""
        reader, locations = store.reader(), store.catalog.locations
        for path in (own_name(name, reader, store.catalog), str(Uploads(store.catalog).folder / name)):
            if (locations.is_upload(path) or not Path(path).is_absolute()) and document_at(reader, path):
                return json_reply(Removed(store.remove(path, timeout=REQUEST_TIMEOUT_SECONDS)))
        raise NotFound(f"No document named {name[:200]!r} has been added or uploaded.")

    return router


def _from_json(metadata: str | None) -> Any:
    try:
        return orjson.loads(metadata) if metadata else None
    except ValueError:
        raise InvalidRequest('`metadata` must be a JSON object, such as {"team": "hr"}.', param="metadata") from None
