"""How an interval over runs would narrow with more runs, or with more rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from offdiag.arrays import Array
from offdiag.intervals.limits import quantile
from offdiag.intervals.retraining import joint_freedom, run_variance
from offdiag.intervals.significance import rows_to_settle

MOST_RUNS = 1000
MOST_TIMES_THE_ROWS = 1e6


@dataclass(frozen=True)
class RunNoise:
    """The parts of one estimate's variance. The last two hold an entry for each model."""

    rows_variance: float
    step: float
    rows_freedom: int | None
    values: tuple[Array, ...]
    # This lies within both the rows' variance and the runs', and falls with more of either.
    disagreements: tuple[float, ...]

    def reach(self, level: float, *, times_rows: float = 1, runs: int = 0) -> float:
        """Half the interval's width with so many times the rows, and with at least so many runs of each model."""
        rows_variance, parts = self.rows_variance, []
        for values, disagreement in zip(self.values, self.disagreements, strict=True):
            count, variance = max(runs, len(values)), run_variance(values)
            rows_variance -= disagreement * (1 - len(values) / count)
            variance -= min(disagreement, variance) * (1 - 1 / times_rows)
            parts.append((variance * len(values) / count, count))
        rows_variance = max(rows_variance, 0) / times_rows + (self.step / times_rows) ** 2
        freedom = joint_freedom(rows_variance, self.rows_freedom and self.rows_freedom * times_rows, parts)
        return quantile(level, freedom) * math.sqrt(rows_variance + sum(variance for variance, _ in parts))

    def rows_needed(self, rows: int, shrink: float, level: float) -> int | None:
        """About how many rows would take the reach to this share of what it is. None if no number would."""
        goal = shrink * self.reach(level)
        times = _least(lambda x: self.reach(level, times_rows=x) <= goal, 1, MOST_TIMES_THE_ROWS)
        return None if times is None else rows_to_settle(rows, 1, math.sqrt(times))

    def runs_needed(self, shrink: float, level: float) -> int | None:
        """The same, in runs of each model."""
        goal, fewest = shrink * self.reach(level), min(map(len, self.values))
        runs = _least(lambda x: self.reach(level, runs=int(x)) <= goal, fewest + 1, MOST_RUNS)
        return None if runs is None else int(runs)


def _least(suffices: Callable[[float], bool], low: float, high: float) -> float | None:
    if not suffices(high):
        return None
    for _ in range(24):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high
