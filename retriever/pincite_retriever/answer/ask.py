"""Answers a question from the store's passages, and checks every citation in the answer."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import partial

from pincite_gateway.arguments import check_type
from pincite_gateway.embedding.query import check_query
from pincite_gateway.errors import InputRefused, Unavailable
from pincite_gateway.types import Message
from pincite_retriever.answer.citations import boxes_of, citation_for
from pincite_retriever.answer.evidence import Evidence, gather, understood
from pincite_retriever.answer.extractive.answering import extracted
from pincite_retriever.answer.extractive.found import Found, Missing
from pincite_retriever.answer.follow_up import standalone
from pincite_retriever.answer.generative import prompt
from pincite_retriever.answer.generative.writing import write
from pincite_retriever.answer.types import Answer, AskRequest, AskSettings, Citation, Sentence
from pincite_retriever.search import Retriever
from pincite_retriever.types import Hit

NEAREST = 3


class Asker:
    def __init__(self, retriever: Retriever, settings: AskSettings) -> None:
        self._retriever, self._settings = retriever, settings
        self.has_vision = settings.vision

    def ask(self, request: AskRequest) -> Answer:
        *_, answer = self.stream(request)
        assert isinstance(answer, Answer)
        return answer

    def stream(self, request: AskRequest) -> Generator[str | Answer]:
        """Yield the model's words as they come, still unchecked, and then the checked `Answer`."""
        request.check()
        check_type("question", request.question, str, "a text")
        check_query(request.question, "question")
        text, model, notes = request.question, self._settings.model, []
        if earlier := [turn.question for turn in request.history if turn.question.strip()]:
            text = standalone([*earlier, text], lambda each: understood(self._retriever, each, request)).text
        search = partial(gather, self._retriever, filters=request)
        if model:
            evidence = search(text, rerank=True, pictures=self._settings.vision)
            try:
                checked = yield from write(request, evidence, search, self._settings)
            except (Unavailable, InputRefused) as error:
                notes.append(f"The chat model failed, so this answer is quoted. {error}")
            else:
                if checked is None:
                    yield replace(_not_found(evidence, Missing()), model=model)
                    return
                citations = [
                    citation_for(evidence.context.reader, number, quote)
                    for number, quote in enumerate(checked.quotes, 1)
                ]
                notes = evidence.notes + checked.notes
                answer = Answer(checked.text.strip(), citations, checked.sentences, model, notes, question=text)
                # A claim that no citation supports may have come from any passage that the model was given.
                is_checked = all(each.citations or not each.is_claim for each in checked.sentences)
                yield replace(answer, sources=_documents_of(citations if is_checked else checked.given))
                return
        answer = self._extracted(search(text), request)
        yield replace(answer, notes=notes + answer.notes)

    def prompt_for(self, question: str, hits: list[Hit]) -> list[Message]:
        return prompt.build(AskRequest(question=question), [hit for hit in hits if hit.text], self._settings, {})[0]

    def _extracted(self, evidence: Evidence, request: AskRequest) -> Answer:
        result = extracted(evidence, partial(gather, self._retriever, filters=request))
        if isinstance(result, Missing):
            return _not_found(evidence, result)
        citations, sentences, others = list[Citation](), [], list[Citation]()
        for text, found in result.lines:
            if found:
                citations.append(self._found(len(citations) + 1, found))
                others += (self._found(0, other) for other in found.others)
            sentences.append(
                Sentence(text, [len(citations)] if found else [], bool(found), is_claim=bool(found), space="\n")
            )
        disagreements = [
            f"An earlier document gives {each.short or 'another answer'}: {each.citation}." for each in others
        ]
        text, notes = "\n".join(each.text for each in sentences), evidence.notes + disagreements
        answer = Answer(text, citations, sentences, None, notes, result.short, others=others)
        return replace(answer, question=evidence.question.text, sources=_documents_of(citations + others))

    def _found(self, number: int, found: Found) -> Citation:
        reader = self._retriever.reader()
        citation = replace(citation_for(reader, number, found.quote), short=found.short)
        if exact := found.exact:
            return replace(citation, short_boxes=boxes_of(reader, exact), short_span=(exact.start, exact.end))
        return citation


def _documents_of(hits: Iterable[Hit]) -> list[int]:
    return sorted({hit.document_id for hit in hits})


def _not_found(evidence: Evidence, missing: Missing) -> Answer:
    nearest, question = evidence.hits[:NEAREST], evidence.question.text
    answer = Answer(None, notes=evidence.notes, nearest=nearest, missing=missing.reason or None, question=question)
    return replace(answer, sources=_documents_of(nearest))
