"""Runs a space's embedder, wherever it lives, with that embedder's own preprocessing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pincite_gateway.embedding.probes import (
    TOLERANCE,
    TRIES,
    Probe,
    any_probe,
    data_url,
    despite_noise,
    distance,
    probe_inputs,
)
from pincite_gateway.embedding.spaces import Spaces
from pincite_gateway.errors import InputRefused, ProviderFault, SpaceMismatch
from pincite_gateway.ruler import Ruler
from pincite_gateway.tracing.traces import Trace, Tracer
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, Matrix, Modality, Probes, Role, modality_of

if TYPE_CHECKING:
    from pincite_gateway.relay.relay import Relay


class Encoder:
    def __init__(self, spaces: Spaces, tracer: Tracer, relay: Callable[[], Relay]) -> None:
        self._spaces, self._tracer, self._relay = spaces, tracer, relay

    def encode(
        self, space: EmbeddingSpace, embedder: EmbedderConfig, role: Role, inputs: Sequence[Any], probes: Probes
    ) -> Matrix:
        """A text that is longer than the window is embedded in pieces, and each piece counts by its length."""
        modality = modality_of(inputs[0])
        known = probes.get(embedder.fingerprint)
        probe = any_probe(embedder, modality, known, space.dimension) if known else None

        def run(batch: Sequence[Any]) -> Matrix:
            try:
                return despite_noise(lambda: self._run(space, embedder, role, modality, batch, probe))
            except InputRefused:
                # A 400 can also be about the account or the settings. If so, the provider refuses a probe too.
                self._run_probes(space, embedder, [each for each in probe_inputs(embedder) if each[0] == modality][:1])
                raise

        if modality == "image":
            vectors = run(inputs)
        else:
            pieces, firsts, weights = _pieces(inputs, self._spaces.ruler(space, embedder, role))
            vectors = run(pieces)
            if len(pieces) > len(inputs):
                vectors = np.add.reduceat(vectors * np.array(weights, np.float32)[:, None], firsts)
        if space.normalization == "l2":
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def probe(self, space: EmbeddingSpace, embedder: EmbedderConfig, known: bytes | None) -> bytes:
        """The embedder's vectors for all the probes, which must agree with `known` if that is given."""
        inputs = probe_inputs(embedder)
        if not known:
            return self._steady_probes(space, embedder).astype("<f4").tobytes()

        def check() -> Matrix:
            vectors = self._run_probes(space, embedder, inputs)
            if len(known) == vectors.nbytes:
                for vector, expected in zip(vectors, np.frombuffer(known, "<f4").reshape(vectors.shape), strict=True):
                    Probe(embedder, "", expected).check(vector)
            return vectors

        despite_noise(check)
        return known

    def _steady_probes(self, space: EmbeddingSpace, embedder: EmbedderConfig) -> Matrix:
        """A store keeps these for good, and an odd one would fail every later check. So two calls must agree."""
        samples = (self._run_probes(space, embedder, probe_inputs(embedder)) for _ in range(TRIES + 1))
        for earlier, later in pairwise(samples):
            if distance(later, earlier) <= TOLERANCE:
                return later
        raise ProviderFault(
            f"The model behind {embedder.id!r} ({embedder.model}) gives another vector each time for the same input. "
            "Check that its address leads to one model only."
        )

    def _run_probes(
        self, space: EmbeddingSpace, embedder: EmbedderConfig, inputs: Sequence[tuple[Modality, str]]
    ) -> Matrix:
        batches = {kind: [each for its_kind, each in inputs if its_kind == kind] for kind, _ in inputs}
        try:
            return np.concatenate(
                [self._run(space, embedder, "probe", kind, batch, None) for kind, batch in batches.items()]
            )
        except InputRefused as error:
            raise ProviderFault(
                f"{str(error).rstrip('.')}. That was a fixed probe, so no input is at fault. Check the provider's key, "
                "account and settings.",
                code=error.code,
            ) from None

    def _run(
        self,
        space: EmbeddingSpace,
        embedder: EmbedderConfig,
        purpose: str,
        modality: Modality,
        inputs: Sequence[Any],
        probe: Probe | None,
    ) -> Matrix:
        declared, replica = self._spaces.source(space, embedder)
        with self._tracer.record(Trace(purpose, declared.alias)) as trace:
            if replica.protocol == "local":  # on this thread, with no event loop in the way
                model = self._spaces.aliases.local_model(replica)
                with trace.step(0, replica) as step:
                    if modality == "image":
                        vectors = model.embed_images(inputs)
                    else:
                        tokens = list(map(model.tokenize, inputs))
                        vectors = model.embed(tokens)
                        step.bill(replica, {"prompt_tokens": sum(map(len, tokens))})
            else:
                body: dict[str, Any] = {"model": declared.alias, "input": list(inputs)}
                if declared.send_dimensions:
                    body["dimensions"] = space.dimension
                if modality == "image":
                    body |= {
                        "modality": "image",
                        "input": [each if isinstance(each, str) else data_url(each) for each in inputs],
                    }
                vectors = self._relay().vectors(body, trace, probe)
                _check_remote(space, embedder, vectors)
            trace.summary = {"space": space.id, "count": len(vectors), "dimensions": space.dimension}
        return vectors


def _pieces(texts: Sequence[str], ruler: Ruler) -> tuple[list[str], list[int], list[float]]:
    """The pieces to embed, the number of each text's first piece, and each piece's share of its text."""
    room = ruler.room
    pieces: list[str] = []
    firsts, weights = [], []
    for text in texts:
        cuts = list(ruler.cut(text, room))
        cuts = [cut for cut in cuts if cut[2]] or [(0, len(text), 1)]
        total = sum(tokens for _, _, tokens in cuts)
        firsts.append(len(pieces))
        pieces += [ruler.prefix + text[start:end] for start, end, _ in cuts]
        weights += [tokens / total for _, _, tokens in cuts]
    return pieces, firsts, weights


def _check_remote(space: EmbeddingSpace, embedder: EmbedderConfig, vectors: Matrix) -> None:
    if vectors.shape[1] != space.dimension:
        raise SpaceMismatch(
            f"Space {space.id!r} has dimension {space.dimension}, but {embedder.model} makes vectors of "
            f"{vectors.shape[1]}. Correct `dimension`, or give the model a space ID of its own and fill it with "
            "`pincite index PATH --space ID`."
        )
    if not vectors.any(axis=1).all():
        raise ProviderFault("The provider sent a vector of zeros, which has no direction.")
