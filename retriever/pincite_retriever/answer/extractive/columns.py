"""A count, a sum, an average or an extreme over one column is computed from the whole table, or else declined."""

import re
from decimal import Decimal
from itertools import islice

from pincite_indexer.progress import counted
from pincite_indexer.terms import content_terms, name_of, terms
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.extractive.found import Found, Missing
from pincite_retriever.answer.figures import Figure, mean, years_in
from pincite_retriever.answer.grid import Grid, Row, continuations, grid_of, placed
from pincite_retriever.answer.matching import Matcher
from pincite_retriever.answer.question import Question
from pincite_retriever.answer.quotes import Quote
from pincite_retriever.answer.units import figure_of, with_unit
from pincite_retriever.context import Context
from pincite_retriever.types import Hit

TABLES = 3  # So many of the best tables are tried.
MOST_CHUNKS = 5_000  # A table that is longer than this is declined.
_OPERATIONS = {
    "largest": r"most(?! recent)|highest|largest|biggest|greatest|maximum|longest|heaviest|dearest",
    "smallest": r"least|fewest|lowest|smallest|minimum|shortest|cheapest",
    "average": r"(?<!weighted.)average|mean",
    "sum": r"sum|altogether|combined|total",
    "count": r"how many|number of",
}
_ANY_ROW = "rows entries records items lines expensive all there listed spend spent"
_PEOPLE = "people persons employees staff work"  # These are the rows of any table that has a column of names.
_EMPTY = re.compile(r"[\W_]*")

Entry = tuple[Grid, Row]


def operation_of(question: Question) -> str | None:
    return next((name for name, words in _OPERATIONS.items() if re.search(rf"(?i)\b({words})\b", question.text)), None)


def over_a_column(question: Question, hits: list[Hit], context: Context) -> Found | Missing:
    if not (operation := operation_of(question)):
        return Missing()
    grids = {
        (grid.hit.document_id, grid.header): grid for hit in reversed(hits) if (grid := grid_of(hit)) and grid.header
    }
    for grid in sorted(grids.values(), key=lambda each: hits.index(each.hit))[:TABLES]:
        if not Surroundings(context, grid.hit).lacks_name(question, grid.hit.text or "") and (
            found := _computed(question, operation, grid, context)
        ):
            return found
    return Missing()


def _computed(question: Question, operation: str, grid: Grid, context: Context) -> Found | None:
    """Every word of the question must be accounted for: by the operation, the table, a column or a cell."""
    match = Matcher(question)
    said = " ".join(
        [
            *re.findall(r"[a-z]{3,}", _OPERATIONS[operation]),
            _ANY_ROW,
            _PEOPLE * ("name" in grid.header.lower()),
            grid.title,
            name_of(grid.hit.path, ""),
            *grid.hit.headings,
        ]
    )
    scores = {
        at: sum(match(name).credit.values()) + len(set(years_in(name)) & set(question.years))
        for at, name in enumerate(grid.columns)
    }
    rest = question.topic.keys() - set(terms(said)) - {term for name in grid.columns for term in match(name).credit}
    if not rest <= set(terms(grid.hit.text or "")) or not (entries := _whole_table(grid, context)):
        return None
    body = [(its, row) for its, row in entries if not row.is_total]
    if any(row.section for _, row in body) or len(entries) - len(body) > 1:  # Its rows are not all of one kind.
        return None
    years = set(question.years) - set(years_in(f"{grid.header} {grid.title}"))
    rows = [entry for entry in body if _passes(entry[1], rest, years, question)]
    numeric = [at for at in scores if rows and all(_figure(each, at) or _is_empty(each[1], at) for each in rows)]
    numeric = [at for at in numeric if any(_figure(each, at) for each in rows)]
    is_named = any(match(grid.columns[at]).credit.keys() & question.topic for at in numeric if at)
    has_own_total = len(entries) > len(body)
    if grid.hit.page and operation in ("count", "sum") and (has_own_total or not (is_named or operation == "count")):
        return None
    if grid.hit.page and operation == "count" and (question.years or match(grid.column(0)).unasked):
        return None
    if operation == "count":  # If the question names a column of figures, it asks for one of those.
        return _over(rows, f"{len(rows):,}", f"Counted {counted(len(rows), 'row')}") if rows and not is_named else None
    best = [at for at in numeric if scores[at] == max(scores[each] for each in numeric)]
    if (
        len(best) != 1
        or len(rows) < 2
        or not (scores[best[0]] or re.search("(?i)cheapest|dearest|expensive", question.text))
    ):
        return None
    values = [(figure, entry) for entry in rows if (figure := _figure(entry, best[0]))]
    if len({figure[1:] for figure, _ in values}) > 1:  # Their units differ.
        return None
    return (
        _extreme(question, operation, values, best[0])
        if operation in ("largest", "smallest")
        else _total(operation, values, grid.column(best[0]))
    )


