"""The label metrics that judge the whole matrix."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from offdiag.arrays import Array, share
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Counts, Sizes, Total, averaged_step, effective_rows
from offdiag.metrics.grades import grades_of
from offdiag.metrics.kinds import CellMean, CellRatio, Summed
from offdiag.metrics.registry import declare
from offdiag.tally.tasks import OneLabel

ONE_CLASS = "the truth and the predictions hold only one class"


@declare(CellMean)
def accuracy(cells: Cells) -> Array:
    """The share of rows predicted rightly. In a multilabel task every label must match."""
    return cells.right


def _recall_step(sizes: Sizes) -> float:
    rows = effective_rows(sizes.counts.support, sizes.squares.support)
    return averaged_step(sizes.counts.supported, rows, sizes.total)


@declare(Summed, step=_recall_step, class_average=True, suits=OneLabel, undefined="no included class has rows")
def balanced_accuracy(k: Counts, total: Total) -> Any:
    """The mean recall of the classes that have rows."""
    return total(share(k.tp, k.support) * k.supported) / total(k.supported)


def _agreement(k: Counts, total: Total) -> Any:
    """n times the hits, less those expected by chance, in a form that does not cancel when n is huge."""
    return total(k.tp * k.tn - k.fp * k.fn)


def _least_agreement(k: Counts, total: Total) -> Any:
    fewest_hits = max(0.0, float((k.support + k.predicted).max() - k.n))
    return k.n * fewest_hits - total(k.support * k.predicted)


def _mcc_scale(k: Counts, total: Total) -> Any:
    return np.sqrt(total(k.snapped(k.support) * k.negatives)) * np.sqrt(total(k.snapped(k.predicted) * k.rejected))


def _mcc_step(sizes: Sizes) -> float:
    k, total, row = sizes.counts, sizes.total, sizes.row
    spreads = total(k.support * k.negatives) / k.n**2, total(k.predicted * k.rejected) / k.n**2
    return row / math.sqrt(max(spreads[0], row) * max(spreads[1], row))


@declare(
    Summed,
    low=-1.0,
    step=_mcc_step,
    floor=lambda k, total: _least_agreement(k, total) / _mcc_scale(k, total),
    suits=OneLabel,
    undefined="the truth, or the predictions, hold only one class",
)
def mcc(k: Counts, total: Total) -> Any:
    """Matthews' correlation between truth and prediction. 0 is chance."""
    return _agreement(k, total) / _mcc_scale(k, total)


def _kappa_scale(k: Counts, total: Total) -> Any:
    return total(k.snapped(k.support) * k.rejected)


@declare(
    Summed,
    low=-1.0,
    step=lambda sizes: min(1.0, sizes.row * sizes.counts.n**2 / _kappa_scale(sizes.counts, sizes.total)),
    floor=lambda k, total: _least_agreement(k, total) / _kappa_scale(k, total),
    suits=OneLabel,
    undefined=ONE_CLASS,
)
def kappa(k: Counts, total: Total) -> Any:
    """Cohen's kappa: agreement beyond chance. 0 is chance."""
    return _agreement(k, total) / _kappa_scale(k, total)


def distance_to_all(mass: Array, power: int, grades: Array | None = None) -> Array:
    """For each class, the sum over all classes of their mass times their distance to this power.

    The classes stand at `grades`, or by default one step apart.
    """
    at = np.arange(len(mass), dtype=float) if grades is None else grades
    at = at - (at @ mass) / mass.sum()
    if power == 2:
        return at * at * mass.sum() + (at * at) @ mass  # type: ignore[no-any-return]
    rising = at.argsort()
    at, mass = at[rising], mass[rising]
    distances = at * (2 * mass.cumsum() - mass.sum()) - 2 * (at * mass).cumsum() + at @ mass
    return distances[rising.argsort()]  # type: ignore[no-any-return]


