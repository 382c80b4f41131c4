"""The Inside pages show each stage of a search, for someone who is learning how retrieval works."""

import shlex
from contextlib import suppress
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import BeforeValidator

from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_gateway.in_process import InProcessGateway
from pincite_indexer.pipeline.status import space_statuses
from pincite_indexer.store_folder import EVAL
from pincite_retriever.trace import Trace
from pincite_retriever.types import Hit, SearchRequest
from pincite_web.rendering import render
from pincite_web.site import Site
from pincite_web.space_map import space_map

Page = Annotated[int | None, BeforeValidator(lambda typed: typed or None), Query()]


def routes(site: Site) -> APIRouter:
    router, retriever = APIRouter(prefix="/inside"), site.store.retriever

    @router.get("")
    def one_query(request: Request, q: str = "", rerank: bool = False, file: str = "", page: Page = None) -> Response:
        values: dict[str, Any] = {"q": q, "rerank": rerank, "file": file, "page": page, "site": site}
        if q.strip():
            trace = Trace()
            hits = retriever.search(SearchRequest(query=q, rerank=rerank), trace).hits
            body = orjson.dumps({"query": q, "rerank": rerank}).decode()
            values |= {"trace": trace, "hits": hits, "stages": [*trace.stages, "final"]}
            address = f"{request.base_url}v1/search"
            values["curl"] = f"curl {address} -H 'content-type: application/json' -d {shlex.quote(body)}"
            if trace.query_vector:
                values["map"] = space_map(site.reader(), trace.query_vector, [hit.chunk_id for hit in hits])
            with suppress(InvalidRequest):  # If the search found no passage, there is no prompt to show.
                values["prompt"] = site.store.asker.prompt_for(q, hits)
            try:
                values["why"] = file and site.store.why(q, file, page=page, rerank=rerank)
            except InvalidRequest as error:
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
        gateway = retriever.gateway
        recent = gateway.traces.recent(50) if isinstance(gateway, InProcessGateway) else None
        return render("traces.html", traces=recent)

    @router.get("/evaluation")
    def evaluation() -> Response:
        results = []
        for file in sorted(site.store.folder.glob(f"{EVAL}/*/result.json")):
            with suppress(OSError, ValueError):
                results.append(orjson.loads(file.read_bytes()))
        return render("evaluation.html", results=results)

    return router
