"""Where to cut a column of numbers into ranges: at round numbers."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from itertools import pairwise

from offdiag.arrays import Array
from offdiag.diagnosis.census import MOST_NUMBERS

# Only minus infinity lies below this edge.
LEAST_NUMBER = -sys.float_info.max
_QUANTILES = (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)


def edges_of(distinct: Array, rows: Array, rounded: Callable[[float, float], float]) -> list[float]:
    """A round number near each of some quantiles; or one between any two values, if they are few."""
    values = distinct.tolist()
    if len(values) <= MOST_NUMBERS:
        return [rounded(below, above) for below, above in pairwise(values)]
    shares, edges = rows.cumsum() / rows.sum(), set()
    for quantile in _QUANTILES:
        reach = min(0.045, quantile / 2, (1 - quantile) / 2)
        first, last = shares.searchsorted([quantile - reach, quantile + reach]).clip(max=len(values) - 1).tolist()
        # A value that very many rows share, such as 0, gets a range of its own.
        gaps = [(first, last)] if first < last else [(first - 1, first), (first, first + 1)]
        edges |= {rounded(values[low], values[high]) for low, high in gaps if low >= 0 and high < len(values)}
    return sorted(edges)


def roundest(above: float, most: float) -> float:
    """The number with the fewest digits that lies above one bound and not past the other."""
    if most == math.inf:
        return most
    if above == -math.inf:
        return LEAST_NUMBER
    if above < 0 <= most:
        return 0.0
    largest, middle = math.floor(math.log10(max(abs(above), abs(most)))), above / 2 + most / 2
    for power in range(largest, largest - 15, -1):
        for digit in (5, 1):
            step = digit * 10.0**power
            nearest = round(middle / step) if step else 0
            for multiple in (nearest, nearest + 1):
                if above < (edge := float(f"{multiple * digit}e{power}")) <= most:
                    return edge
    return most
