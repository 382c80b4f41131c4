"""A search from end to end. `rank` is the lesson's diagram, and each of its calls is a file in stages/."""

from pincite_retriever.stages.place import with_named_pages
from pincite_retriever.stages.tables import with_tables_preferred
from pincite_retriever.types import Retrieved
from collections.abc import Callable
from dataclasses import replace

from pincite_gateway.gateway import Gateway
from pincite_indexer.backends import IndexReader
from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.filters import scope_of
from pincite_retriever.fusion import best_of
from pincite_retriever.query.keywords import keywords_of
from pincite_retriever.query.spelling import corrected
from pincite_retriever.query.steering import steering_for
from pincite_retriever.results import append_deeper, note_gaps, result_of
from pincite_retriever.stages.contents import demote_contents
from pincite_retriever.stages.duplicate import demote_duplicates
from pincite_retriever.stages.steered import in_named_documents
from pincite_retriever.stages.feedback import pseudo_relevance_feedback
from pincite_retriever.stages.hybrid import fuse
from pincite_retriever.stages.keyword import keyword_search
from pincite_retriever.stages.literal import promote_literals
from pincite_retriever.stages.named import promote_named_document
from pincite_retriever.stages.page import with_page_scores
from pincite_retriever.stages.pictures import picture_search, with_pictures
from pincite_retriever.stages.rerank import rerank
from pincite_retriever.stages.vector import QueryVectors, embed_query, vector_search
from pincite_retriever.trace import Trace
from pincite_retriever.types import MAX_HITS, Candidate, SearchRequest, SearchResult, SearchSettings

DEPTH = 40  # How many chunks the keyword search and the vector search each pass on.


def understand(context: Context) -> Context:
    """Correct the query's spelling, see which documents it names, and weigh its words."""
    with context.trace.timing("understanding"):
        context = replace(context, languages=context.reader.languages() or ("en",))
        context = replace(context, query=corrected(context))
        steering = steering_for(context)
        keywords = keywords_of(context.query, steering.spent if steering else (), context.languages)
        return replace(context, steering=steering, keywords=keywords)


def retrieve(context: Context, query: QueryVectors, depth: int) -> Retrieved:
    mode = context.request.mode

    # 1. Retrieve: by words, by meaning, or both.
    keyword = keyword_search(context, depth) if mode != "vector" else {}
    vector = vector_search(context, query.for_text, "text", depth)
    if mode != "hybrid":
        return Retrieved(keyword, vector, keyword or vector)

    # 2. Fuse the two rankings, after each has been improved.
    lexical = with_page_scores(context, keyword, vector, depth)
    semantic = pseudo_relevance_feedback(context, query, lexical, vector, depth)
    return Retrieved(keyword, vector, fuse(context, query, lexical, semantic))


def rank(context: Context, query: QueryVectors, depth: int) -> list[Candidate]:
    mode = context.request.mode
    found = in_named_documents(context, lambda within: retrieve(within, query, depth))
    ranking = with_tables_preferred(context, found.ranking)
    ranking = with_pictures(context, query, found._replace(ranking=ranking), depth)
    if mode != "vector":
        ranking = with_named_pages(context, ranking)
    candidates = [Candidate(key, score, found.keyword.get(key), found.vector.get(key)) for key, score in ranking.items()]

    # 3. Rerank the best few with a slower model.
    if context.request.rerank:
        candidates = rerank(context, candidates)

    # 4. Refine the order by four rules.
    if mode != "vector":
        candidates = promote_named_document(context, candidates)
        candidates = demote_contents(context, candidates)
        candidates = promote_literals(context, candidates)
    if mode == "hybrid" or context.request.rerank:
        candidates = demote_duplicates(context, candidates)
    return candidates


class Retriever:
    def __init__(self, reader: Callable[[], IndexReader], gateway: Gateway, settings: SearchSettings) -> None:
        self.reader, self.gateway, self._settings = reader, gateway, settings

    def search(self, request: SearchRequest, trace: Trace | None = None) -> SearchResult:
        """The hits for a request. A caller who gives a `trace` can read from it afterwards what each stage did."""
        request.check()
        reader = self.reader()
        summary = reader.summary()
        scope = scope_of(reader, summary, request)
        context = Context(
            request, self._settings, self.gateway, reader, summary, scope, trace or Trace(), request.query or ""
        )
        note_gaps(context)
        if scope and not scope.documents:
            return SearchResult([], None, 1.0, context.trace.notes)
        if request.query and request.mode != "vector":
            context = understand(context)
        query = embed_query(context)
        ranker = picture_search if query.is_for_pictures else rank
        candidates = ranker(context, query, DEPTH)
        if DEPTH <= len(candidates) < request.offset + request.k:
            deeper = replace(context, request=replace(request, rerank=False), trace=Trace())
            candidates = append_deeper(context, candidates, deeper, ranker(deeper, query, MAX_HITS))
        if context.steering and context.steering.focuses and len(candidates) < request.offset + request.k:
            rest = replace(
                context,
                request=replace(request, rerank=False),
                steering=context.steering._replace(focuses=[]),
                trace=Trace(),
            )
            candidates = append_deeper(context, candidates, rest, ranker(rest, query, MAX_HITS))
        return result_of(context, query, candidates)
