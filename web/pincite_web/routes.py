"""The search page, and the page images that it shows."""

import io
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from fastapi.staticfiles import StaticFiles

from pincite_gateway.errors import NotFound, PinciteError
from pincite_indexer import readers
from pincite_indexer.catalog.documents import Document
from pincite_indexer.types import File
from pincite_retriever.search import Retriever
from pincite_retriever.types import Mode, SearchRequest
from pincite_web.rendering import HEADERS, render

PAGE_PIXELS = 1500

_one_at_a_time = threading.Lock()  # PyMuPDF is not thread-safe
static_files = StaticFiles(packages=[("pincite_web", "static")])


def routes(retriever: Retriever, examples: Sequence[str] = (), passwords: Sequence[str] = ()) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    catalog = retriever.indexes.catalog

    @router.get("/")
    def search_page(q: str = "", mode: Mode = "hybrid", path: str = "", hit: int = 1) -> Response:
        def link(**changes: object) -> str:
            return "/?" + urlencode(
                {key: value for key, value in ({"q": q, "mode": mode, "path": path} | changes).items() if value}
            )

        page: dict[str, Any] = {"q": q, "mode": mode, "path": path, "link": link, "examples": examples}
        page |= {"result": None, "error": None, "shown": None}
        status = 200
        if q.strip():
            started = time.perf_counter()
            try:
                result = retriever.search(SearchRequest(query=q, mode=mode, path=path or None))
                page |= {"result": result, "milliseconds": 1000 * (time.perf_counter() - started)}
                if result.hits:
                    shown = result.hits[hit - 1 if 1 <= hit <= len(result.hits) else 0]
                    page |= {
                        "shown": shown,
                        "drawn": Path(shown.path).is_absolute() and readers.can_render(Path(shown.path)),
                        "current": _is_as_indexed(catalog.documents.get(shown.document_id)),
                    }
            except PinciteError as error:
                page["error"], status = error, error.status
        else:
            page["chunks"] = catalog.chunks.count()
        return render("search.html", status, **page)

    @router.get("/documents/{document_id}/pages/{number}.jpg")
    def page_image(document_id: int, number: int) -> Response:
        document = catalog.documents.get(document_id) if 0 < document_id < 2**63 else None
        if (
            document is None
            or document.metadata is not None
            or not _is_as_indexed(document)
            or not readers.can_render(Path(document.path))
        ):
            raise NotFound("That document is not in the store, or its file has changed. Index it again.")
        with _one_at_a_time:
            image = readers.render(File(Path(document.path), passwords), number, PAGE_PIXELS)
        file = io.BytesIO()
        image.save(file, "JPEG", quality=88, subsampling=0)
        return Response(file.getvalue(), headers=HEADERS, media_type="image/jpeg")

    return router


def _is_as_indexed(document: Document | None) -> bool:
    """The boxes are right only for the version of the file that was read."""
    return bool(document and (document.metadata is not None or document.source.is_current()))
