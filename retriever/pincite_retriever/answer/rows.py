"""Answers from spreadsheets. The reranker learned from prose, so it is shown one row, with its cells labelled."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from pincite_gateway.gateway import Gateway
from pincite_indexer.sentences import cells
from pincite_indexer.terms import key_terms, terms
from pincite_retriever.answer.look_alikes import names_in
from pincite_retriever.answer.quoted import MAX_WORDS, Quote, length
from pincite_retriever.types import Hit

_ROWS = re.compile(r"\brows? [\d-]+$")  # This matches the end of a spreadsheet hit's `place`, such as "rows 2-9".


class Row(NamedTuple):
    quote: Quote
    text: str  # This is the row's text, under the names of its columns.
    logit: float


def is_table(hit: Hit) -> bool:
    """Whether a hit is rows that are short enough to quote, have named columns, and were judged by the reranker."""
    if not (_ROWS.search(hit.place) and hit.headings and hit.rerank_score is not None):
        return False
    width = len(cells(hit.headings[-1]))
    return width > 1 and all(len(cells(row.text)) <= width and length(row.text, hit) <= MAX_WORDS for row in _rows(hit))


def best_row(question: str, hits: list[Hit], gateway: Gateway) -> Row | None:
    rows = [row for its_rows in _candidates(question, hits) if (row := _singled_out(question, its_rows))]
    if not rows:
        return None
    logits = gateway.rerank(question, list(map(_labelled, rows))).scores
    row, logit = max(zip(rows, logits, strict=True), key=itemgetter(1))
    header, language = row.hit.headings[-1], row.hit.language
    # In a file with no header, the first record stands where the header would, and must not be shown as one.
    is_header = {*key_terms(question, language)} & {*terms(header, language)} or not re.search(r"\d", header)
    return Row(_placed(row), f"{header}\n{row.text}" if is_header else row.text, logit)


def quotable(question: str, hits: list[Hit]) -> list[Hit]:
    """Leave out the tables that have only look-alikes of the names in the question."""
    kept = {row.hit.chunk_id for rows in _candidates(question, hits) for row in rows}
    return [hit for hit in hits if hit.chunk_id in kept or not is_table(hit)]


def _candidates(question: str, hits: list[Hit]) -> Iterator[list[Quote]]:
    """Yield each file's rows without the look-alikes. Skip a file that has a look-alike but not the name itself."""
    files: dict[int, list[Quote]] = defaultdict(list)
    for hit in filter(is_table, hits):
        files[hit.document_id] += _rows(hit)
    for rows in files.values():
        texts = [row.text for row in rows]
        names = names_in(question, texts, {heading for row in rows for heading in row.hit.headings})
        if all(any(map(name.is_in, texts)) or not any(map(name.is_missed_by, texts)) for name in names):
            yield [row for row in rows if not any(name.is_missed_by(row.text) for name in names)]


def _rows(hit: Hit) -> list[Quote]:
    return [Quote(hit, *line.span()) for line in re.finditer(".+", hit.text or "") if line[0] != hit.headings[-1]]


def _singled_out(question: str, rows: list[Quote]) -> Quote | None:
    """Find the row that has more of the question's terms than any other. If rows tie, no single row is the answer."""
    language = rows[0].hit.language if rows else "en"
    asked, by_count = {*key_terms(question, language)}, defaultdict(list)
    for row in rows:
        if shared := asked.intersection(terms(row.text, language)):
            sheet = terms(" ".join(row.hit.headings[:-1]), language)
            by_count[len(shared | asked.intersection(sheet))].append(row)
    best = by_count[max(by_count, default=0)]
    return best[0] if len({row.text for row in best}) == 1 else None


def _labelled(row: Quote) -> str:
    pairs = zip(cells(row.hit.headings[-1].replace("_", " ")), cells(row.text), strict=False)
    return ". ".join(f"{column}: {cell}" for column, cell in pairs if cell)


def _placed(row: Quote) -> Quote:
    number = (row.hit.line or 1) + (row.hit.text or "").count("\n", 0, row.start)
    return row._replace(hit=replace(row.hit, place=_ROWS.sub(f"row {number}", row.hit.place)))
