"""An embeddings call is split into batches that fit each replica, checked, and put back in order."""

from typing import Any

import numpy as np
import orjson
import pybase64

from pincite_gateway.embedding.probes import Probe
from pincite_gateway.providers import Json, inputs_of
from pincite_gateway.relay.checks import checked_vectors
from pincite_gateway.relay.replicas import Providers
from pincite_gateway.settings import Replica
from pincite_gateway.tracing.traces import Trace
from pincite_gateway.types import Matrix


class EmbeddingsCall:
    def __init__(self, providers: Providers, body: Json, trace: Trace, limit: int, probe: Probe | None = None) -> None:
        self._providers, self._body, self._trace, self._probe = providers, body, trace, probe
        self._bytes_left = limit
        self._inputs = inputs_of(body)
        self._width: int | None = body.get("dimensions")
        self._model = ""
        self._verbatim: bytes | None = None  # The provider's bytes are forwarded if they need no change.
        self._embeddings: list[Any] = []
        self._matrices: list[Matrix] = []

    def matrix(self) -> Matrix:
        return np.concatenate(self._matrices)

    def reply(self) -> bytes:
        """Return the reply's JSON in the encoding that the caller asked for, whatever the provider sent."""
        as_base64 = self._body.get("encoding_format") == "base64"
        embeddings = self._embeddings
        if any(isinstance(each, str) != as_base64 for each in embeddings):
            rows = self.matrix().astype("<f4", copy=False)
            embeddings = [pybase64.b64encode_as_string(row.data) if as_base64 else row for row in rows]
        elif self._verbatim:
            return self._verbatim
        data = [{"object": "embedding", "index": index, "embedding": each} for index, each in enumerate(embeddings)]
        usage = self._trace.total_usage()
        reply = {"object": "list", "model": self._model, "data": data} | ({} if usage is None else {"usage": usage})
        return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)

    async def finish_on(self, number: int, replica: Replica) -> None:
        """Embed the inputs that are still left. The next replica goes on from wherever this one fails."""
        batch = replica.max_batch or self._providers[replica].max_batch
        size = max(batch - 1, 1) if self._probe else batch
        while part := self._inputs[len(self._embeddings) : len(self._embeddings) + size]:
            if self._probe and batch > 1:
                embeddings, matrix = await self._send(number, replica, [*part, self._probe.input])
                self._probe.check(matrix[-1])
            else:
                embeddings, matrix = await self._send(number, replica, part)
                if self._probe:
                    self._probe.check((await self._send(number, replica, [self._probe.input]))[1][0])
            self._embeddings += embeddings[: len(part)]
            self._matrices.append(matrix[: len(part)])
        encoding = self._body.get("encoding_format") or "float"
        self._trace.summary = {"count": len(self._inputs), "dimensions": self._width, "encoding": encoding}

    async def _send(self, number: int, replica: Replica, inputs: list[Any]) -> tuple[list[Any], Matrix]:
        whole = inputs == self._inputs  # An unsplit input is forwarded in the form that the caller gave it.
        body = self._body | {"model": replica.model} | ({} if whole else {"input": inputs})
        with self._trace.step(number, replica) as step:
            reply, size, raw = await self._providers[replica].call("embeddings", body, self._bytes_left)
            embeddings, matrix = checked_vectors(reply, replica, len(inputs), self._width)
            step.bill(replica, reply.get("usage"))
        self._bytes_left -= size
        self._verbatim = raw if whole and _has_openai_shape(reply) else None
        self._model, self._width = reply["model"], matrix.shape[1]
        return embeddings, matrix


def _has_openai_shape(reply: Json) -> bool:
    items = enumerate(reply["data"])
    return (
        reply.keys() == {"object", "model", "data", "usage"}
        and reply["object"] == "list"
        and all(len(item) == 3 and (item.get("object"), item.get("index")) == ("embedding", n) for n, item in items)
    )
