"""Answers from spreadsheets. The reranker learned from prose, so it is shown one row at a time, with its labels."""

import re
from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from pincite_gateway.gateway import Gateway
from pincite_indexer.sentences import BETWEEN_CELLS
from pincite_indexer.terms import key_terms, name_of, terms
from pincite_retriever.answer.quoted import MAX_WORDS, SURE, Quote, length
from pincite_retriever.types import Hit

_ROWS = re.compile(r"\brows? [\d-]+$")  # a hit's place
_ASKED_NAME = re.compile(r"(?<=\s)[A-Z]\w*|\b[^\W\d]*\d\w*")  # a capital after the question's start, or a digit


class Row(NamedTuple):
    quote: Quote
    logit: float

    @property
    def text(self) -> str:
        """Under the names of its columns."""
        return f"{self.quote.hit.headings[-1]}\n{self.quote.text}"


def is_table(hit: Hit) -> bool:
    """One column is prose, as are rows that are too long to quote, and all that the reranker has not judged."""
    if not (_ROWS.search(hit.place) and BETWEEN_CELLS in "".join(hit.headings[-1:]) and "rerank" in hit.explanation):
        return False
    return all(length(row.text, hit) <= MAX_WORDS for row in _rows(hit))


def best_row(question: str, hits: list[Hit], gateway: Gateway) -> Row | None:
    """Only a row that the question's words single out. No one row says which is largest, or lists all of a kind."""
    distinct = {row.text: row for row in reversed(_candidates(question, hits))}.values()  # a copy is no rival
    asked = {language: {*key_terms(question, language)} for language in {row.hit.language for row in distinct}}
    shared = [(row, _terms(row.text, row.hit) & asked[row.hit.language]) for row in distinct]
    rows = [row for row, ours in shared if ours and sum(ours <= theirs for _, theirs in shared) == 1]
    logits = gateway.rerank(question, list(map(_labelled, rows))).scores if rows else []
    return max((row for row in map(Row, rows, logits) if row.logit >= SURE), key=lambda row: row.logit, default=None)


def quotable(question: str, hits: list[Hit]) -> list[Hit]:
    """Without the tables that have no row for what the question names."""
    kept = {row.hit.chunk_id for row in _candidates(question, hits)}
    return [hit for hit in hits if hit.chunk_id in kept or not is_table(hit)]


def _candidates(question: str, hits: list[Hit]) -> list[Quote]:
    files: dict[int, list[Quote]] = defaultdict(list)
    for hit in filter(is_table, hits):
        files[hit.document_id] += _rows(hit)
    return [row for rows in files.values() if rows for row in _with_the_names(question, rows)]


def _rows(hit: Hit) -> list[Quote]:
    return [Quote(hit, *line.span()) for line in re.finditer(".+", hit.text or "") if line[0] != hit.headings[-1]]


def _with_the_names(question: str, rows: list[Quote]) -> list[Quote]:
    """Those of a file's rows that have every name in the question. The reranker would take one person for another."""
    hit, cells = rows[0].hit, (cell for row in rows for cell in row.text.split(BETWEEN_CELLS))
    names = " ".join([*_ASKED_NAME.findall(question), *filter(str.istitle, cells)])
    wanted = _terms(names, hit) & {*key_terms(question, hit.language)}
    wanted -= _terms(" ".join([*hit.headings, name_of(hit.path, "")]), hit)
    return [row for row in rows if wanted <= _terms(row.text, hit)]


def _terms(text: str, hit: Hit) -> set[str]:
    return set(terms(text, hit.language))


def _labelled(row: Quote) -> str:
    columns, cells = row.hit.headings[-1].replace("_", " ").split(BETWEEN_CELLS), row.text.split(BETWEEN_CELLS)
    return ". ".join(f"{column}: {cell}" for column, cell in zip_longest(columns, cells, fillvalue="") if cell)
