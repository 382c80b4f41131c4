"""Adapts Pincite to LangChain."""

from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor

from pincite.adapters import metadata_of, pages_of, text_hits
from pincite.store import Store
from pincite_indexer.sources.paths import AnyPath


class PinciteRetriever(BaseRetriever):
    """Returns the best `k` passages of `store` as Documents, with each one's citation in its metadata.

    `search_kwargs` and the keywords of `invoke` go to `Store.search`, whose `PinciteError` is passed on.
    """

    model_config = {"extra": "forbid"}  # noqa: RUF012 - LangChain would ignore a misspelt option.

    store: Store
    k: int = 4
    search_kwargs: dict[str, Any] = {}  # noqa: RUF012 - Pydantic copies this default.

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        hits = text_hits(self.store, query, {"k": self.k} | self.search_kwargs | options)
        return [Document(hit.text or "", id=str(hit.chunk_id), metadata=metadata_of(hit)) for hit in hits]

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        sync = run_manager.get_sync()
        return await run_in_executor(None, self._get_relevant_documents, query, run_manager=sync, **options)


class PinciteLoader(BaseLoader):
    """Loads each page of the `files` as a Document of Markdown, tables included. `options` go to `pincite.parse`."""

    def __init__(self, *files: AnyPath, **options: Any) -> None:
        self._files, self._options = files, options

    def lazy_load(self) -> Iterator[Document]:
        return (Document(text, metadata=metadata) for text, metadata in pages_of(self._files, **self._options))
