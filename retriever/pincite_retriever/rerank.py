"""Has the cross-encoder read the best passages, and blends its opinion with the ranking's."""

from itertools import islice

from pincite_gateway.gateway import Gateway
from pincite_indexer.catalog.chunks import with_context
from pincite_indexer.types import Ranking
from pincite_retriever.fusion import best_first, followed_by, fuse, stretched
from pincite_retriever.hybrid import trust
from pincite_retriever.run import Run

DEPTH = 30
WEIGHT = 0.5  # against the ranking's 1. Left to decide alone, it does worse than no reranking on some data.


def reranked(run: Run, gateway: Gateway, ranking: Ranking) -> Ranking:
    head = dict(islice(ranking.items(), DEPTH))
    passages = [passage for passage in run.passages(list(head)) if passage.text]
    if not passages:
        return ranking
    relevance = gateway.rerank(
        run.query, [with_context(passage.context, passage.text or "") for passage in passages]
    )
    run.stages["rerank"] = logits = best_first(
        dict(zip((passage.chunk_id for passage in passages), relevance.scores, strict=True))
    )
    run.reranker_trust = trust(run, relevance.languages, ranking)
    before = stretched(head)
    opinion = before | stretched(logits)  # a picture keeps its place
    return followed_by(fuse([(1, before), (WEIGHT * run.reranker_trust**2, opinion)]), stretched(ranking))
