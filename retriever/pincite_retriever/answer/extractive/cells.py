"""Chooses the cell that answers a question, by its row, its column, its section and its table's title."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pincite_indexer.terms import terms
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.extractive.found import Found, Missing
from pincite_retriever.answer.extractive.tables import breadth, tables_for
from pincite_retriever.answer.figures import as_figure
from pincite_retriever.answer.grid import Grid, Row, placed
from pincite_retriever.answer.matching import Matcher, best_credit
from pincite_retriever.answer.question import MONTHS, Question
from pincite_retriever.answer.units import figure_of, with_unit
from pincite_retriever.context import Context
from pincite_retriever.types import Hit

# A word of the question counts fully in the cell's row or column, and this much further away from it.
SECTION, TITLE, PAGE = 0.9, 0.8, 0.4
IMPLIED = 0.5  # A verb such as "spend" counts this much even if no label has it, since "Marketing" implies it.
# A cell loses this much if its row's label, its column's or its section's says nothing but what was not asked.
ROW_EXCESS, COLUMN_EXCESS, SECTION_EXCESS = 0.5, 0.3, 0.08
FRAMING = 0.04  # A cell gains this much for each of the question's light words, such as "total", in its labels.
RANK = 0.025  # It loses this much each time that its passage's rank doubles.
AGREEMENT = 0.05  # It gains this much each time that the number of tables with the same figure doubles.
MISSING = 0.22  # It loses this much more for each word of the question that is nowhere near it.
UNDATED = 0.1  # It loses this much if the question has a year, and only the words around its table have it too.
BREADTH = 0.14  # It gains this much in a main statement, and loses up to this much in a table about some part.
CHANGE = 0.15  # It loses this much if it is for a change or a quarter, and the question asks for neither.
SURE = 0.58  # A cell with a lower score is no answer.
TIE = 0.015  # Cells that are this close are equally good answers.
RIVAL = 0.08  # A cell in another document that is this close is that document's answer to the same question.
_EMPTY = re.compile(r"[\W_]*")
_QUARTER = re.compile(r"(?i)\b(months|quarters?|Q[1-4])\b")
_VERBS = frozenset(terms("spend spent pay paid"))
_CHANGE = re.compile(r"(?i)changes? in\b|\(?(in|de)crease")
_PERCENT = frozenset(terms("percent percentage"))
_MONTHS = frozenset(terms(MONTHS))


class Cell(NamedTuple):
    score: float
    grid: Grid
    row: Row
    column: int
    around: Surroundings
    objection: str  # This says what the question names that the cell does not agree with, if anything.

    @property
    def text(self) -> str:
        return self.row.cells[self.column]

    @property
    def year(self) -> int:
        return max(self.grid.years(self.row, self.column), default=0)

    @property
    def value(self) -> object:
        """Two cells say the same if they have the same digits, whatever their signs and units."""
        return abs(figure.number) if (figure := as_figure(self.text)) else self.text


def best_cell(question: Question, hits: list[Hit], context: Context) -> Found | Missing:
    match, cells = Matcher(question), list[Cell]()
    for rank, grid in tables_for(question, hits, context):
        around = Surroundings(context, grid.hit)
        prior = BREADTH * breadth(question, grid, around) - RANK * math.log2(rank + 1)
        cells += (cell._replace(score=cell.score + prior) for cell in _cells(question, match, grid, around))
    cells.sort(key=lambda cell: -cell.score)
    if not (fitting := _with_agreement([cell for cell in cells if not cell.objection])) or fitting[0].score < SURE:
        return Missing(next((cell.objection for cell in cells if cell.objection and cell.score > SURE / 2), ""))
    # Each document gives its own answer. Where they differ, the latest leads.
    by_document = defaultdict[int, list[Cell]](list)
    for cell in (each for each in fitting if each.score > fitting[0].score - RIVAL):
        by_document[cell.grid.hit.document_id].append(cell)
    answers = [
        _settled(its) for its in sorted(by_document.values(), key=lambda its: its[0].around.recency, reverse=True)
    ]
    if not (settled := [answer for answer in answers if answer]):
        return Missing("several rows fit equally well")
    best, *others = settled
    different = {
        each.short: each for each in others if each.short and each.year == best.year and _digits(each) != _digits(best)
    }
    return replace(best, others=list(different.values()))


def _cells(question: Question, match: Matcher, grid: Grid, around: Surroundings) -> Iterator[Cell]:
    corner = grid.column(0)
    title = match(" ".join([grid.title, corner, *grid.hit.headings[-2:]]))
    headers = [match(each) for each in grid.columns]
    has_named_column = any(each.credit.keys() & question.topic for each in headers)
    # A word that is the whole label of some row points to that row, even if the table's title has it too.
    named = best_credit((1, label) for row in grid.rows if not (label := match(row.cells[0])).unasked)
    least = {term: min(its, SECTION) for term, its in named.items() if term in question.topic}
    for row in grid.rows:
        # A row is described by its label, and by any other cell that the question mentions.
        labels = {
            at: match(cell)
            for at, cell in enumerate(row.cells)
            if not at or not as_figure(cell) or _is_id(cell, question)
        }
        labels = {
            at: each
            for at, each in labels.items()
            if each.credit.keys() & question.topic or _has_code(row.cells[at], question)
        } or {0: match(row.cells[0] or "Total")}
        is_mentioned = any(each.credit for each in labels.values()) or _has_code(row.line.text, question)
        if not (is_mentioned or has_named_column or row.is_total):
            continue
        section = match(row.section)
        asked, unasked = sum(each.asked for each in labels.values()), sum(each.unasked for each in labels.values())
        row_excess = unasked / (asked + unasked + 0.5)
        for column, text in enumerate(row.cells):
            if column in labels or _EMPTY.fullmatch(text) or (question.kind == "amount" and not as_figure(text)):
                continue
            header = match(grid.column(column))
            own = [(1.0, each) for each in (*labels.values(), header, *(match(grid.column(at)) for at in labels if at))]
            credit = best_credit([*own, (SECTION, section), (TITLE, title)])
            if not (best_credit(own).keys() & question.topic or row.is_total or question.codes):
                continue
            absent = question.topic.keys() - credit.keys()
            if len(absent) > (len(question.topic) + 1) / 2 or not _is_of_the_kind(question, grid, row, column):
                continue
            credit |= dict.fromkeys(absent & _PERCENT, 1.0)
            credit |= {term: PAGE for term in absent if term in around.terms}
            credit |= dict.fromkeys(absent & around.path_terms, TITLE)
            credit |= {term: TITLE for term in absent & question.proper_nouns.keys() if term in around.subject}
            credit = {term: its for term, its in credit.items() if its >= least.get(term, 0)}
            credit = dict.fromkeys(_VERBS, IMPLIED) | credit
            missing = [term for term in question.topic if term not in credit]
            score = sum(credit.get(term, 0) for term in question.topic) / len(question.topic) if question.topic else 1
            score += FRAMING * sum(credit.get(term, 0) for term in question.light) - MISSING * len(missing)
            score -= ROW_EXCESS * row_excess + SECTION_EXCESS * (1 - section.precision)
            score += FRAMING * (not column and question.text.lower().startswith("who"))
            score -= COLUMN_EXCESS * _column_excess(match, grid, column)
            score -= CHANGE * bool(_CHANGE.match(row.section) and not section.credit.keys() & question.topic)
            score -= CHANGE * bool(
                _QUARTER.search(grid.column(column))
                and not _QUARTER.search(question.text)
                and not question.light & _MONTHS
            )
            years = grid.years(row, column)
            score -= UNDATED * bool(question.years and set(years) != set(question.years))
            yield Cell(score, grid, row, column, around, _objection(question, grid, row, column, around, absent))


def _is_of_the_kind(question: Question, grid: Grid, row: Row, column: int) -> bool:
    """A question for a percentage is not answered by an amount, nor "how many" by money."""
    wants_percent, wants_count = _PERCENT & question.topic.keys(), "how many" in question.text.lower()
    if not (wants_percent or wants_count):
        return True
    figure = figure_of(grid, row, column)
    return bool(
        figure and (figure.is_percent if wants_percent else not (as_figure(row.cells[column]) or figure).currency)
    )


def _column_excess(match: Matcher, grid: Grid, column: int) -> float:
    """Words that every column has, such as "Year ended", do not tell this one from the rest."""
    unasked = match(grid.column(column)).unasked
    shared = min((match(each).unasked for each in grid.columns[1:]), default=0)
    excess = max(unasked - 0.8 * shared, 0)
    return excess / (excess + 1)


def _objection(question: Question, grid: Grid, row: Row, column: int, around: Surroundings, absent: set[str]) -> str:
    labels = f"{grid.column(column)} {row.section} {row.line.text}"
    if name := around.lacks_name(question, f"{labels} {grid.title}"):
        return f"nothing on {name}"
    for term in absent:
        word = question.topic[term]
        # If another row has the word, the question is about that row, or about one that is not there.
        if (term in question.proper_nouns and not around.has_noun(word)) or _names_other_row(term, grid):
            return f"nothing on {word}"
    for code in question.codes:
        if code not in labels.lower():
            return f"nothing for {code}"
    dated = " ".join(map(str, grid.years(row, column)))
    months, its_months = question.light & _MONTHS, _MONTHS.intersection(terms(grid.column(column)))
    if around.lacks_year(question.years, dated, f"{grid.title} {grid.header}"):
        return f"nothing for {question.years[0]}"
    return "nothing for that date" if months and its_months and months.isdisjoint(its_months) else ""


def _names_other_row(term: str, grid: Grid) -> bool:
    return any(term in terms(cell) for row in grid.rows for cell in row.cells if cell.istitle() and " " in cell)


def _is_id(cell: str, question: Question) -> bool:
    return cell in question.topic


def _has_code(text: str, question: Question) -> bool:
    return any(code in text.lower() for code in question.codes)


def _with_agreement(cells: list[Cell]) -> list[Cell]:
    """A report states its main figures in several tables, and the figures of its parts in only one."""
    tables = defaultdict[tuple[int, object], set[int]](set)
    for cell in cells:
        if cell.score > cells[0].score - 0.3:
            tables[cell.grid.hit.document_id, cell.value].add(cell.grid.hit.page or 0)
    counts = (len(tables[cell.grid.hit.document_id, cell.value]) or 1 for cell in cells)
    raised = [
        cell._replace(score=cell.score + AGREEMENT * math.log2(count))
        for cell, count in zip(cells, counts, strict=True)
    ]
    return sorted(raised, key=lambda cell: -cell.score)


def _settled(cells: list[Cell]) -> Found | None:
    """Of equally good cells, the latest year's is meant. If they still differ, only a row can be the answer."""
    top = cells[0]
    alike = [
        cell
        for cell in cells
        if cell.score > top.score - TIE or (cell.row.cells[0], cell.grid.header) == (top.row.cells[0], top.grid.header)
    ]
    best, *others = (cell for cell in alike if cell.year == max(each.year for each in alike))
    rivals = [cell for cell in others if cell.value != best.value and cell.score > best.score - TIE]
    if any(cell.row.line.text != best.row.line.text for cell in rivals):
        return None
    grid, row = best.grid, best.row
    if rivals:
        return Found(None, grid.under_header(row), placed(row), score=best.score)
    figure = figure_of(grid, row, best.column)
    return Found(
        with_unit(best.text, figure),
        grid.under_header(row),
        placed(row),
        row.cell(best.column),
        figure,
        best.score,
        best.year,
    )


def _digits(found: Found) -> object:
    return abs(found.figure.value) if found.figure else found.short
