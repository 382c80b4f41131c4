"""A safetensors file, read one tensor at a time."""

from pathlib import Path

import numpy as np
from safetensors import safe_open

from pincite_gateway.engine.graph import Array, Layer


class Weights:
    def __init__(self, folder: Path, landmark: str = "") -> None:
        """Names are taken from where `landmark` is found: a model saved with a head adds a prefix to them."""
        self._file = safe_open(folder / "model.safetensors", framework="numpy")
        self._names = set(self._file.keys())
        found = (name.removesuffix(landmark) for name in self._names if landmark and name.endswith(landmark))
        self._prefix = next(found, "")

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._names

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self._file.get_tensor(self._prefix + name), np.float32)

    def layer(self, name: str) -> Layer:
        if f"{name}.gamma" in self:  # what the first BERTs called a LayerNorm's parts
            return self[f"{name}.gamma"], self[f"{name}.beta"]
        weight = self[f"{name}.weight"]
        has_bias = f"{name}.bias" in self
        return weight, self[f"{name}.bias"] if has_bias else np.zeros(len(weight), np.float32)
