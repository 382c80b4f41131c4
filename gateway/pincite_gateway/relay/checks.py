"""Checks a provider's reply, because a 200 may hold the wrong vectors and a search would not notice."""

import struct
from typing import Any

import numpy as np
import pybase64

from pincite_gateway.errors import ProviderFault
from pincite_gateway.settings import Replica
from pincite_gateway.types import Matrix


def checked_vectors(reply: Any, replica: Replica, count: int, width: int | None) -> tuple[list[Any], Matrix]:
    """Return the embeddings in the order of their inputs, both as the provider wrote them and as a matrix."""
    if not isinstance(reply, dict) or not isinstance(data := reply.get("data"), list):
        raise ProviderFault("The provider's reply has no list of embeddings.")
    if (model := reply.get("model")) != replica.model and model not in replica.embedding_response_models:
        raise ProviderFault(
            f"The provider answered as the model {str(model)[:200]!r}, not {replica.model!r}. "
            "If the two are the same, add that name to embedding_response_models.",
            code="embedding_response_model_mismatch",
        )
    if len(data) != count:
        raise ProviderFault(f"The provider sent {len(data)} vectors for {count} inputs.")
    try:
        by_index = {_index(item): item["embedding"] for item in data}
        embeddings = [by_index[index] for index in range(count)]
    except KeyError, TypeError, AttributeError:
        raise ProviderFault("The provider's reply does not have one embedding for each index.") from None
    try:
        rows = [_row(embedding) for embedding in embeddings]
    except TypeError, ValueError, OverflowError, struct.error:
        raise ProviderFault("The provider sent an embedding that is neither numbers nor base64 float32.") from None
    widths = {len(row) for row in rows}
    if widths != {width or len(rows[0])} or 0 in widths:
        wanted = f"{width} was expected" if width else "they must be of one width, above 0"
        raise ProviderFault(
            f"The provider sent vectors of width {sorted(widths)}, and {wanted}.", code="embedding_width_mismatch"
        )
    matrix = np.array(rows, np.float32)
    if not np.isfinite(matrix).all():
        raise ProviderFault("The provider sent a vector with a component that is not finite.")
    return embeddings, matrix


def _index(item: Any) -> int:
    index = item.get("index", 0)  # Gemini leaves out the index of the first item.
    if type(index) is not int:
        raise TypeError
    return index


def _row(embedding: Any) -> Matrix:
    if isinstance(embedding, str):
        return np.frombuffer(pybase64.b64decode(embedding, validate=True), "<f4")
    if isinstance(embedding, np.ndarray):
        return embedding
    if not isinstance(embedding, list) or isinstance(next(iter(embedding), 0), bool):
        raise TypeError
    # Unlike NumPy, `struct` refuses "1.5" and null, and it is twice as fast.
    return np.frombuffer(struct.pack(f"<{len(embedding)}f", *embedding), "<f4")
