"""A question, and its answer."""

from dataclasses import dataclass, field

from pincite_gateway.settings import Section, checked
from pincite_retriever.types import Filters, Hit


@dataclass(frozen=True)
class AskSettings(Section):
    model: str | None = None  # This is the alias of a chat model. Without one, answers are quoted from the documents.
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


@dataclass(frozen=True)
class Citation(Hit):
    number: int  # The answer refers to the citation by this number, as in [1].
    quote: str  # The quote is an exact substring of `text`. It is empty for a picture, which has no words.
    quote_boxes: list[list[float]]


@dataclass(frozen=True)
class Sentence:
    text: str
    citations: list[int]
    supported: bool  # Whether its words were found in its citations. If it rests on a picture, they cannot be.


@dataclass(frozen=True)
class Answer:
    answer: str | None  # None means that the documents do not answer the question.
    citations: list[Citation] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    model: str | None = None  # This is the alias of the chat model that wrote the answer.
    notes: list[str] = field(default_factory=list)
