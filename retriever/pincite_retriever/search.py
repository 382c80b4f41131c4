"""A search from end to end. Its functions are the lesson's diagram, and each step is a file in query/ or stages/."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter

from pincite_gateway.gateway import Gateway
from pincite_indexer.backends import IndexReader
from pincite_retriever.context import Context
from pincite_retriever.filters import scope_of
from pincite_retriever.query.keywords import keywords_of
from pincite_retriever.query.language import note_foreign_language
from pincite_retriever.query.spelling import corrected
from pincite_retriever.query.steering import steering_for
from pincite_retriever.results import append_deeper, note_gaps, result_of
from pincite_retriever.stages.contents import demote_contents
from pincite_retriever.stages.duplicate import demote_duplicates
from pincite_retriever.stages.feedback import pseudo_relevance_feedback
from pincite_retriever.stages.hybrid import fuse
from pincite_retriever.stages.keyword import keyword_search
from pincite_retriever.stages.literal import promote_literals
from pincite_retriever.stages.named import promote_named_document
from pincite_retriever.stages.page import with_page_scores
from pincite_retriever.stages.pictures import picture_search, with_pictures
from pincite_retriever.stages.place import with_named_pages
from pincite_retriever.stages.rerank import rerank
from pincite_retriever.stages.steered import in_named_documents
from pincite_retriever.stages.tables import with_tables_preferred
from pincite_retriever.stages.vector import QueryVectors, embed_query, vector_search
from pincite_retriever.trace import Trace
from pincite_retriever.types import MAX_HITS, Candidate, Retrieved, SearchRequest, SearchResult, SearchSettings

DEPTH = 40  # How many chunks the keyword search and the vector search each pass on.


def understand(context: Context) -> Context:
    """Correct the query's spelling, see which documents it names, and weigh its words."""
    with context.trace.timing("understanding"):
        if (spelled := corrected(context)) != context.query:
            context = replace(context, query=spelled)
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
    request, orders = context.request, context.trace.orders
    found = in_named_documents(context, lambda within: retrieve(within, query, depth))
    ranking = orders["fusion" if request.mode == "hybrid" else "retrieval"] = found.ranking

    # 3. Add what the query asks for in so many words.
    ranking = orders["tables"] = with_tables_preferred(context, ranking)
    ranking = orders["pictures"] = with_pictures(context, query, found._replace(ranking=ranking), depth)
    ranking = orders["place"] = with_named_pages(context, ranking)
    candidates = [
        Candidate(key, score, found.keyword.get(key), found.vector.get(key)) for key, score in ranking.items()
    ]

    # 4. Rerank the best few with a slower model, and refine the order by four rules.
    has_words = request.mode != "vector"
    for name, stage, applies in [
        ("rerank", rerank, request.rerank),
        ("named", promote_named_document, has_words),
        ("contents", demote_contents, has_words),
        ("literal", promote_literals, has_words),
        ("duplicate", demote_duplicates, request.mode == "hybrid" or request.rerank),
    ]:
        if applies:
            candidates = stage(context, candidates)
            orders[name] = map(attrgetter("chunk_id"), candidates)
    return candidates


class Retriever:
    def __init__(self, reader: Callable[[], IndexReader], gateway: Gateway, settings: SearchSettings) -> None:
        self.reader, self.gateway, self._settings = reader, gateway, settings

    def context_for(self, request: SearchRequest, trace: Trace | None = None) -> Context:
        request.check()
        reader = self.reader()
        summary = reader.summary()
        scope = scope_of(reader, summary, request)
        return Context(
            request, self._settings, self.gateway, reader, summary, scope, trace or Trace(), request.query or ""
        )

    def search(self, request: SearchRequest, trace: Trace | None = None) -> SearchResult:
        """The hits for a request. A caller who gives a `trace` can read from it afterwards what each stage did."""
        context = self.context_for(request, trace)
        note_gaps(context)
        if context.scope and not context.scope.documents:
            return SearchResult([], None, 1.0, context.trace.notes)
        if request.query and request.mode != "vector":
            context = understand(context)
        query = embed_query(context)
        note_foreign_language(context, query.for_text)
        ranker = picture_search if query.is_for_pictures else rank
        candidates = ranker(context, query, DEPTH)
        later = _wider_searches(context, is_cut_off=len(candidates) >= DEPTH)
        while len(candidates) < request.offset + request.k and (wider := next(later, None)):
            candidates = append_deeper(context, candidates, wider, ranker(wider, query, MAX_HITS))
        return result_of(context, query, candidates)


def _wider_searches(context: Context, *, is_cut_off: bool) -> Iterator[Context]:
    """The searches that fill later pages: first to a greater depth, and then beyond the documents that were named."""
    if is_cut_off:
        yield replace(context, request=replace(context.request, rerank=False), trace=Trace())
    if context.steering and context.steering.focuses:
        yield from _wider_searches(replace(context, steering=context.steering._replace(focuses=[])), is_cut_off=True)
