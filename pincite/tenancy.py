"""What a key that is bound to a metadata filter may write. What it may read is up to `pincite_retriever.binding`."""

from dataclasses import replace

from pincite_gateway.clients import current_client
from pincite_gateway.errors import Forbidden
from pincite_indexer.backends import IndexReader
from pincite_indexer.catalog import Catalog
from pincite_indexer.metadata import GivenMetadata
from pincite_indexer.pipeline.added import AddedText
from pincite_indexer.pipeline.indexer import IndexReport


def own_metadata(metadata: GivenMetadata) -> GivenMetadata:
    binding = current_client.get().binding
    if any(metadata.get(key, value) != value for key, value in binding.items()):
        raise Forbidden(f"This key adds documents with the metadata {binding}. Leave those keys out.", param="metadata")
    return {**metadata, **binding}


def own_name(name: str, reader: IndexReader, catalog: Catalog) -> str:
    """Two clients may choose the same name, so a bound one's new documents go under the name of its key."""
    client = current_client.get()
    if not client.binding:
        return name
    prefixed = name if name.startswith(f"@{client.name}/") else f"@{client.name}/{name}"
    for each in (name, prefixed):
        if (document := catalog.documents.at(each)) and reader.documents([document.id]):
            return each
    if document:
        raise Forbidden(f"This key may not change {prefixed!r}. Choose another name.", param="name")
    return prefixed


def own_text(added: AddedText, reader: IndexReader, catalog: Catalog) -> AddedText:
    return AddedText(own_name(added.name, reader, catalog), added.text, own_metadata(added.metadata))


def own_report(report: IndexReport, reader: IndexReader) -> IndexReport:
    """A report counts the whole store. Even `embedded` would tell whether another client has the same text."""
    return replace(report, chunks=reader.summary().chunks.total, pages={}, embedded=0, without_vector=0)
