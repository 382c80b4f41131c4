"""The two OCR models. We run them ourselves, one page a core, and skip the steps that cost most and add least."""

import importlib.util
from functools import cache
from pathlib import Path

from pincite_gateway.engine.runtime import Session


def _bundled(name: str) -> Path:
    package = importlib.util.find_spec("rapidocr")
    assert package and package.origin
    return Path(package.origin).parent / "models" / name


@cache
def detector() -> Session:
    """Pixels in; for each pixel, the chance that it is in the core of a line of text."""
    return Session(_bundled("PP-OCRv6_det_small.onnx"), optimize=True)


@cache
def recognizer() -> Session:
    """A line 48 pixels high in; for each 8 pixels across, the chance of each character."""
    return Session(_bundled("PP-OCRv6_rec_small.onnx"), optimize=True)


@cache
def alphabet() -> list[str]:
    return ["", *recognizer().metadata["character"].splitlines(), " "]
