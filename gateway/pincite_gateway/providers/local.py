"""The provider that answers OpenAI-shaped requests with the local engine."""

import asyncio
import sys
from collections.abc import AsyncGenerator
from itertools import batched
from typing import Any

import numpy as np

from pincite_gateway.embedding.aliases import Aliases
from pincite_gateway.errors import InvalidRequest
from pincite_gateway.providers import Json, Method, Reply, inputs_of
from pincite_gateway.providers.failures import too_large, unsupported
from pincite_gateway.settings import Replica

BATCH = 64  # A thread cannot be cancelled, so a client that leaves can waste the work of one batch.
_UNDERSTOOD = {"model", "input", "encoding_format", "dimensions", "user"}


class LocalProvider:
    max_batch = sys.maxsize

    def __init__(self, replica: Replica, aliases: Aliases) -> None:
        self._replica = replica
        self._model = aliases.local_model(replica)

    async def call(self, method: Method, body: Json, limit: int) -> Reply:
        if method != "embeddings":
            raise unsupported(method)
        inputs, width = await asyncio.to_thread(self._prepare, body)
        size = len(inputs) * width * (16 // 3 if body.get("encoding_format") == "base64" else 12)
        if size > limit:
            raise too_large(method)
        batches = batched(inputs, BATCH)
        vectors = np.concatenate([await asyncio.to_thread(self._model.embed, batch) for batch in batches])
        if width < vectors.shape[1]:
            vectors = vectors[:, :width] / np.linalg.norm(vectors[:, :width], axis=1, keepdims=True)
        tokens = sum(map(len, inputs))
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return Reply({"model": body["model"], "data": data, "usage": usage}, size)

    def stream(self, body: Json) -> AsyncGenerator[Any]:
        raise unsupported("chat")

    async def close(self) -> None:
        """There is nothing to close, because the model belongs to `Aliases`."""

    def _prepare(self, body: Json) -> tuple[list[list[int]], int]:
        for name in body.keys() - _UNDERSTOOD:
            raise InvalidRequest(f"The local engine has no option {name[:100]!r}. Leave it out.", param=name[:100])
        full = self._model.card.dimension
        width = body.get("dimensions") or full
        if width > full or (width < full and not self._replica.matryoshka):
            raise InvalidRequest(
                f"This model makes vectors of {full} dimensions, and is not made to give {width}. "
                "Leave `dimensions` out.",
                code="unsupported_dimensions",
                param="dimensions",
            )
        given = inputs_of(body)
        if isinstance(given[0], str):
            inputs = list(map(self._model.tokenize, given))
        elif self._replica.token_ids:
            inputs = list(map(self._model.accept_ids, given))
        else:
            raise InvalidRequest(
                "This model takes text: token IDs from another vocabulary would give meaningless vectors. With "
                "LangChain, pass check_embedding_ctx_length=False. "
                "If they are its own, set token_ids = true on the alias.",
                code="token_ids_not_supported",
                param="input",
            )
        self._model.check_lengths(inputs)
        return inputs, width
