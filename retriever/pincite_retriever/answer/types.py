"""A question, and its answer."""

import re
from dataclasses import dataclass, field

from pincite_gateway.settings import Section, checked
from pincite_retriever import notebook
from pincite_retriever.types import Filters, Hit

SOURCES = "Sources:  \n"


@dataclass(frozen=True)
class AskSettings(Section):
    model: str | None = None  # This is the alias of a chat model. Without one, answers are quoted from the documents.
    instructions: str | None = None  # These replace the prompt's own.
    context_tokens: int = checked(3000, ge=500)
    vision: bool = False  # If true, the chat model can see, and is shown the pictures among the hits.


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str | None = None


@dataclass(frozen=True, kw_only=True)
class AskRequest(Filters):
    question: str
    history: tuple[Turn, ...] = ()  # These are the earlier turns of the conversation, oldest first.
    system: str | None = None  # A chat model is told this too, after its instructions.


@dataclass(frozen=True)
class Citation(Hit):
    number: int  # The answer refers to the citation by this number, as in [1].
    quote: str  # The quote is an exact substring of `text`. It is empty for a picture, which has no words.
    quote_boxes: list[list[float]]
    short: str | None = None  # This is the value that the quote gives, and `short_boxes` mark just its cell or words.
    short_boxes: list[list[float]] = field(default_factory=list)
    quote_span: tuple[int, int] = (0, 0)  # These two are where the quote and the value start and end in `text`.
    short_span: tuple[int, int] = (0, 0)

    def _repr_html_(self) -> str:
        return notebook.passage(
            self, self.digest, f"[{self.number}] {self.citation}", self.quote_boxes, self.short_boxes, self.quote
        )


@dataclass(frozen=True)
class Sentence:
    text: str
    citations: list[int]
    supported: bool  # Whether its words were found in its citations. If it rests on a picture, they cannot be.
    is_claim: bool = True  # A heading, the lead-in to a list and a line of arithmetic need no citation.
    space: str = " "  # This white space follows the sentence, and has a line break if a paragraph or a list item ends.


@dataclass(frozen=True)
class Answer:
    answer: str | None  # This is the evidence, or a chat model's text. None means that no answer was found.
    citations: list[Citation] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    model: str | None = None  # This is the alias of the chat model that wrote the answer.
    notes: list[str] = field(default_factory=list)
    short: str | None = None  # This is the bare value or phrase, such as "$5,070 million", if one would do.
    nearest: list[Hit] = field(default_factory=list)  # With no answer, these are the closest hits.
    missing: str | None = None  # With no answer, this may say what was lacking, such as "nothing for 2024".
    others: list[Citation] = field(default_factory=list)  # These are earlier documents that give another answer.
    question: str = ""  # This is the question as it was searched for, with whatever a follow-up borrowed.
    sources: list[int] = field(default_factory=list)  # These are the IDs of the documents whose words it may hold.

    @property
    def markdown(self) -> str:
        """The answer for a person to read: the short answer, its evidence or a chat model's text, and the sources."""
        if self.answer is None:
            return f"No answer found{f': {self.missing}' if self.missing else ''}."
        lines = [f"**{plain_markdown(self.short)}**"] if self.short else []
        lines += [
            self.answer if self.model else "  \n".join(f"> {each}" for each in plain_markdown(self.answer).split("\n"))
        ]
        sources = "  \n".join(f"[{each.number}] {plain_markdown(each.citation)}" for each in self.citations)
        return "\n\n".join([*lines, *map(plain_markdown, self.notes), *([f"{SOURCES}{sources}"] if sources else [])])

    def _repr_html_(self) -> str:
        """A notebook draws the answer with this method."""
        lead = self.short or (self.answer if self.model and self.answer else None if self.answer else self.markdown)
        return notebook.together(lead, self.notes, self.citations or self.nearest)


def plain_markdown(text: str) -> str:
    """Escape a document's words, so that they can make no link, picture or HTML in a chat window."""
    return re.sub(r"([\\`*<\[])", r"\\\1", text)
