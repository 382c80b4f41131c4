"""The collections' fields and indexes."""

import re
from typing import Any

from pymilvus import DataType, Function, FunctionType, MilvusClient

from pincite_gateway.types import EmbeddingSpace, fingerprint

CHUNKS, WHOLES, RECORDS = "chunks", "wholes", "records"
VARCHAR_BYTES = 65_535  # Milvus's limit
NO_VECTOR = [0.0, 0.0]  # a collection must have a vector field, of two dimensions at least

Layout = tuple[Any, Any]  # a schema, and its index


def collection_of(space: EmbeddingSpace) -> str:
    """Named by all of its descriptor, so that it can never hold another model's vectors."""
    return f"space_{re.sub('[^A-Za-z0-9]', '_', space.id)[:60]}_{fingerprint(space=space)[:12]}"


def layouts(spaces: list[EmbeddingSpace]) -> dict[str, Layout]:
    return {
        CHUNKS: _with_bm25(_schema(numbers=["page"], texts=["symbols", "passage"])),
        WHOLES: _with_bm25(_schema()),
        RECORDS: _with_vector(_schema(numbers=["version"], texts=["data"]), len(NO_VECTOR), "L2"),
        **{
            collection_of(space): _with_vector(
                _schema(numbers=["picture"]), space.dimension, "L2" if space.metric == "l2" else "IP"
            )
            for space in spaces
        },
    }


def _schema(numbers: list[str] | None = None, texts: list[str] | None = None) -> Any:
    schema = MilvusClient.create_schema(auto_id=False).add_field("id", DataType.INT64, is_primary=True)
    for name in ["document", *(numbers or [])]:
        schema.add_field(name, DataType.INT64)
    for name in texts or []:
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
