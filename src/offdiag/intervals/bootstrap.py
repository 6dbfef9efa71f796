"""Percentile limits, from a metric's values on seeded resamples."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.limits import Limits
from offdiag.intervals.resampled_metrics import Measure, ResampledMetrics
from offdiag.intervals.resampling import RESAMPLES, in_fixed_order, resamples
from offdiag.metrics import lookup, selection
from offdiag.metrics.kinds import ClassRatio, Metric, Ranking
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS

# A metric's values are kept for every class at once, unless they would be more than this.
KEPT_VALUES = 10_000_000

# A metric and a class. Of a per-class metric, None is every class.
Question = tuple[Metric, int | None]


class Valuer(Protocol):
    def value(self, metric: Metric, index: int | None = None) -> float: ...


def _table_of(metric: Metric) -> str:
    return "cells" if metric.needs == "labels" else ROWS


class Bootstrap:
    """Of one model, or of the second minus the first. `valuer` makes what gives any metric of one sample."""

    def __init__(self, sample: Sample, valuer: Callable[[Sample], Valuer]) -> None:
        self._sample, self._valuer = sample, valuer
        self._values: dict[Question, Array] = {}

    def limits(self, metric: Metric, index: int | None, level: float, centre: float | None) -> Limits:
        """Resampling adds to a biased estimate's bias, so the limits can be moved to a `centre`."""
        values = self.values(metric, index)
        values = values[np.isfinite(values)]
        if not len(values):
            return -math.inf, math.inf
        shift = 0.0 if centre is None else centre - float(values.mean())
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
        return low + shift, high + shift

    def values(self, metric: Metric, index: int | None) -> Array:
        """On each resample."""
        question = self._question(metric, index)
        if question not in self._values:
            with np.errstate(divide="ignore", invalid="ignore"):
                self._answer(question)
        values = self._values[question]
        return values if values.ndim == 1 else values[:, index]

    def _question(self, metric: Metric, index: int | None) -> Question:
        classes = self._sample.classes.real
        together = isinstance(metric, ClassRatio) or (isinstance(metric, Ranking) and classes > 2)
        return metric, None if together and classes * RESAMPLES <= KEPT_VALUES else index

    def _companions(self, asked: Question) -> list[Question]:
        """Those likely to be asked next: the rest of the headline, or else of the JSON. They share the draws."""
        sample, classes = self._sample, self._sample.classes
        for_json = [*selection.recorded(sample), *selection.table_metrics(sample), "roc_auc", "average_precision"]
        for names, indexes in ((selection.headline(sample), [classes.positive]), (for_json, [0, 1][: classes.real])):
            metrics = [x for x in map(lookup, names) if _table_of(x) == _table_of(asked[0])]
            questions = [
                self._question(metric, index)
                for metric in metrics
                if not selection.obstacle(metric, sample)
                for index in (indexes if metric.averages else [None])
            ]
            if asked in questions:
                return [question for question in questions if question not in self._values]
        return []

    def _answer(self, asked: Question) -> None:
        name = _table_of(asked[0])
        sample = in_fixed_order(self._sample, name)
        models = [ResampledMetrics(sample, model) for model in sample.models]
        if (own := _measure(models, asked)) is None:
            each = (one for batch in resamples(sample, name) for one in batch.samples())
            self._values[asked] = np.array([self._valuer(one).value(*asked) for one in each])
            return
        measures = {asked: own}
        for question in self._companions(asked):
            if question not in measures and (measure := _measure(models, question)):
                measures[question] = measure
        found = [[measure(batch) for measure in measures.values()] for batch in resamples(sample, name)]
        self._values.update(zip(measures, map(np.concatenate, zip(*found, strict=True)), strict=True))


def _measure(models: list[ResampledMetrics], question: Question) -> Measure | None:
    *first, last = (model.measure(*question) for model in models)
    if last is None or not first or (baseline := first[0]) is None:
        return last
    return lambda batch: last(batch) - baseline(batch)
