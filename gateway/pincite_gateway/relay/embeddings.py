"""An embeddings call: split to fit each replica, checked, and put back in order."""

from typing import Any

import numpy as np
import orjson
import pybase64

from pincite_gateway.embedding.probes import Probe
from pincite_gateway.providers import Json
from pincite_gateway.relay.checks import checked_vectors
from pincite_gateway.relay.replicas import Providers, with_fallback
from pincite_gateway.settings import Replica
from pincite_gateway.tracing.traces import Trace
from pincite_gateway.types import Matrix


class EmbeddingsCall:
    def __init__(self, providers: Providers, body: Json, trace: Trace, limit: int, probe: Probe | None = None) -> None:
        self._providers, self._body, self._trace, self._probe = providers, body, trace, probe
        self._bytes_left = limit
        given = body["input"]
        self._inputs: list[Any] = [given] if isinstance(given, str) or isinstance(given[0], int) else given
        self._width: int | None = body.get("dimensions")
        self._model = ""
        self._verbatim: bytes | None = None  # the provider's own bytes, if they are just what we would write
        self._embeddings: list[Any] = []  # as the provider wrote them
        self._matrices: list[Matrix] = []

    async def run(self, replicas: tuple[Replica, ...]) -> None:
        await with_fallback(replicas, self._finish_on)
        encoding = self._body.get("encoding_format") or "float"
        self._trace.summary = {"count": len(self._inputs), "dimensions": self._width, "encoding": encoding}

    def matrix(self) -> Matrix:
        return np.concatenate(self._matrices)

    def reply(self) -> bytes:
        """In the encoding that the caller asked for, whatever the provider sent."""
        as_text = self._body.get("encoding_format") == "base64"
        embeddings = self._embeddings
        if any(isinstance(each, str) != as_text for each in embeddings):
            embeddings = [
                pybase64.b64encode_as_string(row.astype("<f4").data) if as_text else row for row in self.matrix()
            ]
        elif self._verbatim:
            return self._verbatim
        data = [{"object": "embedding", "index": index, "embedding": each} for index, each in enumerate(embeddings)]
        usage = self._trace.total_usage()
        reply = {"object": "list", "model": self._model, "data": data} | ({} if usage is None else {"usage": usage})
        return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)

    async def _finish_on(self, number: int, replica: Replica) -> None:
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

    async def _send(self, number: int, replica: Replica, inputs: list[Any]) -> tuple[list[Any], Matrix]:
        whole = inputs == self._inputs  # then the input goes on in the very form that it came in
        body = self._body | {"model": replica.model} | ({} if whole else {"input": inputs})
        with self._trace.step(number, replica) as step:
            reply, size, raw = await self._providers[replica].call("embeddings", body, self._bytes_left)
            embeddings, matrix = checked_vectors(reply, replica, len(inputs), self._width)
            step.bill(replica, reply.get("usage"))
        self._bytes_left -= size
        self._verbatim = raw if whole and _has_openais_shape(reply) else None
        self._model, self._width = reply["model"], matrix.shape[1]
        return embeddings, matrix


def _has_openais_shape(reply: Json) -> bool:
    items = enumerate(reply["data"])
    return (
        reply.keys() == {"object", "model", "data", "usage"}
        and reply["object"] == "list"
        and all(len(item) == 3 and (item.get("object"), item.get("index")) == ("embedding", n) for n, item in items)
    )
