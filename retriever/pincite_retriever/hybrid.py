"""Hybrid ranking: what the keywords, the whole document and the vectors each say of a passage, weighed together."""

from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from pincite_indexer.backends import VectorSearch
from pincite_indexer.types import Ranking
from pincite_retriever.fusion import RULES, best_first, by_score, stretched
from pincite_retriever.run import Run

# One set of weights for all data. docs/benchmarks.md says what they were chosen on.
DOCUMENT_SHARE = (0.2, 0.8)  # of the words' half of the score, at least and at most
FEEDBACK, FEEDBACK_PASSAGES = 0.75, 3
FOREIGN = 0.15  # what is left of a model's weight in a language that it does not know


class WordEvidence(NamedTuple):
    chunks: Ranking  # stretched
    documents: Ranking  # stretched, by document ID


def word_evidence(run: Run, depth: int) -> WordEvidence:
    chunks, documents = run.view.keywords().search_both(run.query, depth, run.scope)
    run.stages["keyword"] = chunks
    run.passages(list(islice(chunks, 20)))  # most of these will be wanted, and there is time to spare
    # A list that is shorter than was asked for holds every match, so the next score down is 0.
    return WordEvidence(*(stretched(each, 0 if len(each) < depth else None) for each in (chunks, documents)))


def trust(run: Run, languages: tuple[str, ...], ranking: Ranking) -> float:
    """An English model still ranks German text, with the same confidence and far less sense."""
    found = [passage.language for passage in run.passages(list(islice(ranking, 1)))]
    return FOREIGN if languages and found and found[0] not in languages else 1.0


def hybrid(run: Run, words: WordEvidence, nearest: Ranking, index: VectorSearch | None, depth: int) -> Ranking:
    owners = run.view.documents.owners(list(words.chunks | nearest))
    of_document = {chunk_id: words.documents.get(owner, 0.0) for chunk_id, owner in owners.items()}
    run.stages["document"] = best_first(of_document)
    # An abstract's score says much about each of its two chunks, and a manual's little about one of hundreds.
    share = max(DOCUMENT_SHARE[0], DOCUMENT_SHARE[1] * len(set(owners.values())) / (len(owners) or 1))
    lexical = by_score([(1 - share, words.chunks), (share, of_document)]) if words.chunks else {}
    if not nearest or index is None:
        return best_first(lexical)
    fuse = RULES[run.settings.fusion]
    weight = trust(run, run.embedded[index.space.id].embedder.languages, words.chunks)
    fused = fuse([(1, lexical), (weight, stretched(nearest))])
    if index.space.metric == "cosine":  # in the other metrics a vector's length means something, and must not be moved
        closest = run.stages["feedback"] = _fed_back(run, fused, index)
        fused = fuse([(1, lexical), (weight, stretched(closest, min(islice(closest.values(), depth), default=0)))])
    return best_first(fused)


def _fed_back(run: Run, fused: Ranking, index: VectorSearch) -> Ranking:
    """The best passages say what is meant in the documents' own words. Move the query's vector toward them."""
    import numpy as np

    best = nlargest(FEEDBACK_PASSAGES, fused, key=fused.__getitem__)
    held, vectors = index.vectors_of([*dict.fromkeys([*best, *fused])])  # each of length 1
    if not held:
        return {}
    query = np.array(run.embedded[index.space.id].vectors[0].values, np.float32)
    # In a small store the third best is not a good one, so each counts by its score.
    weights = np.array([fused[chunk_id] for chunk_id in held[:FEEDBACK_PASSAGES]], np.float32) + 1e-6
    moved = query / np.sqrt(query @ query) + FEEDBACK * (weights / weights.sum()) @ vectors[:FEEDBACK_PASSAGES]
    return best_first(dict(zip(held, (vectors @ moved).tolist(), strict=True)))
