"""Limits for a sum of absolute gaps, such as calibration error, where noise adds to each gap whichever way it falls.

A gap's *size* is its absolute value in standard errors. docs/intervals.md gives the reasons.
"""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.limits import quantile

# The mean size that noise alone gives a gap.
NOISE_SIZE = math.sqrt(2 / math.pi)
# A gap up to this size may be all noise.
NEAR_ZERO = 3.0
# The width of the bell that `likely_bias` takes off. A narrower one would make a gap of pure noise vary more than a
# plain gap does, and the interval allows only for that much.
BELL = 0.8
# For a small true gap, taking off the bell makes the standard error about this many times as large.
BELL_NOISE = 1.2


def worst_bias(gaps: Array, errors: Array) -> float:
    """What noise adds to the sum, if every gap that may be all noise is."""
    return NOISE_SIZE * float(errors[np.abs(gaps) <= NEAR_ZERO * errors].sum())


def likely_bias(gaps: Array, errors: Array, one_row: float) -> float:
    """Less for a gap that is further from 0. On average it is the bias at a true gap of 0, and more elsewhere.

    That needs normal noise. A gap whose error is below `one_row` may be of a single row. Such a gap is at most one
    error in size, and may be all noise.
    """
    height = NOISE_SIZE * math.hypot(1, BELL) / BELL
    sizes = share(np.abs(gaps), errors)
    bell = height * np.exp(-0.5 * (sizes / BELL) ** 2)
    return float(errors @ np.where(errors < one_row, np.maximum(bell, np.minimum(sizes, 1)), bell))


def upper_limit(value: float, error: float, summed_errors: float, level: float) -> float:
    """The largest true sum that could well have given so small a value.

    Noise adds least to a true sum that is spread over the gaps so that all have one size, so that case is tested.
    """
    z = quantile(level)
    # A value well below what noise alone gives is luck. Taken as evidence, it would close the interval to a point.
    seen = max(value, NOISE_SIZE * summed_errors - error * math.sqrt(1 - NOISE_SIZE**2))

    def chance_of_a_miss(total: float) -> float:
        size = total / summed_errors
        mean = size * math.erf(size / math.sqrt(2)) + NOISE_SIZE * math.exp(-size * size / 2)
        spread = error * math.sqrt(1 - (mean - size) * (mean + size))
        as_small = _below((seen - mean * summed_errors) / spread)
        # There the lower limit takes off more than the bias and seldom misses, which leaves more risk to this one.
        surplus = NOISE_SIZE * math.exp(-size * size / 2 / (1 + BELL * BELL)) - (mean - size)
        too_high = _below(-(z + surplus * summed_errors / error) / BELL_NOISE)
        return as_small + min(too_high, (1 - level) / 2)

    low, high = value, value + z * error
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if chance_of_a_miss(middle) > 1 - level else (low, middle)
    return high


def _below(statistic: float) -> float:
    return math.erfc(-statistic / math.sqrt(2)) / 2
