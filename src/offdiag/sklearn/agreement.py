"""The confusion matrix, and the metrics that judge all of it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from offdiag.arrays import Array, sum_by
from offdiag.metrics import overall, per_class
from offdiag.metrics.counts import Counts
from offdiag.sklearn.columns import read_labels
from offdiag.sklearn.exceptions import warn, warn_undefined
from offdiag.sklearn.label_counts import LabelPairs, count_labels, count_single_label
from offdiag.sklearn.parameters import expect, expect_choice, expect_flag, is_nan, within


def accuracy_score(y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None) -> float:
    """The share of rows predicted rightly, or their number. A multilabel row must match in full."""
    expect_flag("normalize", normalize)
    counted = count_labels(y_true, y_pred, sample_weight)
    amounts = counted.amounts
    right = float((amounts * counted.right).sum())
    return right / float(amounts.sum()) if normalize else right


def confusion_matrix(
    y_true: Any, y_pred: Any, *, labels: Any = None, sample_weight: Any = None, normalize: str | None = None
) -> Array:
    """Counts with the truth in rows. `normalize` divides by each "true" row, "pred" column, or "all"."""
    expect_choice("normalize", normalize, (None, "true", "pred", "all"))
    pairs = _matrix_pairs(y_true, y_pred, labels, sample_weight)
    size = len(pairs.classes)
    matrix = sum_by(pairs.truth * size + pairs.pred, pairs.amounts, size * size).reshape(size, size)
    if normalize is None:
        return matrix
    with np.errstate(all="ignore"):
        totals = matrix.sum(axis={"true": 1, "pred": 0}.get(normalize), keepdims=True)
        shares: Array = np.nan_to_num(matrix / totals, copy=False)
    return shares


def balanced_accuracy_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None, adjusted: bool = False) -> float:
    """The mean recall of the classes that have rows. `adjusted` rescales it so that chance is 0."""
    expect_flag("adjusted", adjusted)
    found, rows = per_class.recall.formula(_matrix_pairs(y_true, y_pred, None, sample_weight).counts)
    present = rows != 0
    if not present.all():
        warn("Some classes have no true rows, so balanced accuracy leaves them out of its mean.")
    recalls = found[present] / rows[present]
    chance = 1 / len(recalls) if adjusted else 0.0
    return float((recalls.mean() - chance) / (1 - chance))


def matthews_corrcoef(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Matthews' correlation, and 0 where the truth or the predictions hold one class."""
    k = _as_floats(_matrix_pairs(y_true, y_pred, None, sample_weight).counts)
    if min(np.count_nonzero(k.support), np.count_nonzero(k.predicted)) < 2:
        return 0.0
    return float(overall.mcc.formula(k, np.sum))


def cohen_kappa_score(
    y1: Any,
    y2: Any,
    *,
    labels: Any = None,
    weights: str | None = None,
    sample_weight: Any = None,
    replace_undefined_by: float = math.nan,
) -> float:
    """Agreement beyond chance. With "linear" or "quadratic" `weights`, near misses cost less."""
    expect_choice("weights", weights, (None, "linear", "quadratic"))
    fallback = replace_undefined_by
    expect(is_nan(fallback) or within(fallback, -1, 1), "replace_undefined_by", fallback, "from -1 to 1, or NaN")
    pairs = _matrix_pairs(y1, y2, labels, sample_weight, "y1")
    k = _as_floats(pairs.counts)
    if not k.n or np.count_nonzero((k.support != 0) | (k.predicted != 0)) < 2:
        warn_undefined(
            f"Kappa has no value, because the rows counted hold fewer than two classes. It is given as "
            f"{fallback}; replace_undefined_by sets that."
        )
        return fallback
    if weights is None:
        return float(overall.kappa.formula(k, np.sum))
    power = 1 if weights == "linear" else 2
    observed = np.abs(pairs.truth - pairs.pred.astype(np.float64)) ** power @ pairs.amounts
    return float(1 - k.n * observed / (k.support @ overall.distance_to_all(k.predicted, power)))


def _matrix_pairs(y_true: Any, y_pred: Any, labels: Any, sample_weight: Any, name: str = "y_true") -> LabelPairs:
    pairs = count_single_label(y_true, y_pred, sample_weight)
    if labels is not None:
        pairs = pairs.among(read_labels(labels), name)
    if len(pairs.classes) == 1:
        warn("There is only one class, so the confusion matrix is 1 by 1. Pass labels= to include the others.")
    return pairs


def _as_floats(k: Counts) -> Counts:
    """Products of counts overflow integers, and float32 weights add up too roughly for the total."""
    tp, support, predicted = (term.astype(np.float64) for term in (k.tp, k.support, k.predicted))
    return Counts(tp, support, predicted, support.sum())
