"""Answers a question from the store's passages, and checks every citation in the answer."""

import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import filterfalse, zip_longest
from pathlib import Path

from pincite_gateway.arguments import check_type
from pincite_gateway.embedding.query import check_query
from pincite_gateway.errors import Unavailable
from pincite_gateway.types import Message
from pincite_indexer.chunker.boxes import boxes_between
from pincite_indexer.sentences import reflowed
from pincite_indexer.terms import name_of, terms
from pincite_indexer.types import Passage
from pincite_retriever.answer import prompt
from pincite_retriever.answer.checking import check
from pincite_retriever.answer.pictures import with_pictures
from pincite_retriever.answer.quoted import SURE, Quote, best_quote
from pincite_retriever.answer.rows import Row, best_row, is_table, quotable
from pincite_retriever.answer.types import Answer, AskRequest, AskSettings, Citation, Sentence
from pincite_retriever.search import Retriever
from pincite_retriever.types import Hit, SearchRequest

PASSAGES = 8
CLEARLY_ANSWERS = 2.0  # A passage with this reranker logit or more clearly answers the question.
HOPELESS = -8.0  # If no passage has this reranker logit or more, the chat model is not even asked.


@dataclass(frozen=True)
class Evidence:
    query: str
    hits: list[Hit]  # Pictures are among them only if the chat model can see.
    notes: list[str]
    row: Row | None  # This is the spreadsheet row that the query singles out, if there is one.

    @property
    def best(self) -> float:
        """The reranker's highest logit, or a neutral 0 if it judged no passage."""
        return max(_logits(self.hits) + ([self.row.logit] if self.row else []), default=0)


def _logits(hits: Iterable[Hit]) -> list[float]:
    return [hit.rerank_score for hit in hits if hit.rerank_score is not None]


def _texts(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.text]


