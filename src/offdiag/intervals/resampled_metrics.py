"""One model's metrics on a batch of resamples. A resample changes only weights, so scores are sorted once for all."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.resampling import Resamples
from offdiag.intervals.scores import ScoreEvidence
from offdiag.lazy import cached_property
from offdiag.metrics import kinds
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts
from offdiag.tally.binning import confidence_bins
from offdiag.tally.ranking import Slotted
from offdiag.tally.sample import Sample

# Gives a metric's value on each resample. With no class named, a per-class metric gives a column for each class.
Measure = Callable[[Resamples], Array]


class ResampledMetrics:
    def __init__(self, sample: Sample, model: int) -> None:
        self._sample, self._cells, self._scores = sample, Cells(sample, model), ScoreEvidence(sample, model)
        # What several metrics need of the latest batch.
        self._batch: Resamples | None = None
        self._shared: dict[Any, Any] = {}

    def measure(self, metric: kinds.Metric, index: int | None) -> Measure | None:
        """None for a kind of metric that needs each resample as a sample of its own."""
        match metric:
            case kinds.ClassRatio():
                chosen = slice(self._sample.classes.real) if index is None else index
                return lambda batch: metric.values(self._counts(batch))[chosen].T
            case kinds.Summed():
                return partial(self._summed, metric)
            case kinds.CellMean():
                return _mean(metric.formula(self._cells), self._cells.known_labels if metric.over_labels else None)
            case kinds.Ranking() if index is not None:
                return partial(self._of_class, metric, index)
            case kinds.Ranking():
                every = range(self._sample.classes.real)
                return lambda batch: np.column_stack([self._of_class(metric, at, batch) for at in every])
            case kinds.RankingAverage():
                return self._ranking_average(*metric.of)
            case kinds.Calibration():
                return self._calibration_error(metric.bins)
            case kinds.ScoreMean() if scored := self._scores.scored:
                return _mean(metric.formula(getattr(scored, metric.needs)()), scored.known_labels)
            case kinds.TopLabels() if scored := self._scores.scored:
                part, whole = metric.formula(*scored.top_labels(metric.k))
                return _mean(share(part, whole), whole > 0)
        return None

    def _once(self, batch: Resamples, key: Any, work: Callable[[], Any]) -> Any:
        if batch is not self._batch:
            self._batch, self._shared = batch, {}
        if key not in self._shared:
            self._shared[key] = work()
        return self._shared[key]

    def _counts(self, batch: Resamples) -> Counts:
        """With a row for each class and a column for each resample."""
        return self._once(batch, "counts", lambda: _side_by_side(list(map(self._cells._margins, batch.mass))))  # type: ignore[no-any-return]

    def _summed(self, metric: kinds.Summed, batch: Resamples) -> Array:
        counts = self._counts(batch)
        values: Array = metric.formula(counts, lambda term: term.sum(axis=0))
        # Sentences with no span at all, true or predicted, are no failure.
        return np.where(counts.averaged.any(axis=0), values, np.nan) if self._sample.layout.spans else values

    def _calibration_error(self, bins: int) -> Measure:
        if self._sample.task.decides_each_label:
            labels = self._scores.binned_labels(bins)
            rows, where, gaps, sizes = labels.row, labels.bin, labels.true - labels.stated, labels.labels
            return lambda batch: np.array([_error(where, x * gaps) / (x * sizes).sum() for x in batch.mass[:, rows]])
        stated, right, _ = self._scores.calibration
        where, gaps = confidence_bins(stated, bins).astype(np.intp), right - stated
        return lambda batch: np.array([_error(where, mass * gaps) / mass.sum() for mass in batch.mass])

    def _of_class(self, metric: kinds.Ranking, index: int, batch: Resamples) -> Array:
        return self._ranked(metric, index, batch)[0]  # type: ignore[no-any-return]

    def _ranked(self, metric: kinds.Ranking, index: int, batch: Resamples) -> Array:
        ranking = self._scores.ranking
        if index not in ranking._column_of:
            return np.full((2, len(batch.factors)), np.nan)
        return self._once(batch, (metric, index), lambda: _judged(metric, [ranking._ranking_of(index)], batch.mass))  # type: ignore[no-any-return]

    def _ranking_average(self, metric: kinds.Ranking, how: kinds.Average) -> Measure:
        ranking, classes = self._scores.ranking, self._sample.classes
        chosen = [index for index in ranking._column_of if classes.included[index]]
        if -1 in ranking._column_of.values() and (metric.pairwise or how == "micro"):
            # One column ranks both classes equally well.
            return partial(self._of_class, metric, classes.positive or 0)
        if how == "micro":
            pooled = ranking._pooled(sorted(ranking._column_of[index] for index in chosen))
            return lambda batch: _judged(metric, pooled, batch.mass)[0]
        return partial(self._mean_over, metric, chosen, how)

    def _mean_over(self, metric: kinds.Ranking, indexes: list[int], how: kinds.Average, batch: Resamples) -> Array:
        if how == "ovo":
            balanced = np.array([self._balanced(mass) for mass in batch.mass])
            each = [_judged(metric, [self._scores.ranking._ranking_of(at)], balanced) for at in indexes]
        else:
            each = [self._ranked(metric, at, batch) for at in indexes]
        values, positives = np.reshape(each, (len(indexes), 2, len(batch.factors))).transpose(1, 0, 2)
        weights = ~np.isnan(values) * (positives if how == "weighted" else 1.0)
        if how == "custom":
            weights *= self._importance[indexes, None]
        return (np.nan_to_num(values) * weights).sum(axis=0) / weights.sum(axis=0)  # type: ignore[no-any-return]

    def _balanced(self, mass: Array) -> Array:
        """With every class given the same total weight."""
        truth, classes = self._sample.row_classes, self._sample.classes
        return mass * share(classes.included, np.bincount(truth, mass, len(classes)))[truth]

    @cached_property
    def _importance(self) -> Array:
        classes = self._sample.classes
        return classes.spread("class_weight", self._sample.options.class_weight or (), 1.0, classes.included)


def _side_by_side(each: list[Counts]) -> Counts:
    first = each[0]
    names = ("tp", "support", "predicted", "n", *(() if first.unknown is None else ("unknown",)))
    stacked: dict[str, Any] = {name: np.array([getattr(own, name) for own in each]).T for name in names}
    return replace(first, **stacked, included=first.included[:, None], importance=np.reshape(first.importance, (-1, 1)))


def _mean(values: Array, sizes: Array | None) -> Measure:
    """Of each entry's value. `sizes` multiply the entries' weights."""
    values = values.astype(float)

    def measure(batch: Resamples) -> Array:
        mass = batch.mass if sizes is None else batch.mass * sizes
        # Unlike a matrix product, this rounds alike with any number of threads.
        return np.einsum("ij,j->i", mass, values) / mass.sum(axis=1)  # type: ignore[no-any-return]

    return measure


def _error(bins: Array, gaps: Array) -> float:
    return float(np.abs(np.bincount(bins, gaps)).sum())


def _judged(metric: kinds.Ranking, rankings: list[Slotted], masses: Array) -> Array:
    """Two rows: for each resample the metric of these rankings, pooled; and the weight of the positives."""
    found = np.array([[math.nan], [0.0]]).repeat(len(masses), axis=1)
    for at, mass in enumerate(masses if rankings else ()):
        negatives, positives = rankings[0].sides(mass)
        for ranking in rankings[1:]:
            more = ranking.sides(mass)
            negatives += more[0]
            positives += more[1]
        if (weight := positives.sum()) and (negatives.any() or not metric.pairwise):
            found[:, at] = metric.formula(negatives, positives, 1.0).value, weight
    return found
