"""Reads a whole page, however it was turned on the scanner."""

import math
from statistics import median

import cv2
import numpy as np
from PIL import Image

from pincite_indexer.readers.ocr.detect import Pixels, Region, find_lines
from pincite_indexer.readers.ocr.recognize import LineText, read_line
from pincite_indexer.types import Frame, Word

MIN_CONFIDENCE = 0.5
BAR = 2.5  # A lone stroke that is this many times as tall as any line of text is a chart's bar, and not a character.
SURE = 0.9


def read_page(image: Image.Image) -> tuple[Frame, list[list[Word]]]:
    cv2.setNumThreads(1)
    pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
    regions, turns = find_lines(pixels), 0
    long = [region for region in regions if region.length > 3 * region.height]
    if sum(region.length * (1 if region.upright else -1) for region in long) > 0:
        turns = 1
    samples = sorted((region for region in long if region.upright == bool(turns)), key=lambda region: -region.length)[
        :3
    ]
    readings = {region: read_line(pixels, region) for region in samples}
    if samples and median(reading.confidence for reading in readings.values()) < SURE:
        flipped = sum(_weight(read_line(pixels, _flipped(region))) for region in samples)
        turns += 2 * (flipped > sum(map(_weight, readings.values())))
    if turns:  # The detector works best on upright text, so the page is turned and searched again.
        pixels, readings = np.ascontiguousarray(np.rot90(pixels, turns)), {}
        regions = find_lines(pixels)

    level = [region.angle for region in regions if not region.upright and region.length > 5 * region.height]
    angle = median(level) if level else 0
    found = []
    for region in regions:
        if region.length < 2 * region.height:  # A nearly square region has no reliable angle, so it takes the page's.
            sides = (region.height, region.length) if region.upright else (region.length, region.height)
            region = Region(region.x, region.y, *sides, angle)
        reading = readings.get(region) or _read_either_way(pixels, region)
        if reading.confidence >= MIN_CONFIDENCE:
            found.append((region, reading))
    tallest = BAR * max((region.height for region in long), default=math.inf)
    found = [each for each in found if each[0].height < tallest or not _is_a_stroke(each[1])]
    slope = math.tan(math.radians(angle)) if abs(angle) > 0.2 else 0
    return Frame(pixels.shape[1], pixels.shape[0], turns, slope), _in_columns(_lines(found, slope))


def _is_a_stroke(reading: LineText) -> bool:
    text = "".join(text for _, _, text in reading.words)
    return len(text) == 1 and (text in "1Il丨一" or not text.isalnum())


def _flipped(region: Region) -> Region:
    return region._replace(angle=region.angle + 180)


def _weight(reading: LineText) -> float:
    return reading.confidence**4 * sum(len(text) for _, _, text in reading.words)


def _read_either_way(pixels: Pixels, region: Region) -> LineText:
    """A line that stands on end, such as a chart's label, may run up or down."""
    ways = [region, _flipped(region)] if region.upright else [region]
    return max((read_line(pixels, way) for way in ways), key=_weight)


def _lines(found: list[tuple[Region, LineText]], slope: float) -> list[list[Word]]:
    # Lines in one font vary in height with their letters. Evening them out keeps them from passing for headings.
    usual = median([region.height for region, reading in found for _ in reading.words] or [0])
    lines = []
    for region, reading in found:
        y = region.y - slope * region.x
        if region.upright:
            half, text = region.height / 2, " ".join(text for _, _, text in reading.words)
            lines.append([(region.x - half, y - region.length / 2, region.x + half, y + region.length / 2, text)])
            continue
        half = 0.42 * (usual if 0.7 < region.height / usual < 1.3 else region.height)
        left = region.x - region.length / 2
        lines.append(
            [
                (left + a * region.length, y - half, left + b * region.length, y + half, text)
                for a, b, text in reading.words
            ]
        )
    return [[(round(a, 1), round(b, 1), round(c, 1), round(d, 1), text) for a, b, c, d, text in line] for line in lines]


def _in_columns(lines: list[list[Word]]) -> list[list[Word]]:
    """Orders the lines so that each is followed by the one just under it, as in a PDF's text layer."""
    columns: list[list[list[Word]]] = []
    for line in sorted(lines, key=lambda line: line[0][1]):
        left, top, _, bottom, _ = line[0]
        for column in reversed(columns):
            above = column[-1]
            if 0.5 < (top - above[0][1]) / (bottom - top) < 1.8 and left < above[-1][2] and above[0][0] < line[-1][2]:
                column.append(line)
                break
        else:
            columns.append([line])
    return [line for column in columns for line in column]
