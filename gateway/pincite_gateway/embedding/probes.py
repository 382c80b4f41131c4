"""Probes are fixed inputs whose vectors a store saves, to detect a remote model that was swapped behind its name.

One probe is added to every request, and the reply is used only if the probe's vector is unchanged.
"""

import base64
import io
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from pincite_gateway.embedding.spaces import NEW_SPACE_ADVICE
from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbedderConfig, Matrix, Modality

# Unit vectors this far apart have a cosine of 0.99. The same model on other hardware differs far less.
TOLERANCE = 0.14
TRIES = 3
_TEXTS = ["The river froze early that winter.", "Invoice 4417 is due in 30 days.", "Où est la gare? 車站在哪裡?"]


class ProbeMoved(SpaceMismatch):
    code = "probe_mismatch"


@dataclass(frozen=True)
class Probe:
    embedder: EmbedderConfig
    input: str
    expected: Matrix

    @classmethod
    def at_random(cls, embedder: EmbedderConfig, modality: Modality, known: bytes, dimension: int) -> Self:
        inputs = probe_inputs(embedder)
        if len(known) != 4 * dimension * len(inputs):
            raise SpaceMismatch(f"The probes that were given are not those of the embedder {embedder.id!r}.")
        number = random.choice([number for number, (kind, _) in enumerate(inputs) if kind == modality])
        return cls(embedder, inputs[number][1], np.frombuffer(known, "<f4").reshape(len(inputs), -1)[number])

    def check(self, vector: Matrix) -> None:
        if vector.shape != self.expected.shape:
            problem = f"now makes vectors of {len(vector)} dimensions, and the index holds {len(self.expected)}"
        elif (moved := distance(vector, self.expected)) > TOLERANCE:
            problem = f"has changed: its vector for a fixed probe has moved by {moved:.2f}, where {TOLERANCE} is noise"
        else:
            return
        raise ProbeMoved(
            f"The model behind {self.embedder.id!r} ({self.embedder.model}) {problem}. Its reply was not used. "
            f"Restore the old model, or give the new one {NEW_SPACE_ADVICE}."
        )


def distance(vectors: Matrix, expected: Matrix) -> float:
    """Return the largest Euclidean distance of a vector from its expected value, relative to that value's length."""
    return float(np.max(np.linalg.norm(vectors - expected, axis=-1) / np.linalg.norm(expected, axis=-1)))


def with_retries(attempt: Callable[[], Matrix]) -> Matrix:
    """Hosted models sometimes return an outlier, so a probe must fail `TRIES` times in a row to be reported."""
    for _ in range(TRIES - 1):
        with suppress(ProbeMoved):
            return attempt()
    return attempt()


def probe_inputs(embedder: EmbedderConfig) -> list[tuple[Modality, str]]:
    """Stores save the vectors of exactly these inputs in this order, so the inputs must never change."""
    return [(kind, each) for kind in sorted(embedder.modalities) for each in (_TEXTS if kind == "text" else [_image()])]


def data_url(image: bytes) -> str:
    """Encode an image as an upright JPEG, so that a remote model sees what the local engine would see."""
    from pincite_gateway.engine.images import as_seen, open_image

    seen, file = as_seen(open_image(image), at_least=1024), io.BytesIO()
    seen.thumbnail((1536, 1536))
    seen.save(file, "JPEG", quality=95, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


@cache
def _image() -> str:
    from PIL import Image

    rows, columns = np.indices((64, 64), np.uint8) * 4
    file = io.BytesIO()
    Image.fromarray(np.dstack([rows, columns, rows ^ columns])).save(file, "PNG")
    return data_url(file.getvalue())
