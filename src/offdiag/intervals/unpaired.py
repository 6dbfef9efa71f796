"""Differences between two samples that share no rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.labels import LabelEvidence
from offdiag.intervals.limits import quantile
from offdiag.intervals.significance import two_sided
from offdiag.lazy import cached_property
from offdiag.metrics.kinds import Metric
from offdiag.metrics.selection import obstacle
from offdiag.tally.sample import Sample

_NOT_IN_BASELINE = Estimate(math.nan, reason="the baseline has no such class")
# Limits are not worked out further into the tails than this.
_SMALLEST_TAIL = 1e-9


def subtracted(before: Estimate, after: Estimate) -> Estimate:
    """Newcombe's interval, which joins the two that face each other, and so keeps their lean."""
    if math.isnan(value := after.value - before.value):
        return Estimate(math.nan, reason=(before if math.isnan(before.value) else after).reason)
    if before.method is None or after.method is None:
        return Estimate(value)
    low = value - math.hypot(after.value - after.low, before.high - before.value)
    high = value + math.hypot(after.high - after.value, before.value - before.low)
    doubt = next((each.reason for each in (before, after) if not each.reliable), None)
    return Estimate(value, low, high, f"unpaired {after.method}", doubt, doubt is None)


def _p_value(at_level: Callable[[float], Estimate], level: float) -> float:
    """About 1 less the level at which the interval just reaches 0. It agrees with the interval at `level`."""
    p_values = [1 - level]
    for _ in range(3):
        tried = 1 - min(max(p_values[-1], _SMALLEST_TAIL), 0.5)
        estimate = at_level(tried)
        reach = estimate.value - estimate.low if estimate.value > 0 else estimate.high - estimate.value
        p_values.append(two_sided(quantile(tried) * estimate.value / reach) if reach else float(not estimate.value))
    agrees = (p_values[-1] < 1 - level) == (p_values[1] < 1 - level)
    return p_values[-1] if agrees else p_values[1]


class UnpairedAnalysis(Analysis):
    """Its sample is the later one, and its estimates are that one's less those of `before`."""

    def __init__(self, before: Sample, after: Sample) -> None:
        super().__init__(after)
        self.before, self.after = analysis_of(before), analysis_of(after)

    @cached_property
    def labels(self) -> dict[int, LabelEvidence]:
        return self.after.labels

    def _index_before(self, index: int) -> int | None:
        return self.before.sample.classes.position.get(self.sample.classes.label(index))

    def _estimate_before(self, metric: Metric, index: int | None, level: float) -> Estimate:
        if reason := obstacle(metric, self.before.sample):
            return Estimate(math.nan, reason=f"for the baseline it {reason}")
        if index is not None and (index := self._index_before(index)) is None:
            return _NOT_IN_BASELINE
        return self.before.estimate(metric, index, level)

    def estimate(self, metric: Metric, index: int | None = None, level: float | None = None) -> Estimate:
        def at_level(level: float) -> Estimate:
            return subtracted(self._estimate_before(metric, index, level), self.after.estimate(metric, index, level))

        found = at_level(level or self.sample.options.level)
        return revised(found, p_value=_p_value(at_level, self.sample.options.level) if found.method else math.nan)

    def value(self, metric: Metric, index: int | None = None) -> float:
        before = self._estimate_before(metric, index, self.sample.options.level)
        return self.after.value(metric, index) - before.value

    def class_values(self, metric: Metric) -> Array:
        return np.array([each.value for each in self.class_estimates(metric, range(self.sample.classes.real))])

    def class_estimates(self, metric: Metric, indexes: Sequence[int]) -> list[Estimate]:
        """Without p-values, which would take several times as long."""
        places = list(map(self._index_before, indexes))
        known = [place for place in places if place is not None]
        before = dict(zip(known, self.before.class_estimates(metric, known) if known else (), strict=True))
        pairs = zip(places, self.after.class_estimates(metric, indexes), strict=True)
        return [_NOT_IN_BASELINE if place is None else subtracted(before[place], after) for place, after in pairs]

    def exact_estimate(self, metric: Metric, index: int | None, level: float) -> Estimate | None:
        return None

    def rows_needed(self, metric: Metric, index: int | None, rows: int, shrink: float, level: float) -> int | None:
        """None where there are runs, since more rows may not be what it takes."""
        has_runs = self.before.sample.layout.has_runs or self.sample.layout.has_runs
        return None if has_runs else super().rows_needed(metric, index, rows, shrink, level)

    def paired_noise(self, metric: Metric, index: int | None) -> tuple[float, float, float | None]:
        """As the interval implies it, since the sides have no influences in common."""
        estimate, influence = self.estimate(metric, index), self.after._influence(metric, index, self.sample.models[-1])
        spread = (estimate.high - estimate.low) / 2 / quantile(self.sample.options.level)
        return spread * spread, influence.step * influence.units.step_factor, None

    def at_level(self, level: float) -> UnpairedAnalysis:
        """With the default intervals, which alone hold far out in the tails."""
        samples = (self.before.sample, self.sample)
        return UnpairedAnalysis(
            *(replace(x, options=replace(x.options, level=level, interval="auto")) for x in samples)
        )
