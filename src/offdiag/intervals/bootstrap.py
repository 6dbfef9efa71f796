"""Percentile limits, from a metric's values on seeded resamples."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.limits import Limits
from offdiag.intervals.resampling import RESAMPLES, resamples
from offdiag.metrics.kinds import ClassRatio, Metric
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS

# Resamples are kept for the next metric while they hold fewer values than this.
KEPT_VALUES = 5_000_000


class Valuer(Protocol):
    def value(self, metric: Metric, index: int | None = None) -> float: ...

    def class_values(self, metric: Metric) -> Array: ...


class Bootstrap:
    """`valuer` makes what gives the metrics of one sample."""

    def __init__(self, sample: Sample, valuer: Callable[[Sample], Valuer]) -> None:
        self.sample, self._valuer = sample, valuer
        self._replicates: dict[tuple[Metric, int | None], Array] = {}
        self._resamples: dict[str, list[Valuer]] = {}

    def _resampled(self, name: str) -> Iterable[Valuer]:
        if name in self._resamples:
            return self._resamples[name]
        fresh = map(self._valuer, resamples(self.sample, name))
        values = sum(column.size for column in self.sample.raw(name).values.values()) + len(self.sample.classes)
        return self._resamples.setdefault(name, list(fresh)) if values * RESAMPLES <= KEPT_VALUES else fresh

    def limits(self, metric: Metric, index: int | None, level: float, centre: float | None) -> Limits:
        """The bootstrap's limits. Resampling adds to a biased estimate's bias, so they can be moved to a `centre`."""
        every_class = isinstance(metric, ClassRatio) and self.sample.classes.real * RESAMPLES <= 10 * KEPT_VALUES
        question = (metric, None if every_class else index)
        if question not in self._replicates:
            analyses = self._resampled("cells" if metric.needs == "labels" else ROWS)
            answers = [one.class_values(metric) if every_class else one.value(metric, index) for one in analyses]
            self._replicates[question] = np.array(answers)
        values = self._replicates[question][:, index] if every_class else self._replicates[question]
        values = values[np.isfinite(values)]
        if not len(values):
            return -math.inf, math.inf
        shift = 0.0 if centre is None else centre - float(values.mean())
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
        return low + shift, high + shift
