"""From a question to an answer whose every citation has been checked."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import fields
from itertools import zip_longest

from pincite_gateway.errors import Unavailable
from pincite_gateway.query import check_query
from pincite_indexer.boxes import boxes_between
from pincite_retriever.answer import prompt
from pincite_retriever.answer.checking import check
from pincite_retriever.answer.quoted import Quote, best_quote
from pincite_retriever.answer.types import Answer, AskRequest, AskSettings, Citation, Sentence
from pincite_retriever.search import Retriever
from pincite_retriever.types import Filters, Hit, SearchRequest

PASSAGES = 8
STANDS_ALONE = 2.0  # a follow-up that finds a passage this good has no need of the question before
HOPELESS = -8.0  # if the reranker gives no passage more, the chat model is not even asked


class Asker:
    def __init__(self, retriever: Retriever, settings: AskSettings) -> None:
        self._retriever, self._settings = retriever, settings

    def ask(self, request: AskRequest) -> Answer:
        *_, answer = self.stream(request)
        assert isinstance(answer, Answer)
        return answer

    def stream(self, request: AskRequest) -> Generator[str | Answer]:
        """The model's words as they come, still unchecked, and last the `Answer`."""
        check_query(request.question, "question")
        query, hits, judged, notes = self._evidence(request)
        best = max((hit.explanation["rerank"].score for hit in hits if "rerank" in hit.explanation), default=0)
        if not hits or (judged and best < HOPELESS):
            yield Answer(None, notes=notes)
            return
        if self._settings.model:
            try:
                yield from self._written(request, hits, notes)
                return
            except Unavailable as error:
                notes.append(f"The chat model failed, so this answer is quoted. {error}")
        quote = best_quote(query, hits, self._retriever.gateway if judged else None)
        if quote is None:
            yield Answer(None, notes=notes)
        else:
            text = " ".join(quote.text.split())
            yield Answer(text, [self._citation(1, quote)], [Sentence(text, [1], True)], None, notes)

    def prompt_for(self, question: str, hits: list[Hit]) -> list[dict[str, str]]:
        texts = [hit for hit in hits if hit.text][:PASSAGES]
        return prompt.build(question, (), texts, self._settings.context_tokens)[0]

    def _evidence(self, request: AskRequest) -> tuple[str, list[Hit], bool, list[str]]:
        """A follow-up may lean on the question before ("and for students?"), or may not. Search both ways."""
        filters = {each.name: getattr(request, each.name) for each in fields(Filters)}
        queries = [request.question, *(f"{turn.question} {request.question}" for turn in request.history[-1:])]
        runs = [
            self._retriever.run(SearchRequest(query=query, k=PASSAGES, rerank=True, **filters)) for query in queries
        ]
        results = [self._retriever.result(run) for run in runs]
        found = {
            hit.chunk_id: hit
            for pair in zip_longest(*(result.hits for result in results))
            for hit in pair
            if hit and hit.text
        }
        alone = max(runs[0].stages.get("rerank", {}).values(), default=0) >= STANDS_ALONE
        if not self._settings.model:
            found = {hit.chunk_id: hit for hit in results[0 if alone else -1].hits if hit.text}
        return (
            queries[0 if alone else -1],
            list(found.values())[:PASSAGES],
            "rerank" in runs[0].stages,
            results[0].notes,
        )

    def _written(self, request: AskRequest, hits: list[Hit], notes: list[str]) -> Generator[str | Answer]:
        alias = self._settings.model or ""
        messages, given = prompt.build(request.question, request.history, hits, self._settings.context_tokens)
        written = ""
        with closing(self._retriever.gateway.chat(alias, messages)) as pieces:
            for piece in pieces:
                written += piece
                yield piece
        written = written.rpartition("</think>")[2].strip()  # what a reasoning model says to itself is no answer
        if not written or written.lower().startswith(prompt.DECLINE.lower().rstrip(".")):
            yield Answer(None, model=alias, notes=notes)
            return
        checked = check(written, given)
        citations = [self._citation(number, quote) for number, quote in enumerate(checked.quotes, 1)]
        yield Answer(checked.text.strip(), citations, checked.sentences, alias, notes + checked.notes)

    def _citation(self, number: int, quote: Quote) -> Citation:
        marks = self._retriever.indexes.view().chunks.marks(quote.hit.chunk_id)
        boxes = boxes_between(marks, quote.start, quote.end)
        return Citation(**vars(quote.hit), number=number, quote=quote.text, quote_boxes=boxes)
