"""Draws a space in two dimensions by principal component analysis (PCA): along the directions of most variance."""

from typing import NamedTuple

import numpy as np

from pincite_gateway.types import EmbedResult
from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.scoring import query_vector
from pincite_retriever.citing import cited
from pincite_retriever.types import CitedPassage

POINTS = 600


class Map(NamedTuple):
    points: list[tuple[float, float, CitedPassage]]  # Each point's x and y run from 0 to 1.
    query: tuple[float, float]
    kept: float  # This is the share of the variance that the two dimensions explain.


def space_map(reader: IndexReader, query: EmbedResult, hits: list[int]) -> Map | None:
    wanted = [*dict.fromkeys([*reader.summary().chunks.sample(POINTS), *hits])]
    held, vectors = reader.vectors(query.space.id, wanted)
    if len(held) < 3:
        return None
    middle = vectors.mean(axis=0)
    # Eigenvalues come in rising order.
    variances, directions = np.linalg.eigh((vectors - middle).T @ (vectors - middle))
    flat = (np.vstack([vectors, query_vector(query.space, query)]) - middle) @ directions[:, :-3:-1]
    *places, (x, y) = ((flat - flat.min(axis=0)) / (np.ptp(flat, axis=0) + 1e-9)).round(3).tolist()
    place_of = dict(zip(held, places, strict=True))
    passages = cited(reader, reader.passages(held))
    points = [(place_of[each.chunk_id][0], place_of[each.chunk_id][1], each) for each in passages]
    return Map(points, (x, y), float(variances[-2:].sum() / (variances.sum() + 1e-9)))
