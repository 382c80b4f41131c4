"""Finds the lines of text in a picture."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pincite_indexer.readers.ocr.models import detector

Pixels = NDArray[Any]  # The shape is (height, width, 3), in the BGR order that the models were trained on.

AREA = 700_000  # A page is scaled to this many pixels, as finding lines needs less detail than reading them.
BAND_AREA, BAND_MARGIN = 380_000, 32  # The model takes only sides that are multiples of 32 pixels.
THIN = 4.0  # Detected lines thinner than this many pixels mean small print, so detection is repeated at a larger scale.


class Region(NamedTuple):
    """This rectangle encloses one line. `angle` is that of its longer side, from -45 to 135 degrees."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    @property
    def upright(self) -> bool:
        return self.angle > 45


def find_lines(pixels: Pixels) -> list[Region]:
    """A tall picture is searched a page's length at a time, with an overlap so that no line is cut in two."""
    height, width = pixels.shape[:2]
    step = max(width * 3 // 2, 1000)
    if height < 2 * step:
        return _find_on_page(pixels)
    regions = []
    for top in range(0, height, step):
        start = max(top - step // 10, 0)
        found = (each._replace(y=each.y + start) for each in _find_on_page(pixels[start : top + step + step // 10]))
        regions += [region for region in found if top <= region.y < top + step]
    return regions


def _find_on_page(pixels: Pixels) -> list[Region]:
    scale = min(math.sqrt(AREA / (pixels.shape[0] * pixels.shape[1])), 2)
    regions, core = _find(pixels, scale)
    if regions and core < THIN and scale < 1:
        regions, _ = _find(pixels, min(1.6 * scale, 1))
    return regions


def _find(pixels: Pixels, scale: float) -> tuple[list[Region], float]:
    height, width = (max(round(side * scale / 32), 1) * 32 for side in pixels.shape[:2])
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    chance = _chance_of_text(small)
    contours, _ = cv2.findContours((chance > 0.3).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    zoom = np.array([pixels.shape[1] / width, pixels.shape[0] / height], np.float32)
    step = float(zoom[0])
    regions, cores = [], []
    for contour in contours[:3000]:
        left, top, across, down = cv2.boundingRect(contour)
        patch = chance[top : top + down, left : left + across]
        if min(across, down) < 2 or patch[patch > 0.3].mean() < 0.5:
            continue
        (x, y), (a, b), angle = cv2.minAreaRect((contour.astype(np.float32) + 0.5) * zoom)
        length, thickness = max(a, b) + step, min(a, b) + step
        angle = (angle + 90 * (b > a) + 45) % 180 - 45
        # The model marks a line's shrunken core. Grow it back by area over perimeter, as DBNet does.
        margin = 1.6 * length * thickness / (length + thickness)
        regions.append(Region(x, y, length + margin, thickness + margin, angle))
        cores.append(thickness / step)
    return regions, float(np.percentile(cores, 25)) if cores else 0


def _chance_of_text(pixels: Pixels) -> NDArray[np.float32]:
    """The model needs 240 bytes for each pixel, so it is given a band at a time, with a margin that is then cut off."""
    height, width = pixels.shape[:2]
    step, bands = 32 * math.ceil(height / 32 / math.ceil(height * width / BAND_AREA)), []
    for top in range(0, height, step):
        start = max(top - BAND_MARGIN, 0)
        chance = detector().run(x=standardized(pixels[start : top + step + BAND_MARGIN]))[0, 0]
        bands.append(chance[top - start :][:step])
    return np.concatenate(bands)


def standardized(pixels: Pixels) -> NDArray[np.float32]:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / np.float32(127.5) - np.float32(1)
