"""Routes that add, replace and remove a caller's own documents."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from pincite.store import Store
from pincite_gateway.errors import NotFound
from pincite_gateway.http.replies import json_reply
from pincite_indexer.pipeline.indexer import IndexReport
from pincite_indexer.pipeline.lock import REQUEST_TIMEOUT_SECONDS
from pincite_retriever.browsing import document_at


class DocumentBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    metadata: dict[str, Any] = {}  # The store checks the values, and its error is clearer than a union's.


@dataclass(frozen=True)
class Removed:
    removed: int


def routes(store: Store) -> APIRouter:
    router = APIRouter(tags=["documents"])

    @router.put("/v1/documents/{name:path}", response_model=IndexReport)
    def put_document(name: str, body: DocumentBody) -> Response:
        """Adds a document, or replaces the one of that name. Its text is read as Markdown."""
        return json_reply(store.add(name, body.text, body.metadata, timeout=REQUEST_TIMEOUT_SECONDS))

    @router.delete("/v1/documents/{name:path}", response_model=Removed)
    def delete_document(name: str) -> Response:
        """Removes a document that was added this way."""
        if Path(name).is_absolute() or not document_at(store.reader(), name):
            raise NotFound(f"No document named {name[:200]!r} has been added.")
        return json_reply(Removed(store.remove(name, timeout=REQUEST_TIMEOUT_SECONDS)))

    return router
