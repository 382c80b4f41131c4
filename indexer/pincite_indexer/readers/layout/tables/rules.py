"""Joins the short pieces that a page draws into whole ruling lines."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple, Self

from pincite_indexer.tables import Box

SNAP = 3.0  # Lines that are within this many points of each other count as one, or as touching.


class Rule(NamedTuple):
    at: float  # This is a level rule's y, or an upright rule's x.
    start: float
    end: float

    def reaches(self, position: float) -> bool:
        return self.start - SNAP <= position <= self.end + SNAP


class Rules(NamedTuple):
    level: list[Rule]  # Both lists are sorted.
    upright: list[Rule]

    @classmethod
    def of(cls, boxes: list[Box]) -> Self:
        level = (Rule(top, left, right) for left, top, right, bottom in boxes if top == bottom)
        upright = (Rule(left, top, bottom) for left, top, right, bottom in boxes if top != bottom)
        return cls(_joined(level), _joined(upright))


def between(rules: list[Rule], low: float, high: float) -> list[Rule]:
    return rules[bisect_left(rules, low, key=_position) : bisect_right(rules, high, key=_position)]


def _position(rule: Rule) -> float:
    return rule.at


def _joined(pieces: Iterable[Rule]) -> list[Rule]:
    snapped: list[Rule] = []
    for piece in sorted(pieces):
        snapped.append(piece._replace(at=snapped[-1].at) if snapped and piece.at - snapped[-1].at <= SNAP else piece)
    rules: list[Rule] = []
    for piece in sorted(snapped):
        if rules and rules[-1].at == piece.at and piece.start <= rules[-1].end + SNAP / 2:
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, piece.end))
        else:
            rules.append(piece)
    return [rule for rule in rules if rule.end - rule.start > 2 * SNAP]
