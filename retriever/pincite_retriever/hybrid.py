"""Hybrid ranking: what the keywords, the whole document and the vectors each say of a passage, weighed together."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from pincite_indexer.types import Ranking
from pincite_retriever.fusion import best_first, fuse, stretched
from pincite_retriever.run import Run

if TYPE_CHECKING:
    from pincite_indexer.vector_index import VectorIndex

# One set of weights for all data. docs/benchmarks.md says what they were chosen on.
KEYWORD, DOCUMENT, VECTOR = 0.3, 0.2, 0.5
FEEDBACK, FEEDBACK_PASSAGES = 0.5, 3
FOREIGN = 0.15  # what is left of a model's weight in a language that it does not know


def trust(run: Run, languages: tuple[str, ...], ranking: Ranking) -> float:
    """An English model still ranks German text, with the same confidence and far less sense."""
    found = [passage.language for passage in run.passages(list(islice(ranking, 1)))]
    return FOREIGN if languages and found and found[0] not in languages else 1.0


def hybrid(
    run: Run, keywords: Ranking, documents: Ranking, nearest: Ranking, index: VectorIndex | None, depth: int
) -> Ranking:
    candidates = list(keywords | nearest)
    of_document = stretched(documents, _floor(documents, depth))
    owners = run.catalog.chunks.owners(candidates)
    run.stages["document"] = best_first(
        {chunk_id: documents[owner] for chunk_id, owner in owners.items() if owner in documents}
    )
    lexical = [
        (KEYWORD, stretched(keywords, _floor(keywords, depth))),
        (
            DOCUMENT,
            {chunk_id: of_document[owner] for chunk_id, owner in owners.items() if owner in documents},
        ),
    ]
    if not nearest or index is None:
        return fuse(lexical)
    embedded = run.embedded[index.space.id]
    weight = VECTOR * trust(run, embedded.embedder.languages, keywords)
    first = fuse([*lexical, (weight, stretched(nearest))])

    # The best passages say what the query is about in the documents' own words. Move its vector toward them.
    import numpy as np

    held, vectors = index.vectors_of(list(first))
    vectors /= np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))
    query = np.array(embedded.vectors[0].values, np.float32)
    moved = query / np.sqrt(query @ query) + FEEDBACK * vectors[:FEEDBACK_PASSAGES].mean(axis=0)
    scores = vectors @ moved if index.space.metric == "cosine" else None
    if scores is None:  # lengths mean something in this space, so its own scores stand
        return first
    run.stages["feedback"] = closest = best_first(dict(zip(held, scores.tolist(), strict=True)))
    return fuse([*lexical, (weight, stretched(closest, sorted(closest.values())[-min(depth, len(closest))]))])


def _floor(ranking: Ranking, depth: int) -> float | None:
    """A list that is shorter than was asked for holds every match, so the next score down is 0."""
    return 0 if len(ranking) < depth else None
