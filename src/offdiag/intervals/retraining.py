"""What retraining adds to the variance of a mean over runs. docs/runs.md gives the reasons."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from offdiag.arrays import Array

# A few runs often look closer together than they are. The chance that they vary more than the freedom allows for:
UNDERESTIMATED = 0.25


def run_variance(values: Array) -> float:
    """Of the mean of these runs' values."""
    return float(values.var(ddof=1)) / len(values)


def joint_freedom(rows_variance: float, rows_freedom: float | None, runs: Sequence[tuple[float, int]]) -> float | None:
    """Satterthwaite's degrees of freedom. `runs` holds each model's `run_variance` and its number of runs.

    Runs that happen to agree would claim too many, so each variance is taken at its upper quartile. It is taken
    higher for a model with fewer runs than the other, since that one carries more of the variance than it shows.
    """
    most = max((count for _, count in runs), default=0)
    cautious = [(variance * _caution(count, most), count - 1) for variance, count in runs]
    total = rows_variance + sum(variance for variance, _ in cautious)
    if total <= rows_variance * (1 + 1e-9):
        return rows_freedom
    parts = [*cautious, (rows_variance, rows_freedom or math.inf)]
    return 1 / sum((variance / total) ** 2 / freedom for variance, freedom in parts)


@lru_cache(maxsize=256)
def _caution(count: int, most: int) -> float:
    from scipy.special import chdtri

    return (count - 1) / float(chdtri(count - 1, 1 - UNDERESTIMATED * math.sqrt(count / most)))


def with_runs(
    rows_variance: float, step: float, rows_freedom: float | None, *values: Array | None
) -> tuple[float, float | None]:
    """The whole variance and its degrees of freedom. `values` holds each model's runs, or None where it has none."""
    runs = [(run_variance(own), len(own)) for own in values if own is not None]
    if not runs:
        return rows_variance, rows_freedom
    freedom = joint_freedom(rows_variance + step * step, rows_freedom, runs)
    return rows_variance + sum(variance for variance, _ in runs), freedom
