"""Prepares the inputs of the picture models: an image's pixels, and CLIP's tokenizer."""

from pathlib import Path

import numpy as np
import orjson
from PIL import Image

from pincite_gateway.engine.card import Preprocessing, read_json
from pincite_gateway.engine.images import as_seen, open_image
from pincite_gateway.types import Matrix

_START, _END = "<|startoftext|>", "<|endoftext|>"


def pixels(data: bytes, steps: Preprocessing) -> Matrix:
    """Scale the image, or the middle of it, to the model's square, and standardize each colour."""
    image = as_seen(open_image(data), at_least=4 * steps.size)
    square = image.resize((steps.side, steps.side), Image.Resampling(steps.resample), _middle(image, steps))
    standard: Matrix = ((np.asarray(square) / 255 - steps.mean) / steps.std).astype(np.float32)
    return standard


def _middle(image: Image.Image, steps: Preprocessing) -> tuple[float, float, float, float] | None:
    """Return what the crop will keep. Only that is scaled, so that a long thin image costs no more than any other."""
    if not steps.crop:
        return None
    width, height = (side * steps.size // min(image.size) for side in image.size)
    left, top = (width - steps.crop) // 2, (height - steps.crop) // 2
    across, down = image.width / width, image.height / height
    right, bottom = min((left + steps.crop) * across, image.width), min((top + steps.crop) * down, image.height)
    return left * across, top * down, right, bottom


def clip_tokenizer(folder: Path) -> bytes:
    """Build a tokenizer.json for CLIP, whose first repositories have only a vocabulary and a list of merges."""
    vocabulary = read_json(folder / "vocab.json")
    lines = (folder / "merges.txt").read_text("utf-8").splitlines()
    merges = [line.split() for line in lines if line and not line.startswith("#version")]
    words = {"Regex": r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"}
    splits = [
        {"type": "Split", "pattern": words, "behavior": "Removed", "invert": True},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False},
    ]
    return orjson.dumps(
        {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Lowercase"}]},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": splits},
            "post_processor": {
                "type": "BertProcessing",
                "cls": [_START, vocabulary[_START]],
                "sep": [_END, vocabulary[_END]],
            },
            "model": {
                "type": "BPE",
                "vocab": vocabulary,
                "merges": merges,
                "unk_token": _END,
                "end_of_word_suffix": "</w>",
            },
        }
    )
