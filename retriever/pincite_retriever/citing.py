"""Gives the passages that are shown to a user their document's short name and metadata."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.summary import Summary
from pincite_indexer.metadata import from_json
from pincite_indexer.types import Description, Passage
from pincite_retriever.context import Context
from pincite_retriever.types import CitedPassage, Hit


def cited(reader: IndexReader, passages: Sequence[Passage]) -> list[CitedPassage]:
    return [CitedPassage(**fields) for fields in cited_fields(reader, reader.summary(), passages)]


def unranked(context: Context, chunk_ids: Iterable[int]) -> list[Hit]:
    """These chunks as hits, though no search has scored them."""
    found = cited_fields(context.reader, context.summary, context.passages(chunk_ids))
    return [Hit(**fields, score=0, rerank_score=None, explanation={}) for fields in found]


def cited_fields(reader: IndexReader, summary: Summary, passages: Sequence[Passage]) -> list[dict[str, Any]]:
    """The fields of a `CitedPassage` for each passage. One whose document has just been removed is left out."""
    known = _descriptions(reader, summary.revision)
    if missing := {each.document_id for each in passages if each.document_id not in known}:
        known.update(reader.descriptions(list(missing)))
    return [
        vars(each)
        | {"name": description.name, "metadata": from_json(description.metadata), "digest": description.digest}
        for each in passages
        if (description := known.get(each.document_id))
    ]


@lru_cache(maxsize=4)
def _descriptions(reader: IndexReader, revision: Hashable) -> dict[int, Description]:
    """The descriptions looked up so far. Any new document may change them, so each revision has its own."""
    return {}
