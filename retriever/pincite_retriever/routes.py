"""The retriever's HTTP routes."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
from pydantic import Base64Bytes

from pincite_gateway.http.replies import json_reply
from pincite_retriever.search import Retriever
from pincite_retriever.types import SearchRequest, SearchResult


@dataclass(frozen=True)
class SearchBody(SearchRequest):
    image: Base64Bytes | None = None


def routes(retriever: Retriever) -> APIRouter:
    router = APIRouter(tags=["retriever"])

    @router.post("/v1/search", response_model=SearchResult)
    def search(body: SearchBody) -> Response:
        """Ranked passages and pictures, best first, each with its file, its place and the boxes of its lines."""
        return json_reply(retriever.search(body))

    return router
