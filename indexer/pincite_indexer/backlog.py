"""The slow half of indexing: gives a vector to each chunk that is owed one."""

from concurrent.futures import ThreadPoolExecutor

from pincite_gateway.gateway import Gateway
from pincite_gateway.types import DocumentVectors, EmbeddingSpace
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.compatibility import check
from pincite_indexer.pipelining import in_flight
from pincite_indexer.progress import Progress

BATCH_SIZE = 32
BATCHES_IN_FLIGHT = 3  # so that the model has work while a batch is being stored


def fill(catalog: Catalog, gateway: Gateway, record: EmbeddingSpace, lane: Lane, progress: Progress) -> int:
    """Returns how many inputs the model was given. Each batch is committed, so a stopped run loses little."""

    def embed(batch: dict[bytes, str]) -> tuple[list[bytes], DocumentVectors]:
        return list(batch), gateway.embed_documents(lane.space_id, list(batch.values()))

    catalog.embeddings.reuse(lane)
    owed = catalog.embeddings.count_owed(lane)
    if not owed:
        return 0
    advance = progress(f"Embedding {owed:,} chunk{'s' * (owed > 1)} with {lane.space_id}", owed)
    embedded = 0
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as threads:
        for hashes, result in in_flight(
            threads, embed, catalog.embeddings.owed(lane, BATCH_SIZE), BATCHES_IN_FLIGHT
        ):
            check(record, result.space, result.embedder, "document")
            advance(catalog.embeddings.store(lane, hashes, result.matrix))
            embedded += len(hashes)
    return embedded
