"""Gives each table the words that it needs to be understood alone: its caption, and its header from the page before."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.sentences import sentences
from pincite_indexer.tables import Table
from pincite_indexer.types import Part, Span

MAX_CAPTION_CHARACTERS = 240
_OF_A_TABLE = ("table", "exhibit")


def with_captions(parts: Iterable[Part]) -> Iterator[Part]:
    open_table: Table | None = None  # This is the table that the page before ended with.
    for part in parts:
        spans, start, last = list(part.spans), 0, None
        for index, span in enumerate(spans):
            if table := span.table:
                if open_table and not (start or part.fresh) and _goes_on(part, span, table, open_table):
                    table = replace(table, caption=open_table.caption, carried_header=open_table.column_names())
                elif not table.caption and (caption := _caption(part, start, index)):
                    table = replace(table, caption=caption)
                spans[index], start, last = span._replace(table=table), span.end, table
        open_table = last if len(part.text) - start < MAX_CAPTION_CHARACTERS else None
        yield replace(part, spans=spans) if last else part


def _goes_on(part: Part, span: Span, table: Table, before: Table) -> bool:
    """Whether a page's first table is the rest of the one before. One under its own title and header never is."""
    if table.header_rows:
        return not span.start and table.column_names() == before.column_names()
    is_at_top = span.start < MAX_CAPTION_CHARACTERS and not any(each.start < span.start for each in part.headings[:1])
    return is_at_top and table.width == before.width


def _caption(part: Part, start: int, index: int) -> str:
    """The last sentences before the table, back to its number or its heading, or else a numbered caption below it."""
    span = part.spans[index]
    headings = bisect_right(part.headings, span.start, key=attrgetter("end"))
    start = max(start, part.headings[headings - 1].end if headings else 0, span.start - 4 * MAX_CAPTION_CHARACTERS)
    first = span.start
    for begins, _ in reversed(list(sentences(part.text, start, span.start))):
        if span.start - begins > MAX_CAPTION_CHARACTERS:
            break
        first = begins
        if caption_kind(part.text, first) in _OF_A_TABLE:
            return " ".join(part.text[first : span.start].split())
    above = part.text[first : span.start]
    if not above.strip():  # The sentence before is too long, and its end is the likeliest to give the units.
        above = part.text[max(start, span.start - MAX_CAPTION_CHARACTERS // 2) : span.start].partition(" ")[2]
    below = part.text[span.end : span.end + MAX_CAPTION_CHARACTERS].lstrip().partition("\n\n")[0]
    following = part.spans[index + 1 : index + 2]
    leads_another = any(other.table and other.start - span.end < MAX_CAPTION_CHARACTERS for other in following)
    return " ".join((below if caption_kind(below) in _OF_A_TABLE and not leads_another else above).split())
