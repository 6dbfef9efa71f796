"""The ROC and precision-recall curves."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed
from offdiag.inputs.coding import Coded
from offdiag.inputs.scores import default_positive
from offdiag.sklearn.columns import Indicator, read_numbers, read_target, read_weights
from offdiag.sklearn.exceptions import warn, warn_undefined
from offdiag.sklearn.parameters import expect_flag, expect_label
from offdiag.tally.ranking import Sweep, sweep


def roc_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = True
) -> tuple[Array, Array, Array]:
    """False positive rates, true positive rates and their thresholds, which fall from infinity."""
    expect_flag("drop_intermediate", drop_intermediate)
    points = _read_curve(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        points = _thinned(points, _bends(points.fp) | _bends(points.tp))
    return (
        _rate(points.fp, "negative", "false"),
        _rate(points.tp, "positive", "true"),
        np.concatenate([[np.inf], points.thresholds], dtype=np.float64),
    )


def precision_recall_curve(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None, drop_intermediate: bool = False
) -> tuple[Array, Array, Array]:
    """Precisions, recalls and their rising thresholds. A last point, precision 1 at recall 0, has none."""
    expect_flag("drop_intermediate", drop_intermediate)
    points = _read_curve(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        rises = points.tp[1:] != points.tp[:-1]
        points = _thinned(points, rises[1:] | rises[:-1])
    if not points.positives:
        warn("y_true has no positive rows, so recall is given as 1 at every threshold.")
    recall = points.tp / points.positives if points.positives else np.ones(len(points.tp))
    return np.append(precisions(points)[::-1], 1.0), np.append(recall[::-1], 0.0), points.thresholds[::-1]


def precisions(points: Sweep) -> Array:
    flagged = points.tp + points.fp
    result: Array = np.divide(points.tp, flagged, out=np.zeros(len(flagged)), where=flagged != 0)
    return result


def swept(scores: Array, hit: Array, weights: Array | None) -> Sweep:
    """A row of weight 0 gives no threshold."""
    if weights is None:
        return sweep(scores, hit)
    if not weights.all():
        kept = weights != 0
        scores, hit, weights = scores[kept], hit[kept], weights[kept]
    return sweep(scores, hit, weights.astype(np.float64, copy=False))


def rows_of(truth: Coded, label: Any) -> Array:
    """Which rows have this label, if any has."""
    classes = truth.values.tolist()
    hit: Array = truth.codes == (classes.index(label) if label in classes else -1)
    return hit


def one_column(scores: Array) -> Array:
    if scores.ndim == 2 and scores.shape[1] != 1:
        raise InputError(
            f"y_score has shape {scores.shape}, but two classes take one score a row. Pass the positive class's "
            f"column, such as y_score[:, 1]."
        )
    return scores.reshape(-1)


def _read_curve(y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any) -> Sweep:
    expect_label(pos_label)
    column = read_target(y_true, "y_true")
    if isinstance(column, Indicator):
        raise InputError("y_true is a multilabel matrix, but a curve is for one label. Pass one column at a time.")
    truth = column.coded()
    positive = default_positive(truth.values.tolist()) if pos_label is None else pos_label
    if positive is None:
        raise InputError(f"The labels ({listed(truth.values)}) do not say which is positive. Pass pos_label=.")
    scores = one_column(read_numbers(y_score, "y_score", len(column)))
    return swept(scores, rows_of(truth, positive), read_weights(sample_weight, len(column), column_vector=True))


def _bends(totals: Array) -> Array:
    steps = np.diff(totals)
    result: Array = steps[1:] != steps[:-1]
    return result


def _thinned(points: Sweep, inner: Array) -> Sweep:
    """The two ends, and those of the points between them that are marked."""
    kept = np.ones(len(points.tp), bool)
    kept[1:-1] = inner
    at = kept.nonzero()[0]
    return Sweep(points.thresholds[at], points.tp[at], points.fp[at])


def _rate(totals: Array, side: str, name: str) -> Array:
    if totals[-1] <= 0:
        warn_undefined(f"y_true has no {side} rows, so the {name} positive rate is NaN.")
        return np.full(len(totals) + 1, np.nan)
    rates = np.zeros(len(totals) + 1)
    np.divide(totals, totals[-1], out=rates[1:])
    return rates
