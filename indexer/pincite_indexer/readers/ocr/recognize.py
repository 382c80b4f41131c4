"""Reads one line of text."""

from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from pincite_indexer.readers.ocr.detect import Pixels, Region, standardized
from pincite_indexer.readers.ocr.models import alphabet, recognizer

HEIGHT = 48
PADDING = 8


class LineText(NamedTuple):
    words: list[tuple[float, float, str]]  # Each word has its start and end, as fractions of the line's length.
    confidence: float


def read_line(pixels: Pixels, region: Region) -> LineText:
    width = min(max(round(HEIGHT * region.length / region.height), 16), 4000)
    along = np.array([np.cos(np.radians(region.angle)), np.sin(np.radians(region.angle))])
    down = np.array([-along[1], along[0]])
    corner = np.array([region.x, region.y]) - (along * region.length + down * region.height) / 2
    # The line is cut out at its own size first, because scaling down in the same step would skip pixels.
    size = max(round(region.length), 1), max(round(region.height), 1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    line = cv2.warpAffine(
        pixels, np.column_stack([along, down, corner]), size, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    line = cv2.resize(
        line, (width, HEIGHT), interpolation=cv2.INTER_AREA if region.height > HEIGHT else cv2.INTER_CUBIC
    )
    [chances] = recognizer().run(x=np.pad(standardized(line), [(0, 0), (0, 0), (0, 0), (0, PADDING + -width % 8)]))
    best = chances.argmax(axis=1)
    # Greedy CTC decoding: a character starts wherever the likeliest class changes to one other than the blank (0).
    steps = np.flatnonzero((best > 0) & (best != np.append(0, best[:-1])))
    letters = [(8 * step / width, alphabet()[best[step]]) for step in steps.tolist()]
    reach = 0.3 * region.height / region.length  # This is about half a letter's width.
    runs = [list(run) for space, run in groupby(letters, lambda letter: letter[1].isspace()) if not space]
    words = [
        (max(run[0][0] - reach / 2, 0), min(run[-1][0] + 1.5 * reach, 1), "".join(text for _, text in run))
        for run in runs
    ]
    return LineText(words, float(chances[steps, best[steps]].mean()) if words else 0)
