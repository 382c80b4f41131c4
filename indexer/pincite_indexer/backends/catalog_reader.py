"""The part of `IndexReader` that needs no search index, answered from the catalog."""

from collections.abc import Sequence
from functools import lru_cache

from pincite_indexer.backends.summary import ChunkMap, Summary
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.types import ChunkDetails, Description, Document, PageStatus, Passage


class CatalogReader:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._cached: tuple[int, Summary] | None = None
        # A long document has thousands of pages, and a reader asks for them at each turn of a page.
        self._pages = lru_cache(maxsize=64)(lambda document_id, revision: catalog.documents.pages(document_id))

    def summary(self) -> Summary:
        cached, transactions = self._cached, self.catalog.database.count_transactions()
        if cached is None or cached[0] != transactions:
            cached = self._cached = transactions, self._summarize(cached[1] if cached else None)
        return cached[1]

    def documents(self, ids: Sequence[int] | None = None) -> list[Document]:
        return self.catalog.documents.all() if ids is None else self.catalog.documents.get(ids)

    def descriptions(self, ids: Sequence[int]) -> dict[int, Description]:
        return self.catalog.documents.descriptions(ids)

    def find_documents(self, text: str, offset: int, limit: int) -> tuple[list[Document], int]:
        return self.catalog.documents.find(text, offset, limit)

    def pages(self, document_id: int) -> dict[int, PageStatus]:
        return self._pages(document_id, self.catalog.database.setting("revision"))

    def passages(self, chunk_ids: Sequence[int]) -> list[Passage]:
        return self.catalog.chunks.passages(chunk_ids)

    def details(self, chunk_id: int) -> ChunkDetails:
        return self.catalog.chunks.details(chunk_id)

    def _summarize(self, previous: Summary | None) -> Summary:
        catalog, watermark = self.catalog, self.catalog.database.watermark()
        spaces = catalog.spaces.all()
        revision = watermark.chunks, watermark.removals, catalog.database.setting("revision")
        # Most transactions only add vectors, and then the chunk map need not be made again.
        chunks = previous.chunks if previous and previous.revision == revision else ChunkMap(catalog.documents.ranges())
        vectors = {
            (space.id, lane.modality): chunks.counts[lane.modality] - catalog.embeddings.count_owed(lane)
            if len(space.lanes) > 1 or catalog.embeddings.is_filled(lane)
            else catalog.embeddings.count(space.id)  # This is much quicker than counting a long backlog.
            for space in spaces.values()
            for lane in Lane.all_of(space)
        }
        text_space, unread = catalog.spaces.serving_text(), catalog.documents.count_unread()
        return Summary(spaces, text_space, catalog.spaces.all_probes(), chunks, vectors, unread, revision)
