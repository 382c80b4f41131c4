"""Turns a box with its page, so that a page whose text is on its side can be read as if it were upright."""

from pincite_indexer.tables import Box


def turned(box: Box, width: float, height: float, turns: int) -> Box:
    """Returns where a box lies after clockwise quarter turns of a page that had this width and height."""
    left, top, right, bottom = box
    for _ in range(turns):
        left, top, right, bottom = height - bottom, left, height - top, right
        width, height = height, width
    return left, top, right, bottom
