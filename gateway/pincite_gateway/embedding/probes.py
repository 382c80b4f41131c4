"""Probes: fixed inputs whose vectors a store remembers.

A remote model's name proves nothing, since the weights behind it can be swapped. So one probe rides
along in every request, and the reply is believed only if the probe's vector is still the same. Hosted
models give an odd vector now and then, so a reply that fails is thrown away and asked for again.
"""

import base64
import io
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbedderConfig, Matrix, Modality

# The distance allowed, for vectors of length 1. It is a cosine of 0.99; other hardware moves them far less.
TOLERANCE = 0.14
TRIES = 3  # a probe that has moved this many times in a row is no accident
_TEXTS = ["The river froze early that winter.", "Invoice 4417 is due in 30 days.", "Où est la gare? 車站在哪裡?"]


class ProbeMoved(SpaceMismatch):
    code = "probe_mismatch"


@dataclass(frozen=True)
class Probe:
    embedder: EmbedderConfig
    input: str
    expected: Matrix

    def check(self, vector: Matrix) -> None:
        name = f"The model behind {self.embedder.id!r} ({self.embedder.model})"
        if vector.shape != self.expected.shape:
            problem = f"now makes vectors of {len(vector)} dimensions, and the index holds {len(self.expected)}"
        elif (moved := distance(vector, self.expected)) > TOLERANCE:
            problem = f"has changed: its vector for a fixed probe has moved by {moved:.2f}, where {TOLERANCE} is noise"
        else:
            return
        raise ProbeMoved(
            f"{name} {problem}. Nothing from it was used. Restore the old model, or give the new one "
            "a space ID of its own and fill it with `pincite index PATH --space ID`."
        )


def distance(vectors: Matrix, expected: Matrix) -> float:
    """How far a vector has moved, as a share of its length. Of several vectors, the one that has moved most counts."""
    return float(np.max(np.linalg.norm(vectors - expected, axis=-1) / np.linalg.norm(expected, axis=-1)))


def despite_noise(attempt: Callable[[], Matrix]) -> Matrix:
    """Only an attempt in which every probe passed gives a result, so trying again lets no swapped model in."""
    for _ in range(TRIES - 1):
        with suppress(ProbeMoved):
            return attempt()
    return attempt()


def any_probe(embedder: EmbedderConfig, modality: Modality, known: bytes, dimension: int) -> Probe:
    inputs = probe_inputs(embedder)
    if len(known) != 4 * dimension * len(inputs):
        raise SpaceMismatch(f"The probes that were given are not those of the embedder {embedder.id!r}.")
    number = random.choice([number for number, (kind, _) in enumerate(inputs) if kind == modality])
    return Probe(embedder, inputs[number][1], np.frombuffer(known, "<f4").reshape(len(inputs), -1)[number])


def probe_inputs(embedder: EmbedderConfig) -> list[tuple[Modality, str]]:
    """Stores keep vectors for exactly these, in this order. They can never change."""
    return [
        (kind, each) for kind in sorted(embedder.modalities) for each in (_TEXTS if kind == "text" else [_picture()])
    ]


def data_url(image: bytes) -> str:
    """Upright and in a format that any server reads, so that it sees what the local engine would."""
    from pincite_gateway.engine.images import as_seen, open_image

    seen, file = as_seen(open_image(image), at_least=1024), io.BytesIO()
    seen.thumbnail((1536, 1536))
    seen.save(file, "JPEG", quality=95, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


@cache
def _picture() -> str:
    from PIL import Image

    rows, columns = np.indices((64, 64), np.uint8) * 4
    file = io.BytesIO()
    Image.fromarray(np.dstack([rows, columns, rows ^ columns])).save(file, "PNG")
    return data_url(file.getvalue())
