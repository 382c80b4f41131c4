"""Has the cross-encoder read the best passages, and blends its opinion with the ranking's."""

import math
from itertools import islice

from pincite_gateway.gateway import Gateway
from pincite_indexer.catalog.chunks import with_context
from pincite_indexer.types import Ranking
from pincite_retriever.fusion import best_first, stretched
from pincite_retriever.hybrid import trust
from pincite_retriever.run import Run

DEPTH = 20
WEIGHT = 0.3  # on top of a score from 0 to 1. Left to decide alone, it does worse than no reranking on some data.


def reranked(run: Run, gateway: Gateway, ranking: Ranking) -> Ranking:
    passages = [passage for passage in run.passages(list(islice(ranking, DEPTH))) if passage.text]
    if not passages:
        return ranking
    # In a language that it does not know, its opinion is noise. An empty call says which it knows.
    if passages[0].language != "en" and trust(run, gateway.rerank(run.query, []).languages, ranking) < 1:
        run.notes.append("Not reranked. The reranker does not know the language of these documents.")
        return ranking
    relevance = gateway.rerank(run.query, [with_context(passage.context, passage.text or "") for passage in passages])
    run.stages["rerank"] = logits = best_first(
        dict(zip((passage.chunk_id for passage in passages), relevance.scores, strict=True))
    )
    # It adds the chance that the passage answers. Where it is sure of none, the order barely changes.
    scores = ranking if "fusion" in run.stages else stretched(ranking)
    return best_first(
        scores | {key: scores[key] + WEIGHT / (1 + math.exp(-max(logit, -50))) for key, logit in logits.items()}
    )
