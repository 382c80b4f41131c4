"""Answers from spreadsheets. The reranker learned from prose, so it is shown one row, with its cells labelled."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from operator import itemgetter
from typing import NamedTuple

from pincite_gateway.gateway import Gateway
from pincite_indexer.sentences import cells
from pincite_indexer.terms import key_terms, terms
from pincite_retriever.answer.look_alikes import names_in
from pincite_retriever.answer.quoted import MAX_WORDS, Quote, length
from pincite_retriever.types import Hit

_ROWS = re.compile(r"\brows? (?:(\d+)-)?(\d+)$")  # A spreadsheet hit's `place` ends like "rows 2-9".


class Row(NamedTuple):
    quote: Quote
    text: str  # This is the row's text, under the names of its columns.
    logit: float


class _Table(NamedTuple):
    """The lines of a spreadsheet hit, by what they are."""

    titles: list[str]  # These name the sheet, the table and the section.
    header: str  # It is "" if the table has none.
    rows: list[Quote]


def is_table(hit: Hit) -> bool:
    """Whether a hit is rows that are short enough to quote, have columns, and were judged by the reranker."""
    if not (_ROWS.search(hit.place) and hit.rerank_score is not None):
        return False
    _, header, rows = _table(hit)
    widths = [len(cells(row.text)) for row in rows]
    width = len(cells(header)) if header else max(widths, default=0)
    return width > 1 and max(widths, default=0) <= width and all(length(row.text, hit) <= MAX_WORDS for row in rows)


def best_row(question: str, hits: list[Hit], gateway: Gateway) -> Row | None:
    rows = [row for its_rows in _candidates(question, hits) if (row := _singled_out(question, its_rows))]
    if not rows:
        return None
    logits = gateway.rerank(question, list(map(_labelled, rows))).scores
    row, logit = max(zip(rows, logits, strict=True), key=itemgetter(1))
    header, language = _table(row.hit).header, row.hit.language
    # In a store of format 1, a file with no header has its first record in the header's place.
    is_asked = {*key_terms(question, language)} & {*terms(header, language)}
    is_header = row.hit.kind == "table" or is_asked or not re.search(r"\d", header)
    return Row(_placed(row), f"{header}\n{row.text}" if header and is_header else row.text, logit)


def quotable(question: str, hits: list[Hit]) -> list[Hit]:
    """Leave out the tables that have only look-alikes of the names in the question."""
    kept = {row.hit.chunk_id for rows in _candidates(question, hits) for row in rows}
    return [hit for hit in hits if hit.chunk_id in kept or not is_table(hit)]


def _candidates(question: str, hits: list[Hit]) -> Iterator[list[Quote]]:
    """Yield each file's rows without the look-alikes. Skip a file that has a look-alike but not the name itself."""
    files: dict[int, list[_Table]] = defaultdict(list)
    for hit in filter(is_table, hits):
        files[hit.document_id].append(_table(hit))
    for tables in files.values():
        rows = [row for table in tables for row in table.rows]
        texts = [row.text for row in rows]
        names = names_in(question, texts, {line for table in tables for line in [*table.titles, table.header]})
        if all(any(map(name.is_in, texts)) or not any(map(name.is_missed_by, texts)) for name in names):
            yield [row for row in rows if not any(name.is_missed_by(row.text) for name in names)]


def _table(hit: Hit) -> _Table:
    """A table chunk ends with the rows that its place names. Above them, only the header has more than one cell."""
    lines = [Quote(hit, *line.span()) for line in re.finditer("(?m)^.*$", hit.text or "")]
    if hit.kind == "table":
        count = len(_numbers(hit))
        above, lines = [line.text for line in lines[:-count]], lines[-count:]
        header = next((line for line in reversed(above) if len(cells(line)) > 1), "")
        titles = [*hit.headings, *(line for line in above if line != header)]
    else:  # A store of format 1 has the header as the innermost heading.
        *titles, header = hit.headings or [""]
    return _Table(titles, header, [line for line in lines if line.text not in ("", header)])


def _numbers(hit: Hit) -> range:
    [(first, last)] = _ROWS.findall(hit.place)
    return range(int(first or last), int(last) + 1)


def _singled_out(question: str, rows: list[Quote]) -> Quote | None:
    """Find the row that has more of the question's terms than any other. If rows tie, no single row is the answer."""
    language = rows[0].hit.language if rows else "en"
    asked, by_count = {*key_terms(question, language)}, defaultdict(list)
    for row in rows:
        if shared := asked.intersection(terms(row.text, language)):
            sheet = terms(" ".join(_table(row.hit).titles), language)
            by_count[len(shared | asked.intersection(sheet))].append(row)
    best = by_count[max(by_count, default=0)]
    return best[0] if len({row.text for row in best}) == 1 else None


def _labelled(row: Quote) -> str:
    pairs = zip_longest(cells(_table(row.hit).header.replace("_", " ")), cells(row.text))
    return ". ".join(f"{column}: {cell}" if column else cell for column, cell in pairs if cell)


def _placed(row: Quote) -> Quote:
    number = _numbers(row.hit)[-1] - (row.hit.text or "").count("\n", row.start)
    return row._replace(hit=replace(row.hit, place=_ROWS.sub(f"row {number}", row.hit.place)))
