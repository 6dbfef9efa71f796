"""What a threshold is chosen for, worked out at every candidate at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.gates.rules import Rule, parse
from offdiag.kernels.threads import row_blocks
from offdiag.metrics import lookup
from offdiag.metrics.counts import Counts
from offdiag.metrics.kinds import ClassRatio, Opaque, Summed

YOUDEN = "youden"
# Between two classes, the weighted kappas are plain kappa.
_SAME_AS = {"kappa_linear": "kappa", "kappa_quadratic": "kappa"}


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
class Goal:
    name: str
    constraints: tuple[Rule, ...]
    # The price of tn, fp, fn and tp.
    prices: tuple[float, ...] | None
    # Of the negative and the positive class, for averages.
    included: Array
    importance: Array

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
        if isinstance(metric, Opaque) and metric.parameters == ("matrix",):
            return np.array([metric.function(matrix=matrix.reshape(2, 2)) for matrix in cells.T], float)
        if isinstance(metric, Opaque) and {"y_pred", "sample_weight"} <= set(metric.parameters):
            truth, pred = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
            return np.array([metric.function(y_true=truth, y_pred=pred, sample_weight=own) for own in cells.T], float)
        if metric.needs != "labels":
            raise InputError(f"{name} does not depend on the threshold. Name a label metric, such as f1, or 'youden'.")
        hint = " Write it in terms of tp, fp, fn and tn, or let it take sample_weight." * isinstance(metric, Opaque)
        raise InputError(f"{name} cannot be worked out from one label's 2x2 matrix.{hint}")

    def shortfall(self, points: Points) -> Array:
        """How far each point is from meeting the constraints: 0 where it does."""
        total = np.zeros(len(points.tp))
        for rule in self.constraints:
            gap = (rule.bound - self.values(rule.metric.name, points)) * (1 if rule.wants_more else -1)
            met = gap <= 1e-13 if rule.comparison.endswith("=") else gap < -1e-13
            total += np.where(met, 0, np.nan_to_num(gap, nan=1e9).clip(1e-13))
        return total

    def best(self, points: Points) -> tuple[int, bool]:
        """The best point, the first among equals, and whether it meets the constraints. If none does, the nearest."""
        shortfall = self.shortfall(points)
        merit = self.values(self.name, points) * (
            1 if self.name == YOUDEN or lookup(self.name).higher_is_better else -1
        )
        merit = np.where(shortfall <= shortfall.min(), np.nan_to_num(merit, nan=-1e300), -np.inf)
        at = int((merit >= merit.max() - 1e-13 * max(1.0, abs(merit.max()))).argmax())
        return at, not shortfall[at]


def constraints_of(subject_to: str | Sequence[str] | None) -> tuple[Rule, ...]:
    rules = tuple(map(parse, [subject_to] if isinstance(subject_to, str) else subject_to or ()))
    for rule in rules:
        if rule.delta or rule.limit or rule.label or rule.slice:
            raise InputError(
                f"subject_to takes plain rules such as 'precision >= 0.9', and {quoted(rule.text)} is not."
            )
    return rules
