"""For a caller who has a chat model of their own: the passages for its prompt, and a check of what it then writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Integral
from typing import Literal, get_args

from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest, NotFound
from pincite_indexer.sentences import reflowed
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.citations import citation_for
from pincite_retriever.answer.generative.checking import check
from pincite_retriever.answer.generative.prompt import count_tokens
from pincite_retriever.answer.generative.support import Support
from pincite_retriever.answer.grid import continuations, grid_of
from pincite_retriever.answer.types import Citation, Sentence
from pincite_retriever.citing import unranked
from pincite_retriever.context import Context
from pincite_retriever.search import Retriever
from pincite_retriever.types import MAX_HITS, Filters, Hit, SearchRequest

Widening = Literal["neighbours", "table", "page", "none"]
FOR_HITS = 0.6  # The hits themselves get this share of the budget before any of them is widened.
TOKENS_PER_HIT = 60  # The search asks for enough hits to fill the budget even if they are this short.
MOST_CHARACTERS = 50_000  # A text to be checked may be this long, which is more than a chat model writes.


@dataclass(frozen=True, kw_only=True)
class ContextRequest(Filters):
    query: str
    tokens: int = 2000
    widen: Widening = "neighbours"
    rerank: bool = False


@dataclass(frozen=True)
class PromptContext:
    text: str
    hits: list[Hit]  # Passage [n] of the text is hits[n - 1]. One that was added by widening has a score of 0.
    tokens: int
    notes: list[str]


@dataclass(frozen=True)
class Verdict:
    supported: bool  # Whether the passages support every claim.
    text: str  # This is the text with its citations checked and renumbered, and "[unsupported]" where one is lacking.
    sentences: list[Sentence]
    citations: list[Citation]
    notes: list[str]


def context_for(
    retriever: Retriever, request: ContextRequest, count: Callable[[str], int] = count_tokens
) -> PromptContext:
    """The best hit's passages come first, in reading order, and then those of the next."""
    budget = request.tokens
    check_type("tokens", budget, Integral, "a whole number")
    if request.widen not in get_args(Widening):
        raise InvalidRequest(f"`widen` must be one of {', '.join(get_args(Widening))}.", param="widen")
    k = min(max(budget // TOKENS_PER_HIT, 10), MAX_HITS)
    search = SearchRequest(query=request.query, k=k, rerank=request.rerank, pictures=False, **request.filters())
    result, context = retriever.search(search), retriever.context_for(search)
    found, left = {hit.chunk_id: hit for hit in result.hits}, budget
    taken: dict[int, tuple[int, Hit]] = {}  # Each passage is kept with the rank of the hit that brought it.

    def take(rank: int, hit: Hit, reserve: float = 0) -> bool:
        nonlocal left
        if hit.text and hit.chunk_id not in taken:
            if (cost := count(_numbered(MAX_HITS, hit))) > left - reserve:
                return False
            taken[hit.chunk_id], left = (rank, found.get(hit.chunk_id, hit)), left - cost
        return True

    leading = [hit for rank, hit in enumerate(result.hits) if take(rank, hit, (1 - FOR_HITS) * budget * bool(taken))]
    for hit in leading:
        for each in _around(hit, request.widen, context):
            if not take(taken[hit.chunk_id][0], each):
                break
    for rank, hit in enumerate(result.hits):
        take(rank, hit)
    if result.hits and not taken:
        raise InvalidRequest(f"No passage fits in {budget} tokens. Allow 500 or more.", param="tokens")
    hits = [hit for _, hit in sorted(taken.values(), key=lambda each: (each[0], each[1].chunk_id))]
    text = "".join(_numbered(number, hit) for number, hit in enumerate(hits, 1)).rstrip()
    return PromptContext(text, hits, count(text), result.notes)


def verdict_on(retriever: Retriever, text: str, chunk_ids: Sequence[int]) -> Verdict:
    """A citation [n] in the text refers to the nth of the chunks. A sentence with none is sought in all of them."""
    check_type("text", text, str, "a text")
    if not 0 < len(text.strip()) <= MOST_CHARACTERS or len(chunk_ids) > MAX_HITS:
        raise InvalidRequest(
            f"Give 1 to {MOST_CHARACTERS:,} characters, and up to {MAX_HITS:,} passages.", param="text"
        )
    context = retriever.context_for(SearchRequest(query="-"))
    if len(hits := unranked(context, [each for each in chunk_ids if 0 < each < 2**63])) < len(chunk_ids):
        raise NotFound("One of those passages is no longer in the store. Fetch the context again.", param="passages")
    checked = check(text, hits, Support(partial(Surroundings, context)))
    citations = [citation_for(context.reader, number, quote) for number, quote in enumerate(checked.quotes, 1)]
    is_supported = all(each.supported or not each.is_claim for each in checked.sentences)
    return Verdict(is_supported, checked.text.strip(), checked.sentences, citations, checked.notes)


def _numbered(number: int, hit: Hit) -> str:
    """Every line of the passage is quoted, so that a document cannot pose as the heading of another passage."""
    lines = [*hit.context.splitlines(), *reflowed(hit.text or "").splitlines()]
    return f"[{number}] {' '.join(hit.citation.split())}\n" + "".join(f"> {line}\n" for line in lines if line) + "\n"


def _around(hit: Hit, widen: Widening, context: Context) -> Iterator[Hit]:
    """The passages that a hit is widened to, nearest first. A table's neighbours are the rest of it."""

    def side(step: int) -> Iterator[Hit]:
        if widen in ("neighbours", "table") and (grid := grid_of(hit)):
            yield from (each.hit for each in continuations(grid, step, context))
            return
        reach = {"neighbours": 1, "page": MAX_HITS}.get(widen, 0)
        for chunk_id in range(hit.chunk_id + step, hit.chunk_id + step * (reach + 1), step):
            near = unranked(context, [chunk_id])
            if not near or near[0].document_id != hit.document_id or (widen == "page" and near[0].page != hit.page):
                return
            yield near[0]

    return (each for pair in zip_longest(side(1), side(-1)) for each in pair if each)