def _extreme(question: Question, operation: str, values: list[tuple[Figure, Entry]], column: int) -> Found | None:
    extreme = (max if operation == "largest" else min)(figure.number for figure, _ in values)
    if len(winners := [(figure, entry) for figure, entry in values if figure.number == extreme]) > 1:
        return None
    figure, (grid, row) = winners[0]
    if (
        re.search(r"(?i)\b(which|who|where|when)\b|^what (?!is|was)|cheapest|dearest|expensive", question.text)
        and column
    ):
        match = Matcher(question)
        named = max(
            (at for at in range(len(row.cells)) if at != column), key=lambda at: bool(match(grid.column(at)).credit)
        )
        return Found(row.cells[named], grid.under_header(row), placed(row), row.cell(named))
    return Found(with_unit(row.cells[column], figure), grid.under_header(row), placed(row), row.cell(column), figure)


def _total(operation: str, values: list[tuple[Figure, Entry]], column: str) -> Found:
    number = sum((figure.number for figure, _ in values), Decimal())
    if operation == "average":
        number = mean([figure.number for figure, _ in values])
    figure = values[0][0]._replace(number=number)
    what = f"The {'average' if operation == 'average' else 'sum'} of {column} over {len(values):,} rows is {figure}"
    return _over([entry for _, entry in values], str(figure), what, figure)


def _over(rows: list[Entry], short: str, working: str, figure: Figure | None = None) -> Found:
    """The answer says what was done, and shows the rows if they are few. It cites the first passage of them."""
    grid, first = rows[0]
    last = [row for its, row in rows if its is grid][-1]
    shown = grid.under_header(*(row for _, row in rows[:10])) + "\n…" * (len(rows) > 10)
    return Found(short, f"{working}:\n{shown}", Quote(grid.hit, first.line.start, last.line.end), figure=figure)


def _passes(row: Row, wanted: set[str], years: set[int], question: Question) -> bool:
    """Each wanted term must be in a cell that the question names whole, so "Sales" does not select "Sales support"."""
    asked = set(terms(question.text))
    named = (
        {term for cell in row.cells if (its := set(content_terms(cell))) <= asked for term in its} if wanted else set()
    )
    has_years = all(str(year) in row.line.text for year in years)
    return wanted <= named and has_years and all(code in row.line.text.lower() for code in question.codes)


def _figure(entry: Entry, column: int) -> Figure | None:
    return figure_of(*entry, column) if column < len(entry[1].cells) else None


def _is_empty(row: Row, column: int) -> bool:
    return column >= len(row.cells) or bool(_EMPTY.fullmatch(row.cells[column]))


def _whole_table(grid: Grid, context: Context) -> list[Entry]:
    before, after = (list(islice(continuations(grid, step, context), MOST_CHUNKS)) for step in (-1, 1))
    grids = [*reversed(before), grid, *after]
    return [(each, row) for each in grids for row in each.rows] if len(grids) <= MOST_CHUNKS else []
