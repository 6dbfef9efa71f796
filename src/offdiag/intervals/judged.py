"""Estimates that are corrected for a judge's errors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, option
from offdiag.inputs.layout import of_model
from offdiag.intervals.analysis import FEWEST_ROWS, Analysis, Question
from offdiag.intervals.draws import Spread, cell_draws, class_draws, summed
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.units import Influence
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import CellMean, ClassRatio, Metric, Summed, UserMetric
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

METHOD = "stratified jeffreys"
NO_LABELS = "none of these rows has a true label"
# A metric that takes one matrix at a time is given this many.
MOST_CALLS = 600


class JudgedAnalysis(Analysis):
    """Values come from the corrected matrix, and limits from draws of it."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._spreads: dict[Question, Spread | None] = {}
        self.labelled = sample.strata.labelled.total
        if sample.classes.real < 2:
            raise InputError(
                f"The true labels and the predictions hold only one class, so nothing says what else a row may be. "
                f"List the classes in {option('labels')}."
            )

    def _influence(self, metric: Metric, index: int | None, model: int) -> Influence:
        if isinstance(metric, UserMetric) and not {"matrix", "sample_weight"} & set(metric.parameters):
            raise InputError(f"{called('judge')} gives rows weights, so {metric.name} needs a sample_weight parameter.")
        return super()._influence(metric, index, model)

    def value(self, metric: Metric, index: int | None = None) -> float:
        return super().value(metric, index) if self.labelled else math.nan

    def class_values(self, metric: Metric) -> Array:
        return super().class_values(metric) if self.labelled else np.full(self.sample.classes.real, np.nan)

    def estimate(self, metric: Metric, index: int | None = None, level: float | None = None) -> Estimate:
        paired, level = len(self.sample.models) > 1, level or self.sample.options.level
        if not self.labelled:
            return Estimate(math.nan, reason=NO_LABELS, p_value=math.nan if paired else None)
        # No interval is narrower than if every row had been labelled. That keeps it open where models never differ.
        least = super().estimate(metric, index, level)
        if least.method is None:
            return least
        floor, ceiling = self._influence(metric, index, self.sample.models[0]).bounds
        floor, ceiling = (floor - ceiling, ceiling - floor) if paired else (floor, ceiling)
        spread = self._spread(metric, index)
        low, high = spread.limits(level) if spread else (floor, ceiling)
        p_value = max(least.p_value or 0, spread.p_value if spread else 1) if paired else None
        method = f"paired {METHOD}" if paired else METHOD
        return self._widened(least, max(floor, low), min(ceiling, high), method, p_value)

    def share(self, part: Array, whole: Array, least: Estimate) -> Estimate:
        """The share that some cells of `cell_draws` have of others. `least` is as if every row had a true label."""
        if not self.labelled:
            return Estimate(math.nan, reason=NO_LABELS)
        if least.method is None:
            return least
        _, weights = self.cell_draws
        with np.errstate(all="ignore"):
            spread = Spread.of(weights[:, part].sum(axis=1) / weights[:, whole].sum(axis=1), least.value)
        low, high = spread.limits(self.sample.options.level) if spread else (0, 1)
        return self._widened(least, max(0, low), min(1, high), METHOD, None)

    def _widened(self, least: Estimate, low: float, high: float, method: str, p_value: float | None) -> Estimate:
        low, high = min(low, least.low), max(high, least.high)
        doubt = self.sample.uneven_labelling or self.sample.strata.uneven_weights or least.reason
        return revised(least, low=low, high=high, method=method, p_value=p_value, reason=doubt, reliable=not doubt)

    def class_estimates(self, metric: Metric, indexes: Sequence[int]) -> list[Estimate]:
        return [self.estimate(metric, index) for index in indexes]

    def exact_estimate(self, metric: Metric, index: int | None, level: float) -> Estimate | None:
        return None

    def paired_noise(self, metric: Metric, index: int | None) -> tuple[float, float, int | None]:
        """A true label moves the difference as far as all the rows that it stands for."""
        variance, step, _ = super().paired_noise(metric, index)
        spread = self._spread(metric, index)
        return max(variance, spread.variance if spread else 0), step * self.sample.state.n / self.labelled, None

    def rows_needed(self, metric: Metric, index: int | None, rows: int, shrink: float, level: float) -> int | None:
        """It is true labels that would narrow the interval, and more rows without them would hardly help."""
        return None

    @cached_property
    def small_classes(self) -> str | None:
        if not self.small.any():
            return None
        return f"it averages over classes with fewer than {FEWEST_ROWS} true labels ({self._named(self.small)})"

    def _spread(self, metric: Metric, index: int | None) -> Spread | None:
        if (metric, index) not in self._spreads:
            with np.errstate(all="ignore"):
                *first, last = self._draws(metric, index)
            self._spreads[metric, index] = Spread.of(last - sum(first), self.value(metric, index))
        return self._spreads[metric, index]

    def _draws(self, metric: Metric, index: int | None) -> list[Array]:
        """Of each model's value."""
        if isinstance(metric, ClassRatio):
            assert index is not None
            return list(map(metric.values, class_draws(self.sample.strata, index, self.sample.pred_keys)[2]))
        keys, weights = self.cell_draws
        if isinstance(metric, Summed):
            return [self._summed_draws(metric, model) for model in self.sample.models]
        if isinstance(metric, CellMean):
            possible = self.sample.as_counted(Table(keys, {}))
            values = (metric.formula(Cells(possible, model)) for model in self.sample.models)
            return [weights @ own / weights.sum(axis=1) for own in values]
        tables = (Table(keys, {"weight": drawn, "square": drawn * drawn}) for drawn in weights[:MOST_CALLS])
        samples = list(map(self.sample.as_counted, tables))
        return [
            np.array([Analysis(replace(each, models=(model,))).value(metric) for each in samples])
            for model in self.sample.models
        ]

    @cached_property
    def cell_draws(self) -> tuple[dict[str, Array], Array]:
        """The keys of every cell that may have rows, and a row of their weights for each draw."""
        return cell_draws(self.sample.outcomes, self.sample.pred_keys)

    def _summed_draws(self, metric: Summed, model: int) -> Array:
        (keys, weights), size = self.cell_draws, len(self.sample.classes)
        truth, pred = keys["truth"], keys[of_model("pred", model)]
        counts = replace(
            self.labels[model].cells.counts,
            tp=summed(weights[:, truth == pred], truth[truth == pred], size),
            support=summed(weights, truth, size),
            predicted=summed(weights, pred, size),
            n=weights.sum(axis=1, keepdims=True),
        )
        return np.ravel(metric.formula(counts, lambda term: term.sum(axis=-1, keepdims=True)))
