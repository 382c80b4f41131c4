"""Recognises a model that needs prefixes which its files do not mention, wherever it is loaded from."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pincite_gateway.engine import files

_SAMPLE = "encoder.layer.0.attention.self.query.weight"
_ALIASES = {"928d1882c2479b8086accb2d": "e5-small"}  # by the hash of that one matrix


def built_in_alias(folder: Path) -> str | None:
    """The built-in model that has this folder's weights.

    Saving a model again changes its file's checksum, so we compare the values of one matrix, rounded to float16.
    """

    def compute(draft: Path) -> None:
        from safetensors import SafetensorError

        from pincite_gateway.engine.weights import Weights

        values = b""
        with suppress(SafetensorError):  # compiling the model will say what is wrong with the file
            values = Weights(folder, landmark=_SAMPLE)[_SAMPLE].astype("<f2").tobytes()
        (draft / "sha256").write_text(hashlib.sha256(values).hexdigest()[:24])

    note = files.cached(f"sample-{files.digest(folder / 'model.safetensors')[:24]}", compute)
    return _ALIASES.get((note / "sha256").read_text())
