"""The Inside pages show each stage of a search, for someone who is learning how retrieval works."""

import shlex
from contextlib import suppress
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response

from pincite_gateway.errors import InvalidRequest, NotFound, PinciteError
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.tracing.log import TraceLog
from pincite_indexer.pipeline.status import space_statuses
from pincite_indexer.store_folder import EVAL_RESULTS, EVAL_STORES
from pincite_retriever.trace import Trace
from pincite_retriever.types import Hit, SearchRequest
from pincite_web.narrowing import EmptyIsNone, FilterForm, document_choices
from pincite_web.rendering import render
from pincite_web.site import Site
from pincite_web.space_map import space_map


class InsideForm(FilterForm):
    q: str = ""
    rerank: bool = False
    pictures: bool = True
    document: int = 0  # "Why not" asks about this document or this `file`, and perhaps about one page of it.
    file: str = ""
    page: Annotated[int | None, EmptyIsNone] = None


def routes(site: Site) -> APIRouter:
    router, retriever = APIRouter(prefix="/inside"), site.store.retriever

    def trace_log() -> TraceLog | None:
        return retriever.gateway.traces if isinstance(retriever.gateway, InProcessGateway) else None

    @router.get("")
    def one_query(request: Request, asked: Annotated[InsideForm, Query()]) -> Response:
        values: dict[str, Any] = {"asked": asked, "site": site}
        if (query := asked.q).strip():
            trace, filters = Trace(), {name: value for name, value in asked.filters().items() if value}
            options = {"query": query, "rerank": asked.rerank, "pictures": asked.pictures, **filters}
            result = retriever.search(SearchRequest(**options), trace)
            hits, body = result.hits, shlex.quote(orjson.dumps(options).decode())
            values |= {"trace": trace, "result": result, "stages": [*trace.stages, "final"]}
            values["curl"] = f"curl {request.base_url}v1/search -H 'content-type: application/json' -d {body}"
            values["names"] = document_choices(site, [asked.document] if asked.document else [])
            if trace.query_vector:
                values["map"] = space_map(site.reader(), trace.query_vector, [hit.chunk_id for hit in hits])
            with suppress(InvalidRequest):  # If the search found no passage, there is no prompt to show.
                values["prompt"] = site.store.asker.prompt_for(query, hits)
            try:
                file = site.document(asked.document).path if asked.document else asked.file
                values["why"] = file and site.store.why(query, file, page=asked.page, rerank=asked.rerank, **filters)
            except (InvalidRequest, NotFound) as error:
                values["why_error"] = error
        return render("inside.html", **values)

    @router.get("/spaces")
    def spaces(q: str = "") -> Response:
        statuses = space_statuses(site.reader().summary())
        columns: dict[str, tuple[list[Hit], PinciteError | None]] = {}
        for status in statuses if q.strip() else []:
            if status.descriptor.embedders_for("query", "text"):
                try:
                    found = retriever.search(SearchRequest(query=q, k=5, mode="vector", space=status.id))
                    columns[status.id] = found.hits, None
                except PinciteError as error:
                    columns[status.id] = [], error
        described = {each.id: orjson.dumps(each.descriptor, option=orjson.OPT_INDENT_2).decode() for each in statuses}
        return render("spaces.html", q=q, statuses=statuses, columns=columns, described=described)

    @router.get("/traces")
    def traces() -> Response:
        return render("traces.html", traces=log.recent(50) if (log := trace_log()) else None)

    @router.get("/traces/{trace_id}")
    def one_trace(trace_id: str) -> Response:
        if not (log := trace_log()):
            raise NotFound("The gateway runs in another process, which keeps its traces.")
        trace = log.get(trace_id)
        return render("trace.html", trace=trace, raw=orjson.dumps(trace, option=orjson.OPT_INDENT_2).decode())

    @router.get("/evaluation")
    def evaluation() -> Response:
        """A store of format 1 has its results beside each set's own store, and with no date in them."""
        results = []
        for pattern in (f"{EVAL_RESULTS}/*.json", f"{EVAL_STORES}/result.json") if not site.client.binding else ():
            for file in site.store.folder.glob(pattern):
                with suppress(OSError, ValueError):
                    results.append({"finished": file.stat().st_mtime} | orjson.loads(file.read_bytes()))
        return render("evaluation.html", results=sorted(results, key=lambda result: -result["finished"]))

    return router
