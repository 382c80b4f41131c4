"""Adapts Pincite to LlamaIndex."""

import asyncio
from collections.abc import Iterator
from typing import Any

from llama_index.core.readers.base import BaseReader
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import Document, NodeWithScore, QueryBundle, TextNode

from pincite.adapters import metadata_of, pages_of, text_hits
from pincite.store import Store
from pincite_indexer.sources.paths import AnyPath
from pincite_retriever.types import Hit


class PinciteRetriever(BaseRetriever):
    """Returns the best `similarity_top_k` passages of `store` as nodes, with each one's citation in its metadata.

    `options` go to `Store.search`, whose `PinciteError` is passed on.
    """

    def __init__(self, store: Store, similarity_top_k: int = 4, **options: Any) -> None:
        super().__init__(callback_manager=options.pop("callback_manager", None))
        self._store, self._options = store, {"k": similarity_top_k} | options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return list(map(_node, text_hits(self._store, query_bundle.query_str, self._options)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


class PinciteReader(BaseReader):
    """Loads each page of a file as a Document of Markdown, tables included. `options` go to `pincite.parse`."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    def lazy_load_data(self, file: AnyPath, extra_info: dict[str, Any] | None = None) -> Iterator[Document]:
        for text, metadata in pages_of([file], **self._options):
            yield Document(text=text, metadata=(extra_info or {}) | metadata)


def _node(hit: Hit) -> NodeWithScore:
    """LlamaIndex writes a node's metadata into the prompt, so everything but the citation is hidden."""
    metadata = metadata_of(hit)
    hidden = [key for key in metadata if key != "citation"]
    node = TextNode(
        id_=str(hit.chunk_id),
        text=hit.text or "",
        metadata=metadata,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=hidden,
    )
    return NodeWithScore(node=node, score=hit.score)
