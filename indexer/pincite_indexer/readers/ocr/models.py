"""Loads the two OCR models. Running them directly lets us choose the cores, and skip RapidOCR's slow steps."""

import importlib.util
from functools import cache
from pathlib import Path

from pincite_gateway.engine.runtime import Session
from pincite_indexer.readers.ocr import CORES_PER_PAGE


def _bundled(name: str) -> Path:
    package = importlib.util.find_spec("rapidocr")
    assert package and package.origin
    return Path(package.origin).parent / "models" / name


@cache
def detector() -> Session:
    """Loads the model that gives, for each pixel, the probability that it lies in a line of text."""
    return Session(_bundled("PP-OCRv6_det_small.onnx"), optimize=True, threads=CORES_PER_PAGE)


@cache
def recognizer() -> Session:
    """Loads the model that gives each character's probability at every 8 pixels along a line 48 pixels high."""
    return Session(_bundled("PP-OCRv6_rec_small.onnx"), optimize=True, threads=CORES_PER_PAGE)


@cache
def alphabet() -> list[str]:
    return ["", *recognizer().metadata["character"].splitlines(), " "]
