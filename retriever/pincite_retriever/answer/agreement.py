"""Evidence must agree with what a question names. Last year's figure, or another company's, is a wrong answer."""

from collections.abc import Sequence
from functools import cached_property

from pincite_indexer.keywords.subject import WORD
from pincite_indexer.terms import name_of, terms
from pincite_retriever.answer.figures import years_in
from pincite_retriever.answer.question import Question
from pincite_retriever.context import Context
from pincite_retriever.query.names import Subject, subject_of
from pincite_retriever.types import Hit

UNCOMMON = 8  # A word of this many letters is unlikely to be both a name and an everyday word.
NEIGHBOURS = 3  # A passage's surroundings reach this many chunks to each side, within its page.


class Surroundings:
    """What the rest of a hit's page and its document say about it."""

    def __init__(self, context: Context, hit: Hit) -> None:
        self._context, self._hit = context, hit

    @cached_property
    def prose(self) -> str:
        """The text around the hit. Other rows of a table say nothing about this row, so they are left out."""
        hit = self._hit
        near = self._context.passages(range(max(hit.chunk_id - NEIGHBOURS, 1), hit.chunk_id + NEIGHBOURS + 1))
        texts = (each.text or "" for each in near if (each.document_id, each.page) == (hit.document_id, hit.page))
        lines = (line for text in texts for line in text.split("\n") if " | " not in line)
        return " ".join([*hit.headings, *lines])

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.prose)) | self.path_terms

    @cached_property
    def path_terms(self) -> frozenset[str]:
        return frozenset(terms(name_of(self._hit.path, "")))

    @property
    def subject(self) -> frozenset[str]:
        return self._subject.on_cover

    @cached_property
    def year(self) -> int | None:
        return self._subject.year

    @cached_property
    def recency(self) -> tuple[int, int]:
        """Of two documents, the later has the later year or, failing that, was changed later."""
        modified = [each.modified_ns or 0 for each in self._context.reader.documents([self._hit.document_id])]
        return self.year or 0, max(modified, default=0)

    def lacks_name(self, question: Question, evidence: str) -> str | None:
        """The first of the question's document names that is neither this document's nor in the evidence."""
        absent = (name.text for name in question.names if self._hit.document_id not in name.documents)
        return next((name for name in absent if not set(terms(name)) <= set(terms(evidence))), None)

    def has_noun(self, word: str) -> bool:
        """The company Target is not the word "target", so a proper noun must keep its capital."""
        stem = word[: max(len(word) - 3, 4)].lower()  # "Chinese" agrees with "China".
        named = WORD.findall(name_of(self._hit.path, ""))
        written = (each for each in WORD.findall(self.prose) if not each.islower() or len(word) >= UNCOMMON)
        return any(each.lower().startswith(stem) for each in (*written, *named)) or set(terms(word)) <= self.subject

    def lacks_year(self, years: Sequence[int], *nearest_first: str) -> bool:
        """The nearest text that has any year decides. If none has, the document's own year does."""
        stated = next(filter(None, map(years_in, nearest_first)), None) or years_in(self.prose)
        if not stated and self.year:
            stated = [self.year]
        return bool(years and stated) and set(years).isdisjoint(stated)

    @cached_property
    def _subject(self) -> Subject:
        return subject_of(self._context.reader, self._hit.document_id, self._context.summary.revision)
