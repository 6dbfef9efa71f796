"""The closed-form intervals, on plain numbers. docs/intervals.md gives the reasons."""

from __future__ import annotations

import math
from functools import lru_cache

Limits = tuple[float, float]


@lru_cache(maxsize=256)
def quantile(level: float, freedom: float | None = None) -> float:
    """The two-sided critical value: normal, or Student's with so many degrees of freedom."""
    if freedom is None:
        from statistics import NormalDist

        return -NormalDist().inv_cdf((1 - level) / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, (1 - level) / 2))


def agresti_coull(proportion: float, trials: float, z: float) -> Limits:
    padded = trials + z * z
    centre = (proportion * trials + z * z / 2) / padded
    half = z * math.sqrt(abs(centre * (1 - centre)) / padded)
    return centre - half if centre > half else 0.0, centre + half if centre + half < 1 else 1.0


def wilson(proportion: float, trials: float, z: float) -> Limits:
    padded = trials + z * z
    centre = (proportion * trials + z * z / 2) / padded
    half = z * math.sqrt(trials * proportion * (1 - proportion) + z * z / 4) / padded
    return centre - half if proportion > 0 else 0.0, centre + half if proportion < 1 else 1.0


def clopper_pearson(proportion: float, trials: float, level: float) -> Limits:
    from scipy.special import betaincinv

    hits, tail = round(proportion * trials), (1 - level) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1
    return float(low), float(high)


def as_proportion(value: float, variance: float, step: float, bounds: Limits, z: float) -> Limits:
    """Agresti-Coull for a bounded metric, over the number of rows that would give it this variance.

    `step`, about how far one row can move the metric, keeps the interval open when the variance is 0.
    """
    floor, width = bounds[0], bounds[1] - bounds[0]
    if width <= 0:
        return bounds
    share = min(1.0, max(0.0, (value - floor) / width))
    rows = (share * (1 - share) + step / width) / ((variance + step * step) / width**2)
    low, high = agresti_coull(share, rows, z)
    return floor + width * low, floor + width * high


def arcsine_upper(value: float, variance: float, step: float, z: float) -> float:
    """An upper limit for a value near 1, with half a bad row added. A step is a risk of less, and no hope of more."""
    share = min(value, 1.0) - step * (value - 0.5)
    if not 0 < share < 1:
        return 1.0
    rise = z * math.sqrt((variance + step * step / 2) / (4 * share * (1 - share)))
    return math.sin(min(math.asin(math.sqrt(share)) + rise, math.pi / 2)) ** 2


def as_loss(value: float, variance: float, step: float, z: float) -> Limits:
    """For the mean of a loss with a long upper tail: even in the logarithm, and open to one more bad row."""
    low = value * math.exp(-z * math.sqrt(variance) / value) if value > 0 else 0.0
    rise = z * math.sqrt(variance + step * step) / (value + step)
    # Only Student's t on a few clusters takes it past 2. From there it grows in a straight line.
    return low, (value + step) * math.exp(min(rise, 2)) * max(1, rise - 1)


def step_already_seen(variance: float, step: float) -> float:
    """`as_loss` adds a bad row to both the mean and the variance. The mean needs less where many rows outweigh it."""
    return step * (1 - step * step / variance) if variance > step * step else 0.0


def around(value: float, bias: float, half: float) -> Limits:
    """Spans both the estimate and its bias-corrected form."""
    return min(value, value - bias) - half, max(value, value - bias) + half
