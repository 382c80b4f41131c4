"""Hybrid search: the lexical and the semantic score count half each, unless the model does not know the language."""

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import RULES, best_first
from pincite_retriever.stages.vector import QueryVectors

FOREIGN_WEIGHT = 0.15


def fuse(context: Context, query: QueryVectors, lexical: Ranking, semantic: Ranking) -> Ranking:
    with context.trace.timing("fusion"):
        fused = RULES[context.settings.fusion]([(1, lexical), (model_weight(context, query, lexical), semantic)])
        return context.trace.record("fusion", best_first(fused))


def model_weight(context: Context, query: QueryVectors, lexical: Ranking) -> float:
    """An English model ranks German text with the same confidence and far less sense, so it must count for less."""
    known = query.for_text.embedder.languages if query.for_text else ()
    best = context.passages([max(lexical, key=lexical.__getitem__)]) if lexical and known else []
    return FOREIGN_WEIGHT if best and best[0].language not in known else 1.0
