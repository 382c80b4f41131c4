"""Turns a quote into a citation, with the boxes that mark it on its page."""

from pincite_indexer.backends import IndexReader
from pincite_indexer.chunker.boxes import boxes_between
from pincite_retriever.answer.quotes import Quote
from pincite_retriever.answer.types import Citation


def citation_for(reader: IndexReader, number: int, quote: Quote) -> Citation:
    boxes = boxes_of(reader, quote) if quote.text else quote.hit.boxes  # A picture is cited whole.
    span = quote.start, quote.end
    return Citation(**vars(quote.hit), number=number, quote=quote.text, quote_boxes=boxes, quote_span=span)


def boxes_of(reader: IndexReader, quote: Quote) -> list[list[float]]:
    return boxes_between(reader.details(quote.hit.chunk_id).marks, quote.hit.text or "", quote.start, quote.end)