class Asker:
    def __init__(self, retriever: Retriever, settings: AskSettings) -> None:
        self._retriever, self._settings = retriever, settings
        self._can_see = bool(settings.model and settings.vision)

    def ask(self, request: AskRequest) -> Answer:
        *_, answer = self.stream(request)
        assert isinstance(answer, Answer)
        return answer

    def stream(self, request: AskRequest) -> Generator[str | Answer]:
        """Yield the model's words as they come, still unchecked, and then the checked `Answer`."""
        request.check()
        check_type("question", request.question, str, "a text")
        check_query(request.question, "question")
        evidence = self._evidence(request)
        hits, notes, pictures = evidence.hits, evidence.notes, dict[int, str]()
        if evidence.best < HOPELESS:  # The reranker has judged only the passages, so a picture may still answer.
            hits = [hit for hit in hits if not hit.text]
        if self._can_see:
            hits, pictures = with_pictures(self._retriever.reader(), hits)
        if not hits:
            yield Answer(None, notes=notes)
            return
        if self._settings.model:
            try:
                yield from self._written(request, hits, pictures, notes)
                return
            except Unavailable as error:
                notes.append(f"The chat model failed, so this answer is quoted. {error}")
        yield self._quoted(evidence)

    def prompt_for(self, question: str, hits: list[Hit]) -> list[Message]:
        return prompt.build(question, (), _texts(hits)[:PASSAGES], self._settings.context_tokens, {})[0]

    def _evidence(self, request: AskRequest) -> Evidence:
        """A follow-up may depend on the previous question ("and for students?"), so search both with and without it."""
        alone = self._search(request, request.question)
        alone = self._in_named_document(request, alone) or alone
        if not request.history:
            return alone
        joined = self._search(request, f"{request.history[-1].question} {request.question}")
        chosen = alone if alone.best >= CLEARLY_ANSWERS else joined
        if alone.row and joined.hits and alone.row.quote.hit.path == joined.hits[0].path:
            # A follow-up such as "And Anna's?" names another row of the same table, so trust it despite its logit.
            chosen = replace(alone, row=alone.row._replace(logit=max(alone.row.logit, SURE)))
        if not self._settings.model:
            return chosen
        both = {hit.chunk_id: hit for pair in zip_longest(alone.hits, joined.hits) for hit in pair if hit}
        return replace(chosen, hits=list(both.values())[:PASSAGES])

    def _in_named_document(self, request: AskRequest, found: Evidence) -> Evidence | None:
        """If the question names a file, search again within that file, with the name left out of the query.

        The passage that answers "does the Apache licence grant patents?" seldom says "Apache", so it reranks badly.
        """
        if not (named := _named_file(found.query, found.hits)):
            return None
        path, query = named
        within = self._search(replace(request, path=path), query)
        within = replace(within, hits=[hit for hit in within.hits if hit.path == path])
        return within if within.best >= CLEARLY_ANSWERS else None

    def _search(self, request: AskRequest, query: str) -> Evidence:
        result = self._retriever.search(
            SearchRequest(query=query, k=PASSAGES, rerank=True, pictures=self._can_see, **request.filters())
        )
        return Evidence(query, result.hits, result.notes, best_row(query, _texts(result.hits), self._retriever.gateway))

    def _quoted(self, evidence: Evidence) -> Answer:
        query, hits, row = evidence.query, _texts(evidence.hits), evidence.row
        if row and row.logit >= max([SURE, *_logits(filterfalse(is_table, hits))]):
            quote, text = row.quote, row.text
        elif found := best_quote(query, quotable(query, hits), self._retriever.gateway):
            quote, text = found, reflowed(found.text)
        else:
            return Answer(None, notes=evidence.notes)
        return Answer(text, self._citations([quote]), [Sentence(text, [1], True)], None, evidence.notes)

    def _written(
        self, request: AskRequest, hits: list[Hit], pictures: dict[int, str], notes: list[str]
    ) -> Generator[str | Answer]:
        alias = self._settings.model or ""
        messages, given = prompt.build(request.question, request.history, hits, self._settings.context_tokens, pictures)
        written = ""
        with closing(self._retriever.gateway.chat(alias, messages)) as pieces:
            for piece in pieces:
                written += piece
                yield piece
        written = written.rpartition("</think>")[2].strip()  # A reasoning model's thoughts are not part of its answer.
        if not written or written.lower().startswith(prompt.DECLINE.lower().rstrip(".")):
            yield Answer(None, model=alias, notes=notes)
            return
        checked = check(written, given)
        citations = self._citations(checked.quotes)
        yield Answer(checked.text.strip(), citations, checked.sentences, alias, notes + checked.notes)

    def _citations(self, quotes: list[Quote]) -> list[Citation]:
        reader, citations = self._retriever.reader(), []
        for number, quote in enumerate(quotes, 1):
            boxes = quote.hit.boxes  # A picture is cited whole.
            if quote.text:
                boxes = boxes_between(reader.details(quote.hit.chunk_id).marks, quote.start, quote.end)
            citations.append(Citation(**vars(quote.hit), number=number, quote=quote.text, quote_boxes=boxes))
        return citations


def _named_file(question: str, hits: Sequence[Passage]) -> tuple[str, str] | None:
    """Find the one file whose name has most of the question's proper nouns, and the question without those nouns."""
    nouns = {noun: set(terms(noun)) for noun in re.findall(r"(?<=\s)[A-Z]\w+", question)}
    names = {hit.path: set(terms(name_of(Path(hit.path).name, ""))) for hit in hits}
    named = {path: [noun for noun, its in nouns.items() if its and its <= name] for path, name in names.items()}
    most = max(map(len, named.values()), default=0)
    if not most or len(paths := [path for path in named if len(named[path]) == most]) > 1:
        return None
    return paths[0], re.sub(rf"\s(?:{'|'.join(named[paths[0]])})\b(?:['’]s)?", "", question)
