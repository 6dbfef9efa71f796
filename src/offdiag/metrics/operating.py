"""Any label metric of one class against the rest, at many thresholds at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.kernels.threads import row_blocks
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio, Metric, Summed, UserMetric
from offdiag.metrics.registry import lookup
from offdiag.tally.classes import negative_class

YOUDEN = "youden"
# Between two classes, the weighted kappas are plain kappa.
_SAME_AS = {"kappa_linear": "kappa", "kappa_quadratic": "kappa"}


def require_labels(metric: Metric) -> None:
    if metric.needs != "labels":
        raise InputError(
            f"{metric.name} does not depend on the threshold. Name a label metric, such as f1, or 'youden'."
        )


@dataclass(frozen=True)
class Points:
    """The 2x2 matrix at each of several thresholds."""

    tp: Array
    fp: Array
    positives: float
    negatives: float

    def at(self, chosen: slice | list[int]) -> Points:
        return Points(self.tp[chosen], self.fp[chosen], self.positives, self.negatives)

    def cells(self) -> Array:
        """tn, fp, fn and tp, one row each."""
        return np.array([self.negatives - self.fp, self.fp, self.positives - self.tp, self.tp])


@dataclass(frozen=True)
class TwoByTwo:
    """The options that bear on a 2x2 matrix."""

    # The price of tn, fp, fn and tp.
    prices: tuple[float, ...] | None
    # Of the negative and the positive class, for averages.
    included: Array
    importance: Array

    @classmethod
    def of(cls, cells: Cells) -> TwoByTwo:
        classes, options, k = cells.sample.classes, cells.sample.options, cells.counts
        if classes.positive is None:
            priced = options.costs and cells.sample.task.decides_each_label
            return cls((0, cells.prices["fp"], cells.prices["fn"], 0) if priced else None, np.ones(2), np.ones(2))
        pair = [negative_class(classes.labels, classes.positive_label, options), classes.positive]
        prices = tuple(cells.prices.get((t, p), float(t != p)) for t in pair for p in pair) if options.costs else None
        return cls(prices, k.included[pair], (k.importance * np.ones(len(classes)))[pair])

    def values(self, name: str, points: Points) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.concatenate([self._values(name, points.at(block)) for block in row_blocks(len(points.tp), 16)])

    def _values(self, name: str, points: Points) -> Array:
        if name == YOUDEN:
            return points.tp / points.positives - points.fp / points.negatives
        tn, fp, fn, tp = cells = points.cells()
        n, metric = points.positives + points.negatives, lookup(_SAME_AS.get(name, name))
        prices = {"accuracy": (1, 0, 0, 1), "hamming_loss": (0, 1, 1, 0), "cost": self.prices}.get(name)
        if prices is not None:
            return np.array(prices) @ cells / n  # type: ignore[no-any-return]
        margins = np.array([tn, tp]), np.array([tn + fp, fn + tp]), np.array([tn + fn, fp + tp])
        counts = Counts(*margins, n, self.included[:, None], self.importance[:, None], 1e-12 * n)
        if isinstance(metric, ClassRatio):
            return metric.values(counts)[1]  # type: ignore[no-any-return]
        if isinstance(metric, Summed):
            return np.asarray(metric.formula(counts, lambda term: term.sum(axis=0)))
        if isinstance(metric, UserMetric) and metric.parameters == ("matrix",):
            return np.array([metric.function(matrix=matrix.reshape(2, 2)) for matrix in cells.T], float)
        if isinstance(metric, UserMetric) and {"y_pred", "sample_weight"} <= set(metric.parameters):
            truth, pred = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
            return np.array([metric.function(y_true=truth, y_pred=pred, sample_weight=own) for own in cells.T], float)
        require_labels(metric)
        hint = "" if metric.built_in else " Write it in terms of tp, fp, fn and tn, or let it take sample_weight."
        raise InputError(f"{name} cannot be worked out from one label's 2x2 matrix.{hint}")
