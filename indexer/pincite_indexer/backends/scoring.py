"""Scores vectors against a query. Both back ends use these rules, so a higher score is better in every metric."""

import numpy as np

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix
from pincite_indexer.embedding.compatibility import check


def query_vector(space: EmbeddingSpace, query: EmbedResult) -> Matrix:
    """Check that the query belongs in the space, and return its vector with the shape (1, dimension)."""
    check(space, query.space, query.embedder, "query")
    vectors = np.array([vector.values for vector in query.vectors], np.float32)
    if vectors.shape[1] != space.dimension:
        raise SpaceMismatch(
            f"Space {space.id!r} has dimension {space.dimension}, but the query's vector "
            f"has {vectors.shape[1]}. Embed the query with `pincite.embed`."
        )
    return _normalized(space, vectors if len(vectors) == 1 else vectors.mean(axis=0, keepdims=True))


def as_matrix(space: EmbeddingSpace, packed: bytearray) -> Matrix:
    """Unpack the catalog's bytes into a matrix of the shape (chunks, dimension), ready for an index."""
    return _normalized(space, np.frombuffer(packed, "<f4").reshape(-1, space.dimension))


def exact_scores(space: EmbeddingSpace, vectors: Matrix, query: Matrix) -> Matrix:
    scores: Matrix = -np.linalg.norm(vectors - query, axis=1) if space.metric == "l2" else vectors @ query[0]
    return scores


def _normalized(space: EmbeddingSpace, vectors: Matrix) -> Matrix:
    if space.metric == "cosine":  # The inner product of two unit vectors is their cosine.
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-30)
    return vectors