def _weighted_kappa(cells: Cells, removed: Array, power: int) -> tuple[float, Array, float]:
    k, mass, sample = cells.counts, cells.table.mass, cells.sample
    grades = grades_of(sample.classes.labels.tolist(), sample.options, sample.state.orders)
    if grades is None or k.predicted[np.isnan(grades)].any() or np.count_nonzero(k.support + k.predicted) < 2:
        return math.nan, removed, 1.0
    grades = np.nan_to_num(grades)
    distance = np.abs(grades[cells.truth] - grades[cells.pred]) ** power
    to_predicted, to_true = distance_to_all(k.predicted, power, grades), distance_to_all(k.support, power, grades)
    observed, expected = distance @ mass, k.support @ to_predicted
    expected_after = expected - removed * (to_predicted[cells.truth] + to_true[cells.pred] - removed * distance)
    expected_after[expected_after < 1e-12 * expected] = np.nan
    after = 1 - (k.n - removed) * (observed - removed * distance) / expected_after
    by_chance = expected / k.n**2
    typical_error = max(1.0, by_chance, (distance * distance) @ mass / observed if observed else 0.0)
    return 1 - k.n * observed / expected, after, typical_error / by_chance


NO_ORDER = "there is only one class, or a missing prediction has no place in their order"
ORDINAL: dict[str, Any] = {"low": -1.0, "ordinal": True, "suits": OneLabel, "undefined": NO_ORDER}


@declare(CellRatio, **ORDINAL)
def kappa_linear(cells: Cells, removed: Array) -> tuple[float, Array, float]:
    """Kappa for ordered classes, where an error costs its distance."""
    return _weighted_kappa(cells, removed, 1)


@declare(CellRatio, **ORDINAL)
def kappa_quadratic(cells: Cells, removed: Array) -> tuple[float, Array, float]:
    """Kappa for ordered classes, where an error costs its distance squared."""
    return _weighted_kappa(cells, removed, 2)


def _geometric_mean(recalls: Array, k: Counts, total: Total) -> Any:
    logs = np.log(np.where(recalls > 0, recalls, 1)) * k.supported
    return np.exp(total(logs) / total(k.supported)) * (total((recalls <= 0) * k.supported) < 0.5)


def _gmean_step(sizes: Sizes) -> float:
    """A class with no hits pins the value at 0, and a single hit would lift it a long way."""
    k, recalls = sizes.counts, share(sizes.counts.tp, sizes.counts.support)
    lifted = np.where(recalls > 0, recalls, 1 / effective_rows(k.support, sizes.squares.support))
    jump = _geometric_mean(lifted, k, sizes.total) - _geometric_mean(recalls, k, sizes.total)
    return max(_recall_step(sizes), float(jump))


@declare(Summed, step=_gmean_step, class_average=True, suits=OneLabel, undefined="no included class has rows")
def gmean(k: Counts, total: Total) -> Any:
    """The geometric mean of the classes' recalls. It is 0 if any class is never found."""
    return _geometric_mean(share(k.tp, k.support), k, total)


@declare(CellMean, higher_is_better=False, over_labels=True)
def hamming_loss(cells: Cells) -> Array:
    """The share of labels that are wrong. With one label a row it is the error rate."""
    if not cells.sample.task.decides_each_label:
        return ~cells.right
    k = cells.within_rows(excluded_too=True)
    return (k.fp + k.fn) / k.known  # type: ignore[no-any-return]


@declare(CellMean, higher_is_better=False, suits=OneLabel, option="unknown")
def invalid_rate(cells: Cells) -> Array:
    """The share of rows whose answer is missing or is no class, given unknown="wrong" or extract=."""
    return cells.pred >= cells.sample.classes.real


def _cost_bounds(cells: Cells) -> tuple[float, float]:
    task, size, possible = cells.sample.task, len(cells.sample.classes), [0.0, *cells.prices.values()]
    if task.has_class_matrix and sum(true != pred for true, pred in cells.prices) < size * (size - 1):
        possible.append(1.0)  # the cost of an error that has no price
    return min(possible) * task.decisions_a_row, max(possible) * task.decisions_a_row


@declare(CellMean, low=-math.inf, high=math.inf, bounds=_cost_bounds, higher_is_better=False, option="costs")
def cost(cells: Cells) -> Array:
    """The mean cost of a row, given costs=. An error that is not priced costs 1, and a hit 0."""
    if cells.sample.task.decides_each_label:
        k = cells.within_rows(excluded_too=True)
        return k.fp * cells.prices["fp"] + k.fn * cells.prices["fn"]
    pairs = zip(cells.truth.tolist(), cells.pred.tolist(), strict=True)
    return np.array([cells.prices.get(pair, float(pair[0] != pair[1])) for pair in pairs])
