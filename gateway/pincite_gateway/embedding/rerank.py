"""A cross-encoder reads the query and a passage together, which is slower but more accurate than comparing vectors."""

from collections.abc import Sequence

from pincite_gateway.embedding.aliases import RERANKER, Aliases
from pincite_gateway.errors import InvalidRequest, SettingsError
from pincite_gateway.ruler import Ruler
from pincite_gateway.types import Relevance

MAX_QUERY_PIECES = 4


def rerank(aliases: Aliases, query: str, passages: Sequence[str]) -> Relevance:
    """Long texts are split. A passage gets the score of its best piece, averaged over the query's pieces."""
    replica = aliases.replicas(RERANKER)[0]
    if replica.protocol != "local" or (model := aliases.local_model(replica)).card.pooling != "score":
        raise SettingsError(f"[[models.{RERANKER}]] must be a local cross-encoder that gives one score.")
    ruler = Ruler(model.card.window - 4, model.tokenizer_file)  # A pair has more special tokens than one text.
    query_cuts = list(ruler.cut(query, ruler.room * 2 // 5))
    if len(query_cuts) > MAX_QUERY_PIECES:
        raise InvalidRequest("The query is too long to rerank. Shorten it.", code="query_too_long", param="query")
    room = ruler.room - max(tokens for _, _, tokens in query_cuts)
    pieces = [[passage[start:end] for start, end, _ in ruler.cut(passage, room)] for passage in passages]
    pairs = [(query[start:end], piece) for its_pieces in pieces for start, end, _ in query_cuts for piece in its_pieces]
    logits = iter(model.score(pairs).tolist() if pairs else [])
    scores = [sum(max(next(logits) for _ in its_pieces) for _ in query_cuts) / len(query_cuts) for its_pieces in pieces]
    return Relevance(scores, model.card.languages)
