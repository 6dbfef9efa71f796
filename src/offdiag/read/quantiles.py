"""Exact quantiles in bounded memory: each pass over the rows narrows the ranges in which they lie."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from offdiag.arrays import Array, run_starts

MOST_RANGES = 1 << 16


@dataclass(frozen=True)
class Ranges:
    """Rising ranges that do not overlap: the least and the greatest value in each, and its rows."""

    low: Array
    high: Array
    rows: Array
    # Values share a range if they differ only in so many of their last bits.
    blur: int = 0

    def holds(self, values: Array) -> Array:
        at = self.low.searchsorted(values, "right") - 1
        return np.asarray((at >= 0) & (values <= self.high[at]))

    def take(self, chosen: Array) -> Ranges:
        return Ranges(self.low[chosen], self.high[chosen], self.rows[chosen])


def merged_ranges(parts: Iterable[Ranges]) -> Ranges:
    """The parts may be in any order, as single values are. Neighbours are joined until there are few enough."""
    total = Ranges(np.empty(0), np.empty(0), np.empty(0))
    for part in parts:
        both, blur = _side_by_side(total, part), max(total.blur, part.blur)
        bits = (both.low + 0.0).view(np.int64)
        while len(starts := run_starts(bits >> blur)) > MOST_RANGES:
            blur += 1
        if len(starts):
            total = Ranges(
                both.low[starts], np.maximum.reduceat(both.high, starts), np.add.reduceat(both.rows, starts), blur
            )
    return total


def _side_by_side(*parts: Ranges) -> Ranges:
    low, high, rows = (np.concatenate([getattr(x, name) for x in parts]) for name in ("low", "high", "rows"))
    return Ranges(low, high, rows).take(low.argsort(kind="stable"))


def quantile_gaps(look: Callable[[Ranges | None], Ranges], quantiles: int) -> list[tuple[float, float]]:
    """At each cut, the last value below it and the first above. Equal values stay together, so there may be fewer.

    `look` reads all the rows, and sums up the values within some ranges, or with None all of them.
    With fewer than two distinct values there is no cut, and the one gap ends at the only value, or at 0.
    """
    ranges = look(None)
    if len(ranges.rows) == 0:
        return [(-1.0, 0.0)]
    ranks = [(int(ranges.rows.sum()) - 1) * step // quantiles for step in range(1, quantiles)]
    while True:
        at = np.unique(ranges.rows.cumsum().searchsorted(ranks, "right"))
        unclear = np.zeros(len(ranges.rows), bool)
        unclear[at] = ranges.low[at] < ranges.high[at]
        if not unclear.any():
            break
        ranges = _side_by_side(ranges.take(~unclear), look(ranges.take(unclear)))
    # Where the greatest value fills a quantile, the cut goes below it.
    at = np.unique(np.minimum(at, len(ranges.rows) - 2))
    if at[0] < 0:
        return [(math.nextafter(ranges.low[0], -math.inf), float(ranges.low[0]))]
    return list(zip(ranges.high[at].tolist(), ranges.low[at + 1].tolist(), strict=True))


def roundest(above: float, most: float) -> float:
    """The number with the fewest digits in this range."""
    if above < 0 <= most:
        return 0.0
    if math.isinf(most):
        return math.nextafter(above, most)
    exact = Decimal(repr(most))
    steps = (Decimal(10) ** (exact.adjusted() - digits) for digits in range(17))
    return next((edge for step in steps if (edge := float(math.floor(exact / step) * step)) > above), most)
