"""How near a vector is to a query. Both back ends score by these rules, so higher is better in every metric."""

import numpy as np

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix
from pincite_indexer.embedding.compatibility import check


def query_vector(space: EmbeddingSpace, query: EmbedResult) -> Matrix:
    """As one row, (1, dimension), once it is known to belong in the space."""
    check(space, query.space, query.embedder, "query")
    vectors = np.array([vector.values for vector in query.vectors], np.float32)
    if vectors.shape[1] != space.dimension:
        raise SpaceMismatch(
            f"Space {space.id!r} has dimension {space.dimension}, but the query's vector "
            f"has {vectors.shape[1]}. Embed the query with `pincite.embed`."
        )
    return _prepared(space, vectors if len(vectors) == 1 else vectors.mean(axis=0, keepdims=True))


def as_matrix(space: EmbeddingSpace, packed: bytearray) -> Matrix:
    """The catalog's vectors, as an index holds them."""
    return _prepared(space, np.frombuffer(packed, "<f4").reshape(-1, space.dimension))


def exact_scores(space: EmbeddingSpace, vectors: Matrix, query: Matrix) -> Matrix:
    scores: Matrix = -np.linalg.norm(vectors - query, axis=1) if space.metric == "l2" else vectors @ query[0]
    return scores


def _prepared(space: EmbeddingSpace, vectors: Matrix) -> Matrix:
    if space.metric == "cosine":  # between unit vectors, the inner product is the cosine
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-30)
    return vectors
