"""A question, and its answer."""

from dataclasses import dataclass, field

from pincite_gateway.settings import Section, checked
from pincite_retriever.types import Filters, Hit


@dataclass(frozen=True)
class AskSettings(Section):
    model: str | None = None  # a chat alias; with none, answers are quoted
    context_tokens: int = checked(3000, ge=500)


@dataclass(frozen=True)
class Turn:
    question: str
    answer: str | None = None


@dataclass(frozen=True, kw_only=True)
class AskRequest(Filters):
    question: str
    history: tuple[Turn, ...] = ()  # the turns that a follow-up follows, oldest first


@dataclass(frozen=True)
class Citation(Hit):
    number: int  # as the answer writes it: [1]
    quote: str  # the very characters of `text`
    quote_boxes: list[list[float]]


@dataclass(frozen=True)
class Sentence:
    text: str
    citations: list[int]
    supported: bool


@dataclass(frozen=True)
class Answer:
    answer: str | None  # None means that the documents do not say
    citations: list[Citation] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    model: str | None = None  # the alias that wrote it
    notes: list[str] = field(default_factory=list)
