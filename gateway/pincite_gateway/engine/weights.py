"""Reads a safetensors file one tensor at a time."""

from pathlib import Path

import numpy as np
from safetensors import safe_open

from pincite_gateway.engine.graph import Array, Layer


class Weights:
    def __init__(self, folder: Path, known_name: str = "") -> None:
        """A model saved with a head has a prefix on its tensors' names. The tensor `known_name` shows that prefix."""
        self._file = safe_open(folder / "model.safetensors", framework="numpy")
        self._names = set(self._file.keys())
        matches = (name for name in self._names if known_name and name.endswith(known_name))
        self._prefix = next(matches, "").removesuffix(known_name)

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._names

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self._file.get_tensor(self._prefix + name), np.float32)

    def layer(self, name: str) -> Layer:
        if f"{name}.gamma" in self:  # The first BERT models call a LayerNorm's weight and bias gamma and beta.
            return self[f"{name}.gamma"], self[f"{name}.beta"]
        weight = self[f"{name}.weight"]
        has_bias = f"{name}.bias" in self
        return weight, self[f"{name}.bias"] if has_bias else np.zeros(len(weight), np.float32)
