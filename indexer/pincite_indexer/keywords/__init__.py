"""What the keyword index holds, whichever back end keeps it. A back end only stores these terms and scores by BM25."""

from typing import Literal, NamedTuple

Level = Literal["chunks", "pages"]
# Each field has its own BM25 statistics:
#   text     the passage's words, under its headings
#   pair     each two neighbouring words
#   heading  its headings and caption, and the labels of a table's rows
#   code     its identifiers, whole
#   part     the parts of its compound words
#   name     its document's file name, folder, title and running heads
#   subject  what its document is about. Only a document's first page has this field.
Field = Literal["text", "pair", "heading", "code", "part", "name", "subject"]


class Keyword(NamedTuple):
    """One term of a query. Its BM25 score in that field is multiplied by its weight."""

    field: Field
    term: str
    weight: float = 1.0


class Entry(NamedTuple):
    """What is indexed for one chunk, or for one page."""

    chunks: range
    fields: dict[Field, list[str]]
