"""Has a chat model write the answer. Anything but a whole reply is a failure, and never means "no answer"."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import islice, zip_longest

from pincite_gateway.errors import ProviderFault
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.evidence import Evidence
from pincite_retriever.answer.extractive.cells import best_cell
from pincite_retriever.answer.extractive.comparing import parts_of
from pincite_retriever.answer.extractive.found import Found
from pincite_retriever.answer.generative import prompt
from pincite_retriever.answer.generative.checking import Checked, check
from pincite_retriever.answer.generative.pictures import with_pictures
from pincite_retriever.answer.generative.support import Support
from pincite_retriever.answer.grid import Grid, continuations, grid_of
from pincite_retriever.answer.types import AskRequest, AskSettings
from pincite_retriever.types import Hit

HOPELESS = -8.0  # If no passage has this reranker logit or more, and no cell fits, the chat model is not even asked.
WHOLE_TABLE = 4  # The best table is given whole if it has at most this many more chunks.
_REFUSAL = re.compile(
    r"(?i)^\W*(?:(?:i'm|i’m|i am) (?:sorry|afraid)|sorry)?\W*(?:but )?i (?:can['’]?t|cannot|won['’]t"
    r"|am unable to|['’]m unable to) (?:help|assist|comply|provide|do that)"
)


def write(
    request: AskRequest, evidence: Evidence, search: Callable[[str], Evidence], settings: AskSettings
) -> Generator[str, None, Checked | None]:
    """Yield the reply's words, and return the checked answer, or None if the passages do not answer."""
    context, pictures = evidence.context, dict[int, str]()
    hits = _passages(evidence, search)
    if settings.vision:
        hits, pictures = with_pictures(context.reader, hits)
    if not hits:
        return None
    messages, given = prompt.build(request, hits, settings, pictures)
    written = ""
    with closing(context.gateway.chat(settings.model or "", messages)) as pieces:
        for piece in pieces:
            written += piece
            yield piece
    written = written.rpartition("</think>")[2].strip()  # A reasoning model's thoughts are not part of its answer.
    if "<think>" in written:
        raise ProviderFault("Its reply ended while it was still thinking.")
    if not written or _REFUSAL.match(written):
        raise ProviderFault("It refused to answer." if written else "Its reply was empty.")
    return (
        None
        if written.lower().rstrip(". ") == prompt.DECLINE.lower().rstrip(".")
        else check(written, given, Support(partial(Surroundings, context)))
    )


def _passages(evidence: Evidence, search: Callable[[str], Evidence]) -> list[Hit]:
    """Each year and document that the question names gets its turn, led by the table that has its cell."""
    rankings, has_cell = [], False
    for each in [*(search(part.text) for part in parts_of(evidence.question)), evidence]:
        found = best_cell(each.question, each.hits, each.context)
        has_cell |= isinstance(found, Found)
        leading = [hit for hit in each.hits if isinstance(found, Found) and hit.chunk_id == found.quote.hit.chunk_id]
        rankings.append([*leading, *each.hits])
    logits = [hit.rerank_score for hit in evidence.hits if hit.rerank_score is not None]
    if not has_cell and max(logits, default=0) < HOPELESS:  # The reranker cannot judge a picture, so those stay.
        return [hit for hit in evidence.hits if not hit.text]
    best, *others = ([hit for hit in turn if hit] for turn in zip_longest(*rankings, [None]))
    rest = [grid.hit for hit in best if (table := grid_of(hit)) for grid in _rest_of(table, evidence)]
    hits: dict[int, Hit] = {}
    for hit in (
        *best,
        *(hit for turn in others[:2] for hit in turn),
        *rest,
        *(hit for turn in others[2:] for hit in turn),
    ):
        hits.setdefault(hit.chunk_id, hit)
    return list(hits.values())


def _rest_of(table: Grid, evidence: Evidence) -> list[Grid]:
    rest = [each for step in (-1, 1) for each in islice(continuations(table, step, evidence.context), WHOLE_TABLE + 1)]
    return rest if len(rest) <= WHOLE_TABLE else []
