"""Turns a document's chunks into rows for Milvus.

Terms are made here, as they are for Tantivy, and Milvus only counts them. Each term is encoded in ASCII letters and
digits, so that no analyzer changes it, and no user's text can be injected into a filter.
"""

import base64
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace

import orjson

from pincite_indexer.backends.milvus.schemas import VARCHAR_BYTES
from pincite_indexer.backends.milvus.server import Row
from pincite_indexer.keywords import Field, Level
from pincite_indexer.keywords.entries import entries
from pincite_indexer.terms import LONGEST_WORD
from pincite_indexer.types import ChunkDetails, Document, Passage

# Each field's terms have their own prefix, and so their own BM25 statistics.
PREFIXES: dict[Field, str] = {
    "text": "w", "name": "n", "code": "c", "heading": "h", "part": "t", "subject": "s", "pair": "p"
}  # fmt: skip
LONGEST_HEADING = 1000  # A heading is cut to this many characters, so that the passage fits a VARCHAR.

# This matches punctuation, and words that may be too long to be terms, since a letter can take four bytes.
_NO_TERM = re.compile(rf"(?:[\W_]|[^\W_]{{{LONGEST_WORD // 4},}})+")


def encode_terms(field: Field, words: Iterable[str]) -> str:
    kind = PREFIXES[field]
    return "".join(
        f" {kind}{word}" if word.isascii() and word.isalnum() else f" x{kind}{zlib.crc32(word.encode()):x}"
        for word in words
    )


def symbols(text: str) -> str:
    """Encode in hexadecimal the parts of a text that give no term, so that a literal search can still find them."""
    return "x".join(run.encode().hex() for run in _NO_TERM.findall(text) if run != " ")


def rows_of(
    document: Document, passages: list[Passage], details: Callable[[int], ChunkDetails]
) -> tuple[list[Row], list[Row]]:
    """Make a document's rows for two collections: that of chunks, and that of pages."""
    chunks, encoded = [], dict[Level, dict[int, str]](chunks={}, pages={})
    for level, entry in entries(document, passages):
        found = "".join(encode_terms(field, entry.fields.get(field, ())) for field in PREFIXES)
        encoded[level][entry.chunks.start] = f"{found} "[:VARCHAR_BYTES]
    for passage in passages:
        headings = [heading[:LONGEST_HEADING] for heading in passage.headings]
        short = replace(passage, place=passage.place[:LONGEST_HEADING], headings=headings)
        chunks.append(
            {
                "id": passage.chunk_id,
                "document": document.id,
                "page": passage.page or 0,
                "terms": encoded["chunks"].get(passage.chunk_id, "x"),  # No query can have a picture's one term.
                "symbols": symbols(passage.text or "")[:VARCHAR_BYTES],
                "passage": orjson.dumps({"passage": short, **_details(passage, details(passage.chunk_id))}).decode(),
            }
        )
    return chunks, [{"id": first, "document": document.id, "terms": found} for first, found in encoded["pages"].items()]


def _details(passage: Passage, details: ChunkDetails) -> dict[str, object]:
    """A page or a picture file can be drawn again from its file. A figure cannot, so a small copy of it goes along."""
    if passage.kind != "figure" or not details.picture:
        return {"marks": details.marks}
    from pincite_indexer.readers.thumbnail import within_bytes

    return {"marks": [], "picture": base64.b64encode(within_bytes(details.picture, VARCHAR_BYTES // 2)).decode()}
