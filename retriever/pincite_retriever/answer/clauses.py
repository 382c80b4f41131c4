"""Pairs each figure of a sentence with the year that it is for."""

import re
from typing import NamedTuple

from pincite_retriever.answer.figures import YEAR, Figure, figures_in, years_in
from pincite_retriever.answer.question import MONTHS

_MONTH = "|".join(month[:3] for month in MONTHS.split())
_DAY = re.compile(rf"(?i)\b(?:{_MONTH})[a-z]*\.? (\d\d?)\b|\b(\d\d?)(?:st|nd|rd|th)? (?:{_MONTH})")
_CLAUSE_END = re.compile(
    r";|(?<=\d{4} )to(?= (?!\d{4}\b)[$€£]?\d)|\b(?:and|but|while|whereas|from|versus|vs|against|compared|than)\b"
)


class Dated(NamedTuple):
    figure: Figure
    start: int
    end: int
    year: int | None  # It is None if the sentence does not say, or could mean several.
    clause: str


def dated_figures(sentence: str) -> list[Dated]:
    """The day of a date is not a figure."""
    days = {day.start(day.lastindex or 0) for day in _DAY.finditer(sentence)}
    figures = [each for each in figures_in(sentence) if each[1] not in days]
    edges = [0, *(end.start() for end in _CLAUSE_END.finditer(sentence)), len(sentence)]
    in_order, found = _in_order(sentence, [start for _, start, _ in figures]), []
    for figure, start, end in figures:
        clause = sentence[max(edge for edge in edges if edge <= start) : min(edge for edge in edges if edge >= end)]
        years = years_in(clause) or (years_in(sentence) if len(figures) == 1 else [])
        found.append(Dated(figure, start, end, in_order.get(start, years[0] if len(years) == 1 else None), clause))
    return found


def _in_order(sentence: str, starts: list[int]) -> dict[int, int | None]:
    """In "$3 and $2 in 2019 and 2018, respectively", the figures go with the years in their order."""
    paired: dict[int, int | None] = {}
    done = 0
    for word in re.finditer("respectively", sentence):
        years = [int(year[1] or f"20{year[2]}") for year in YEAR.finditer(sentence, done, word.start())] or years_in(
            sentence
        )
        its = [start for start in starts if done <= start < word.start()]
        paired |= dict(zip(its, years, strict=True)) if len(its) == len(years) else dict.fromkeys(its)
        done = word.end()
    return paired
