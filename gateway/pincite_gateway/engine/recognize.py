"""Recognises a model that needs prefixes which its files do not mention, wherever it is loaded from."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pincite_gateway.engine import files

_SAMPLE = "encoder.layer.0.attention.self.query.weight"
_ALIAS_BY_HASH = {"928d1882c2479b8086accb2d": "e5-small"}


def built_in_alias(folder: Path) -> str | None:
    """Return the alias of the built-in model that has this folder's weights.

    Saving a model again changes its file's checksum, so we compare the values of one matrix, rounded to float16.
    """

    def compute() -> bytes:
        from safetensors import SafetensorError

        from pincite_gateway.engine.weights import Weights

        values = b""
        with suppress(SafetensorError):  # A damaged file is reported later, when the model is compiled.
            values = Weights(folder, known_name=_SAMPLE)[_SAMPLE].astype("<f2").tobytes()
        return hashlib.sha256(values).hexdigest()[:24].encode()

    key = files.digest(folder / "model.safetensors")[:24]
    return _ALIAS_BY_HASH.get(files.cached_file(f"sample-{key}", "sha256", compute).read_text())
