"""The search page. All of its state is in its URL."""

import hashlib
import time
from collections import OrderedDict
from datetime import date
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from pincite_gateway.errors import NotFound, PinciteError
from pincite_gateway.http.replies import json_reply
from pincite_retriever.types import Mode, SearchRequest
from pincite_web import sources
from pincite_web.rendering import render, url
from pincite_web.site import Site

PAGE_SIZE = 10
KEPT_PICTURES = 8
FILTERS = {"path", "type", "after", "before"}
Day = Annotated[date | None, BeforeValidator(lambda typed: typed or None)]  # A form sends an empty field as "".


class SearchForm(BaseModel):
    q: str = ""
    like: int = Field(default=0, ge=0, lt=2**62)  # "More like this" searches with this chunk as the query.
    picture: str = ""
    mode: Mode = "hybrid"
    rerank: bool = False
    path: str = ""
    type: str = ""
    after: Day = None
    before: Day = None
    offset: int = 0
    hit: int = 1
    chunk: int = 0  # This chooses a hit by its ID, which stays the same when pictures join the ranking.
    text_first: bool = False  # The script asks for the passages alone, and then for the whole ranking.
    typing: bool = False  # The script sets this while the last word may be unfinished.
    json_: bool = Field(default=False, alias="json")

    @model_validator(mode="after")
    def _words_win(self) -> Self:
        """The form keeps its picture or passage while the filters change, until words are typed."""
        if self.q.strip():
            self.like, self.picture = 0, ""
        return self


def routes(site: Site) -> APIRouter:
    router = APIRouter()
    # The latest query pictures are kept, so that a URL can name them.
    pictures: OrderedDict[str, bytes] = OrderedDict()

    def request_for(asked: SearchForm) -> SearchRequest:
        query, image = asked.q, None
        if asked.picture and not (image := pictures.get(asked.picture)):
            raise NotFound("That picture is no longer at hand. Drop it here again.")
        if asked.like:
            query, image = sources.passage_of(site, asked.like).text or "", site.reader().details(asked.like).picture
        by_meaning = bool(image or asked.like)
        return SearchRequest(
            **asked.model_dump(include={*FILTERS, "offset"}),
            query=None if image else query,
            image=image,
            k=PAGE_SIZE + bool(asked.like),
            mode="vector" if by_meaning else asked.mode,
            rerank=asked.rerank and not by_meaning,
            typing=asked.typing,
            pictures=not asked.text_first,
        )

    @router.get("/")
    def search_page(asked: Annotated[SearchForm, Query()]) -> Response:
        state = asked.model_dump(exclude={"hit", "chunk", "text_first", "json_"}, exclude_defaults=True)
        page: dict[str, Any] = {"asked": asked, "link": partial(url, "/", **state), "site": site}
        page["filters"] = asked.model_dump(include=FILTERS)
        if not (asked.q.strip() or asked.like or asked.picture):
            return render("search.html", chunks=site.reader().summary().chunks.total, **page)
        started = time.perf_counter()
        try:
            result = site.store.retriever.search(request_for(asked))
        except PinciteError as error:
            return render("search.html", error.status, error=error, **page)
        if asked.json_:
            return json_reply(result)
        page["milliseconds"] = 1000 * (time.perf_counter() - started)
        if hits := [hit for hit in result.hits if hit.chunk_id != asked.like][:PAGE_SIZE]:
            by_rank = hits[asked.hit - 1 if 1 <= asked.hit <= len(hits) else 0]
            page["shown"] = sources.shown(site, next((hit for hit in hits if hit.chunk_id == asked.chunk), by_rank))
        page["is_partial"] = asked.text_first and asked.mode != "keyword" and site.pictures_embedded()
        page["figure_url"] = partial(sources.figure_url, site)
        page |= {"more": len(hits) == PAGE_SIZE, "weak": result.weak, "page_url": sources.page_url}
        return render("search.html", result=result, hits=hits, **page)

    @router.get("/coming")
    def pictures_on_their_way() -> Response:
        return render("coming.html", site=site)

    @router.post("/picture")
    async def search_by_picture(picture: UploadFile, asked: Annotated[SearchForm, Query()]) -> Response:
        data = await picture.read()
        pictures[name := hashlib.sha256(data).hexdigest()[:16]] = data
        pictures.move_to_end(name)
        if len(pictures) > KEPT_PICTURES:
            pictures.popitem(last=False)
        return RedirectResponse(url("/", picture=name, **asked.model_dump(include=FILTERS)), 303)

    return router
