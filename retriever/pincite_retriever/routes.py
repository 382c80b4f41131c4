"""The retriever's HTTP routes."""

from fastapi import APIRouter, Response

from pincite_gateway.gateway import Gateway
from pincite_gateway.http.replies import json_reply
from pincite_indexer.indexes import Indexes
from pincite_retriever.search import search
from pincite_retriever.types import SearchRequest, SearchResult


def routes(indexes: Indexes, gateway: Gateway) -> APIRouter:
    router = APIRouter(tags=["retriever"])

    @router.post("/v1/search", response_model=SearchResult)
    def search_passages(request: SearchRequest) -> Response:
        """Ranked passages, best first, each with its file, its page and the boxes of its lines."""
        return json_reply(search(indexes, gateway, request))

    return router
