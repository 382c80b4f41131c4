"""What extractive answering finds, and what it misses."""

from dataclasses import dataclass, field

from pincite_retriever.answer.figures import Figure
from pincite_retriever.answer.quotes import Quote


@dataclass(frozen=True)
class Found:
    short: str | None
    text: str  # This is the least evidence that carries the answer: a sentence, or a row under its headers.
    quote: Quote
    exact: Quote | None = None  # This is the cell, or the words of the short answer.
    figure: Figure | None = None
    score: float = 0
    year: int = 0  # A cell's year is given here, if it has one.
    others: list[Found] = field(default_factory=list)  # These are from other documents, and disagree with it.


@dataclass(frozen=True)
class Missing:
    reason: str = ""  # An example is "nothing for 2024". It is empty if nothing came close enough to tell.
