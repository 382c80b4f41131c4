"""Tries a cell, then a computation over a column, then prose. A wrong answer costs more than none."""

from collections.abc import Callable
from typing import NamedTuple

from pincite_retriever.answer.evidence import Evidence
from pincite_retriever.answer.extractive import comparing
from pincite_retriever.answer.extractive.cells import best_cell
from pincite_retriever.answer.extractive.columns import over_a_column
from pincite_retriever.answer.extractive.found import Found, Missing
from pincite_retriever.answer.extractive.prose import best_words
from pincite_retriever.answer.figures import YEAR
from pincite_retriever.answer.question import Question

CERTAIN_CELL = 0.95  # With a cell as good as this, the prose is not read at all.
CERTAIN_WORDS = 6.0  # Words with this verdict outweigh a cell that is less than certain.


class Extracted(NamedTuple):
    short: str | None
    lines: list[
        tuple[str, Found | None]
    ]  # Each line of the answer has what it rests on. A line of working has nothing.


def extracted(evidence: Evidence, gather: Callable[[str], Evidence]) -> Extracted | Missing:
    """`gather` finds the evidence for another question, which is needed if this one is about several things."""
    question = evidence.question
    parts, operation = comparing.parts_of(question), comparing.operation_of(question)
    if not parts or question.kind in ("explanation", "steps"):
        return _single(look_up(evidence))
    answers = [look_up(gather(part.text)) for part in parts]
    found = [each for each in answers if isinstance(each, Found)]
    if len(found) < len(parts) or all(each.exact == found[0].exact and each.quote == found[0].quote for each in found):
        # The documents may state the change itself, and not the figures that it is between.
        missing = next((each for each in answers if isinstance(each, Missing)), Missing())
        stated = look_up(evidence) if operation or len(found) == len(parts) else missing
        return _single(stated if isinstance(stated, Found) else missing)
    lines: list[tuple[str, Found | None]] = [
        (f"{part.label}: {each.short or each.text}", each) for part, each in zip(parts, found, strict=True)
    ]
    figures = [each.figure for each in found if each.figure]
    if operation and len(figures) == len(found):
        in_time = all(part.label.isdecimal() for part in parts)
        if result := comparing.worked_out(operation, figures, in_time=in_time):
            return Extracted(result[0], [*lines, (result[1], None)])
    shorts = [f"{each.short} ({part.label})" for part, each in zip(parts, found, strict=True) if each.short]
    return Extracted("; ".join(shorts) if len(shorts) == len(parts) and not operation else None, lines)


def look_up(evidence: Evidence) -> Found | Missing:
    question = evidence.question
    arguments = question, evidence.hits, evidence.context
    cell: Found | Missing = Missing()
    if question.kind in ("amount", "value", "yes or no"):
        cell = best_cell(*arguments)
        if isinstance(cell, Found) and cell.score >= CERTAIN_CELL and question.kind != "yes or no":
            return cell
        if isinstance(computed := over_a_column(*arguments), Found):
            return computed
    words = best_words(*arguments)
    if isinstance(cell, Found) and not (isinstance(words, Found) and _outweighs(words, cell, question)):
        return cell if question.kind != "yes or no" else Found(None, cell.text, cell.quote, cell.exact)
    return words if isinstance(words, Found) or not (isinstance(cell, Missing) and cell.reason) else cell


def _outweighs(words: Found, cell: Found, question: Question) -> bool:
    """If a cell has a figure for the year that is asked about, words with no figure are only about it."""
    is_vague = question.years and cell.figure and not any(map(str.isdigit, YEAR.sub("", words.short or "")))
    return question.kind == "yes or no" or (words.score >= CERTAIN_WORDS and not is_vague)


def _single(found: Found | Missing) -> Extracted | Missing:
    return Extracted(found.short, [(found.text, found)]) if isinstance(found, Found) else found
