"""What a chunk is in Milvus.

Terms are made here, as they are for Tantivy, and Milvus only counts them. Each is spelled in ASCII letters and
digits, so no analyzer changes it, and no text of a user's ever stands in a filter.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import orjson

from pincite_indexer.backends.milvus.schemas import VARCHAR_BYTES
from pincite_indexer.backends.milvus.server import Row
from pincite_indexer.terms import LONGEST_WORD, identifiers, name_of, terms
from pincite_indexer.types import Document, Mark, Passage, with_context

WORD, NAME, CODE = "w", "n", "c"  # each kind of term has its own first letter, and so its own statistics
LONGEST_HEADING = 1000  # characters; the passage must fit a VARCHAR

_NO_TERM = re.compile(rf"(?:[\W_]|[^\W_]{{{LONGEST_WORD // 4},}})+")  # a letter may take four bytes


def spelled(kind: str, words: Iterable[str]) -> str:
    return "".join(
        f" {kind}{word}" if word.isascii() and word.isalnum() else f" x{kind}{zlib.crc32(word.encode()):x}"
        for word in words
    )


def symbols(text: str) -> str:
    """The stretches that give no term, in hexadecimal."""
    return "x".join(run.encode().hex() for run in _NO_TERM.findall(text) if run != " ")


def rows_of(
    document: Document, passages: list[Passage], marks: Callable[[int], list[Mark]]
) -> tuple[list[Row], list[Row]]:
    """For the collections of chunks and of wholes."""
    name = spelled(NAME, terms(name_of(document.path, document.label), document.language))
    chunks, words = [], {}
    for passage in passages:
        found = "x"  # a picture has no terms, and no query has this one
        if passage.text:
            text = with_context(passage.context, passage.text)
            words[passage.chunk_id] = spelled(WORD, terms(text, document.language))
            found = f"{words[passage.chunk_id]}{name}{spelled(CODE, identifiers(text))} "
        short = replace(
            passage,
            place=passage.place[:LONGEST_HEADING],
            headings=[each[:LONGEST_HEADING] for each in passage.headings],
        )
        chunks.append(
            {
                "id": passage.chunk_id,
                "document": document.id,
                "page": passage.page or 0,
                "terms": found[:VARCHAR_BYTES],
                "symbols": symbols(passage.text or "")[:VARCHAR_BYTES],
                "passage": orjson.dumps({"passage": short, "marks": marks(passage.chunk_id)}).decode(),
            }
        )
    return chunks, [{"id": first, "document": document.id, "terms": found} for first, found in _stretches(name, words)]


def _stretches(name: str, words: dict[int, str]) -> Iterator[tuple[int, str]]:
    """A document of over about 9,000 words takes several rows. Each has the ID of its first chunk, and goes with it."""
    first, stretch = 0, ""
    for chunk_id, more in words.items():
        if first and len(stretch) + len(more) <= VARCHAR_BYTES:
            stretch += more
            continue
        if first:
            yield first, stretch
        first, stretch = chunk_id, (name + more)[:VARCHAR_BYTES]
    if first:
        yield first, stretch
