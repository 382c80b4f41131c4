"""Runs one embedder of a space, locally or through the relay, with that embedder's own preprocessing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from pincite_gateway.embedding.probes import TOLERANCE, TRIES, Probe, data_url, distance, probe_inputs, with_retries
from pincite_gateway.embedding.spaces import NEW_SPACE_ADVICE, Spaces
from pincite_gateway.errors import InputRefused, ProviderFault, SpaceMismatch
from pincite_gateway.ruler import Ruler
from pincite_gateway.tracing.traces import Trace, Tracer
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, Matrix, Modality, Probes, Role, modality_of


@dataclass
class Encoder:
    spaces: Spaces
    space: EmbeddingSpace
    embedder: EmbedderConfig
    tracer: Tracer
    call_relay: Callable[[dict[str, Any], Trace, Probe | None], Matrix]

    def __post_init__(self) -> None:
        self.declared, self.replica = self.spaces.source(self.space, self.embedder)

    def encode(self, role: Role, inputs: Sequence[Any], probes: Probes) -> Matrix:
        """A text that is longer than the window is embedded in pieces, whose vectors are averaged by token count."""
        modality = modality_of(inputs[0])
        known = probes.get(self.embedder.fingerprint)
        probe = Probe.at_random(self.embedder, modality, known, self.space.dimension) if known else None
        pieces, firsts, weights = inputs, list[int](), list[float]()
        if modality == "text":
            pieces, firsts, weights = _pieces(inputs, self.spaces.ruler(self.space, self.embedder, role))
        try:
            vectors = with_retries(lambda: self._run(role, modality, pieces, probe))
        except InputRefused:
            # A 400 can also be about the account or the settings. In that case the provider refuses a probe too.
            self._run_probes([each for each in probe_inputs(self.embedder) if each[0] == modality][:1])
            raise
        if len(pieces) > len(inputs):
            vectors = np.add.reduceat(vectors * np.array(weights, np.float32)[:, None], firsts)
        if self.space.normalization == "l2":
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def probe(self, known: bytes | None) -> bytes:
        """Return the embedder's vectors for all the probes, which must agree with `known` if that is given."""
        inputs = probe_inputs(self.embedder)

        def check(expected: bytes) -> Matrix:
            vectors = self._run_probes(inputs)
            if len(expected) == vectors.nbytes:
                Probe(self.embedder, "", np.frombuffer(expected, "<f4").reshape(vectors.shape)).check(vectors)
            return vectors

        if known:
            with_retries(lambda: check(known))
            return known
        # A store keeps its first probe vectors, and an outlier would fail every later check. So two calls must agree.
        for earlier, later in pairwise(self._run_probes(inputs) for _ in range(TRIES + 1)):
            if distance(later, earlier) <= TOLERANCE:
                return later.astype("<f4").tobytes()
        raise ProviderFault(
            f"The model behind {self.embedder.id!r} ({self.embedder.model}) gives another vector each time for the "
            "same input. Check that its address leads to one model only."
        )

    def _run_probes(self, inputs: Sequence[tuple[Modality, str]]) -> Matrix:
        batches = groupby(inputs, key=lambda each: each[0])
        try:
            return np.concatenate([self._run("probe", kind, [each for _, each in batch]) for kind, batch in batches])
        except InputRefused as error:
            advice = "That was a fixed probe, so no input is at fault. Check the provider's key, account and settings."
            raise ProviderFault(f"{str(error).rstrip('.')}. {advice}", code=error.code) from None

    def _run(self, purpose: str, modality: Modality, inputs: Sequence[Any], probe: Probe | None = None) -> Matrix:
        with self.tracer.record(Trace(purpose, self.declared.alias)) as trace:
            if self.replica.protocol == "local":
                vectors = self._run_locally(modality, inputs, trace)
            else:
                vectors = self._run_remotely(modality, inputs, trace, probe)
            trace.summary = {"space": self.space.id, "count": len(vectors), "dimensions": self.space.dimension}
        return vectors

    def _run_locally(self, modality: Modality, inputs: Sequence[Any], trace: Trace) -> Matrix:
        model = self.spaces.aliases.local_model(self.replica)
        with trace.step(0, self.replica) as step:
            if modality == "image":
                return model.embed_images(inputs)
            tokens = list(map(model.tokenize, inputs))
            vectors = model.embed(tokens)
            step.bill(self.replica, {"prompt_tokens": sum(map(len, tokens))})
            return vectors

    def _run_remotely(self, modality: Modality, inputs: Sequence[Any], trace: Trace, probe: Probe | None) -> Matrix:
        sent = [each if isinstance(each, str) else data_url(each) for each in inputs]
        body: dict[str, Any] = {"model": self.declared.alias, "input": sent}
        if self.declared.send_dimensions:
            body["dimensions"] = self.space.dimension
        if modality == "image":
            body["modality"] = "image"
        vectors = self.call_relay(body, trace, probe)
        if vectors.shape[1] != self.space.dimension:
            raise SpaceMismatch(
                f"Space {self.space.id!r} has dimension {self.space.dimension}, but {self.embedder.model} makes "
                f"vectors of {vectors.shape[1]}. Correct `dimension`, or give the model {NEW_SPACE_ADVICE}."
            )
        if not vectors.any(axis=1).all():
            raise ProviderFault("The provider sent a vector of zeros, which has no direction. Check its model.")
        return vectors


def _pieces(texts: Sequence[str], ruler: Ruler) -> tuple[list[str], list[int], list[float]]:
    """Return the pieces to embed, the index of each text's first piece, and each piece's share of its text."""
    room = ruler.room
    pieces: list[str] = []
    firsts, weights = [], []
    for text in texts:
        cuts = [cut for cut in ruler.cut(text, room) if cut[2]] or [(0, len(text), 1)]
        total = sum(tokens for _, _, tokens in cuts)
        firsts.append(len(pieces))
        pieces += [ruler.prefix + text[start:end] for start, end, _ in cuts]
        weights += [tokens / total for _, _, tokens in cuts]
    return pieces, firsts, weights
