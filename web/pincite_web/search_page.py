"""The search page. All of its state is in its URL."""

import hashlib
import time
from collections import OrderedDict
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

from fastapi import APIRouter, Query, Response, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import Field, model_validator

from pincite_gateway.errors import NotFound, PinciteError
from pincite_gateway.http.replies import json_reply
from pincite_indexer.types import Document, Passage
from pincite_retriever.drawing import PIXELS, as_jpeg, is_on_a_page
from pincite_retriever.types import MAX_HITS, Hit, Mode, SearchRequest
from pincite_web import sources
from pincite_web.narrowing import FilterForm, choices, document_choices
from pincite_web.reader import reader_at
from pincite_web.rendering import HEADERS, render, url
from pincite_web.site import Site

PAGE_SIZE = 10
KEPT_PICTURES = 8


class SearchForm(FilterForm):
    q: str = ""
    like: int = 0  # "More like this" searches with this chunk as the query.
    picture: str = ""
    mode: Mode = "hybrid"
    rerank: bool = False
    offset: int = 0
    chunk: int = 0  # The reader shows this passage. An ID names it for good, which its rank would not.
    text_first: bool = False  # The script asks for the passages alone, and then for the whole ranking.
    typing: bool = False  # The script sets this while the last word may be unfinished.
    json_: bool = Field(default=False, alias="json")

    @model_validator(mode="after")
    def _words_win(self) -> Self:
        """The form keeps its picture or passage while the filters change, until words are typed."""
        if self.q.strip():
            self.like, self.picture = 0, ""
        return self


class Card(NamedTuple):
    hit: Hit
    document: Document
    thumbnail: str | None
    others: int | None  # Only the first card of a document has this number of further hits in it.


def routes(site: Site) -> APIRouter:
    router = APIRouter()
    # The latest query pictures are kept, by their client and their hash, so that a URL can name them.
    pictures: OrderedDict[tuple[str, str], bytes] = OrderedDict()

    def picture_named(name: str) -> bytes:
        if not (picture := pictures.get((site.client.name, name))):
            raise NotFound("That picture is no longer at hand. Drop it here again.")
        return picture

    def request_for(asked: SearchForm) -> SearchRequest:
        query, image = asked.q, picture_named(asked.picture) if asked.picture else None
        if asked.like:
            if not (passage := site.passage(asked.like)):
                raise NotFound("That passage is no longer in the store.")
            query, image = passage.text or "", site.reader().details(asked.like).picture
        by_meaning = bool(image or asked.like)
        # One hit more than is shown tells whether there is another page. A passage also finds itself.
        spare = 0 if asked.json_ else 1 + bool(asked.like)
        return SearchRequest(
            **asked.filters(),
            query=None if image else query,
            image=image,
            k=max(min(PAGE_SIZE + spare, MAX_HITS - asked.offset), 1),
            offset=asked.offset,
            mode="vector" if by_meaning else asked.mode,
            rerank=asked.rerank and not by_meaning,
            typing=asked.typing,
            pictures=not asked.text_first,
        )

    @router.get("/")
    def search_page(asked: Annotated[SearchForm, Query()]) -> Response:
        state = asked.model_dump(exclude={"chunk", "text_first", "json_"}, exclude_defaults=True)
        page: dict[str, Any] = {"asked": asked, "link": partial(url, "/", **state), "site": site}
        names = document_choices(site, asked.documents) if asked.documents else {}
        page |= {
            "choices": choices(site),
            "within": [names.get(each, "a removed document") for each in asked.documents],
        }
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
        hits, words = [hit for hit in result.hits if hit.chunk_id != asked.like], result.corrected or asked.q
        named = site.passage(asked.chunk)
        if shown := named or next(iter(hits), None):
            page["reader"] = reader_at(site, shown, q=words)
        page |= {"is_named": bool(named), "has_more": len(hits) > PAGE_SIZE, "like": site.passage(asked.like)}
        if page["like"] and not page["like"].text:
            page["like_picture"] = _thumbnail(site, page["like"], site.document(page["like"].document_id))
        page["is_partial"] = asked.text_first and asked.mode != "keyword" and site.pictures_embedded()
        return render("search.html", result=result, words=words, cards=_cards(site, hits[:PAGE_SIZE]), **page)

    @router.get("/coming")
    def pictures_on_their_way() -> Response:
        return render("coming.html", site=site)

    @router.post("/picture")
    async def search_by_picture(picture: UploadFile, asked: Annotated[FilterForm, Query()]) -> Response:
        data = await picture.read()
        key = site.client.name, (name := hashlib.sha256(data).hexdigest()[:32])
        pictures[key] = data
        pictures.move_to_end(key)
        if len(pictures) > KEPT_PICTURES:
            pictures.popitem(last=False)
        return RedirectResponse(url("/", picture=name, **asked.chosen()), 303)

    @router.get("/picture/{name}.jpg")
    def query_picture(name: str) -> Response:
        """It is drawn again, since the bytes that were sent could be anything."""
        from pincite_gateway.engine.images import as_seen, open_image

        image = as_seen(open_image(picture_named(name)), at_least=PIXELS["small"])
        image.thumbnail((PIXELS["small"],) * 2)
        return Response(as_jpeg(image), headers=HEADERS, media_type="image/jpeg")

    return router


def _cards(site: Site, hits: list[Hit]) -> list[Card]:
    """A document's passages stand together, at the rank of its best. So do all the pictures, as a grid."""
    documents = {each.id: each for each in site.reader().documents([hit.document_id for hit in hits])}
    groups: dict[int | None, list[Hit]] = {}
    for hit in (hit for hit in hits if hit.document_id in documents):
        groups.setdefault(hit.document_id if hit.text else None, []).append(hit)
    cards = []
    for group in groups.values():
        for hit in group:
            document = documents[hit.document_id]
            others = len(group) - 1 if hit is group[0] else None
            cards.append(Card(hit, document, _thumbnail(site, hit, document), others))
    return cards


def _thumbnail(site: Site, passage: Passage, document: Document) -> str | None:
    page = sources.page_url(document, passage.page or 0, "small") if is_on_a_page(passage) else None
    return sources.figure_url(site, passage) or page
