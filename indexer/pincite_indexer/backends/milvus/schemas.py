"""The collections' fields and indexes."""

import re
from collections.abc import Sequence
from typing import Any

from pymilvus import DataType, Function, FunctionType, MilvusClient

from pincite_gateway.types import EmbeddingSpace, fingerprint

CHUNKS, PAGES, RECORDS = "chunks", "wholes", "records"
VARCHAR_BYTES = 65_535  # Milvus allows no longer text in one field.
NO_VECTOR = [0.0, 0.0]  # Every collection must have a vector field of at least two dimensions, even if it needs none.

Layout = tuple[Any, Any]  # A layout is a collection's schema and its index parameters.


def collection_of(space: EmbeddingSpace) -> str:
    """Name a space's collection by a hash of its whole descriptor, so that it never holds another model's vectors."""
    return f"space_{re.sub('[^A-Za-z0-9]', '_', space.id)[:60]}_{fingerprint(space=space)[:12]}"


def layouts(spaces: list[EmbeddingSpace]) -> dict[str, Layout]:
    found = {
        CHUNKS: _with_bm25(_schema(numbers=["page"], texts=["symbols", "passage"])),
        PAGES: _with_bm25(_schema()),
        RECORDS: _with_vector(_schema(numbers=["version"], texts=["data"]), len(NO_VECTOR), "L2"),
    }
    for space in spaces:
        metric = "L2" if space.metric == "l2" else "IP"
        found[collection_of(space)] = _with_vector(_schema(numbers=["picture"]), space.dimension, metric)
    return found


def _schema(numbers: Sequence[str] = (), texts: Sequence[str] = ()) -> Any:
    schema = MilvusClient.create_schema(auto_id=False).add_field("id", DataType.INT64, is_primary=True)
    for name in ["document", *numbers]:
        schema.add_field(name, DataType.INT64)
    for name in texts:
        schema.add_field(name, DataType.VARCHAR, max_length=VARCHAR_BYTES)
    return schema


def _with_vector(schema: Any, dimension: int, metric: str) -> Layout:
    schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
    index = MilvusClient.prepare_index_params()
    index.add_index("vector", "AUTOINDEX", metric_type=metric)
    return schema, index


def _with_bm25(schema: Any) -> Layout:
    schema.add_field("terms", DataType.VARCHAR, max_length=VARCHAR_BYTES, enable_analyzer=True)
    schema.add_field("vector", DataType.SPARSE_FLOAT_VECTOR)
    schema.add_function(Function("bm25", FunctionType.BM25, ["terms"], ["vector"]))
    index = MilvusClient.prepare_index_params()
    index.add_index("vector", "SPARSE_INVERTED_INDEX", metric_type="BM25", params={"bm25_k1": 1.2, "bm25_b": 0.75})
    return schema, index
