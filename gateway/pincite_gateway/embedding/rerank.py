"""Reranking: a cross-encoder reads the query and a passage together, which is slower than vectors, and surer."""

from collections.abc import Sequence

from pincite_gateway.embedding.aliases import RERANKER, Aliases
from pincite_gateway.errors import InvalidRequest, SettingsError
from pincite_gateway.ruler import Ruler
from pincite_gateway.types import Relevance

MAX_QUERY_PIECES = 4


def rerank(aliases: Aliases, query: str, passages: Sequence[str]) -> Relevance:
    """Nothing is cut off: a passage counts by its best piece, and a long query by the mean over its pieces."""
    replica = aliases.replicas(RERANKER)[0]
    if replica.protocol != "local" or (model := aliases.local_model(replica)).card.pooling != "score":
        raise SettingsError(f"[[models.{RERANKER}]] must be a local cross-encoder that gives one score.")
    ruler = Ruler(model.card.window - 4, model.tokenizer_file)  # a pair has more marks than one text
    asked = list(ruler.cut(query, ruler.room * 2 // 5))
    if len(asked) > MAX_QUERY_PIECES:
        raise InvalidRequest("The query is too long to rerank.", code="query_too_long", param="query")
    room = ruler.room - max(tokens for _, _, tokens in asked)
    pieces = [[passage[start:end] for start, end, _ in ruler.cut(passage, room)] for passage in passages]
    pairs = [(query[start:end], piece) for its_pieces in pieces for start, end, _ in asked for piece in its_pieces]
    logits = iter(model.score(pairs).tolist() if pairs else [])
    scores = [sum(max(next(logits) for _ in its_pieces) for _ in asked) / len(asked) for its_pieces in pieces]
    return Relevance(scores, model.card.languages)
