"""Precision, recall and F-beta, class by class and averaged."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed, quoted
from offdiag.metrics import per_class
from offdiag.metrics.counts import Counts
from offdiag.sklearn.columns import read_labels
from offdiag.sklearn.exceptions import warn, warn_undefined
from offdiag.sklearn.label_counts import LabelMatrices, LabelPairs, count_labels
from offdiag.sklearn.parameters import (
    AVERAGES,
    expect,
    expect_choice,
    expect_flag,
    expect_label,
    expect_zero_division,
    within,
)

MEASURES = ("precision", "recall", "f-score")
LACKING = {"precision": "predicted", "recall": "true", "f-score": "true or predicted"}


def multilabel_confusion_matrix(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, labels: Any = None, samplewise: bool = False
) -> Array:
    """[[tn, fp], [fn, tp]] for each class against the rest, or for each multilabel row if `samplewise`."""
    expect_flag("samplewise", samplewise)
    chosen = None if labels is None else read_labels(labels)
    k = _counts(count_labels(y_true, y_pred, sample_weight), chosen, by_row=samplewise)
    return np.stack([k.tn, k.fp, k.fn, k.tp], axis=1).reshape(-1, 2, 2)


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = MEASURES,
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta and support for each class; or, given `average`, three floats and None."""
    expect(within(beta, 0, math.inf), "beta", beta, "a number, zero or more")
    expect_label(pos_label)
    expect_choice("average", average, (*AVERAGES, "binary"))
    expect(isinstance(warn_for, list | tuple | set), "warn_for", warn_for, "a list, a tuple or a set")
    expect_zero_division(zero_division)
    chosen = None if labels is None else read_labels(labels)
    counted = count_labels(y_true, y_pred, sample_weight)
    if average == "binary":
        chosen = _positive(counted, pos_label)
    elif pos_label not in (None, 1):
        warn(
            f"pos_label={quoted(pos_label)} has no effect with average={average!r}. To score that class alone, "
            f"pass labels=[{quoted(pos_label)}]."
        )
    return measure(counted, chosen, average, zero_division, beta, warn_for)


def precision_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Of the rows predicted as a class, the share that truly are. An array if `average` is None."""
    return _single("precision", locals())


def recall_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Of the rows that truly are a class, the share found. An array if `average` is None."""
    return _single("recall", locals())


def f1_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """The harmonic mean of precision and recall. An array if `average` is None."""
    return _single("f-score", locals())


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """Like `f1_score`, with recall `beta` times as important as precision."""
    return _single("f-score", locals())


def _single(name: str, arguments: dict[str, Any]) -> Any:
    return precision_recall_fscore_support(**arguments, warn_for=(name,))[MEASURES.index(name)]


def measure(
    counted: LabelPairs | LabelMatrices,
    labels: Array | None,
    average: str | None,
    zero_division: str | float,
    beta: float = 1,
    warn_for: Collection[str] = MEASURES,
) -> tuple[Any, Any, Any, Array | None]:
    """`precision_recall_fscore_support` on rows that are already counted."""
    k = _counts(counted, labels, by_row=average == "samples")
    # Added up as scikit-learn does, since its report prints a weighted support with every digit.
    terms = [k.tp, k.tp + k.fn, k.tp + k.fp]
    tp, support, predicted = [term.sum(keepdims=True) for term in terms] if average == "micro" else terms
    k = Counts(tp, support, predicted, k.n)

    def divide(name: str, part: Array, whole: Array) -> Array:
        values = np.full(len(part), 0.0 if isinstance(zero_division, str) else float(zero_division))
        np.divide(part, whole, out=values, where=whole != 0)
        if zero_division == "warn" and name in warn_for and not whole.all():
            things, lacked = ("rows", "labels") if average == "samples" else ("classes", "rows")
            where = f"{things} with no {LACKING[name]} {lacked}"
            warn_undefined(f"{name.capitalize()} is 0/0 for {where}, and counts as 0. Set zero_division to choose.")
        return values

    precision = divide("precision", *per_class.precision.formula(k))
    recall = divide("recall", *per_class.recall.formula(k))
    if beta in (0, math.inf):
        f_score = recall if beta else precision
    else:
        ratio = float(beta) ** 2
        f_score = divide("f-score", (1 + ratio) * tp, ratio * support + predicted)
    if average is None:
        return precision, recall, f_score, support
    weights = {"weighted": support, "samples": counted.weights}.get(average)
    return _mean(precision, weights), _mean(recall, weights), _mean(f_score, weights), None


def _mean(values: Array, weights: Array | None) -> float:
    """NaN is left out, and weights that add up to nothing count alike."""
    known = ~np.isnan(values)
    if not known.any():
        return math.nan
    if weights is not None and weights[known].sum():
        return float(np.average(values[known], weights=weights[known]))
    return float(np.nanmean(values))


def _counts(counted: LabelPairs | LabelMatrices, labels: Array | None, *, by_row: bool) -> Counts:
    if not by_row:
        return counted.by_class(labels)
    if isinstance(counted, LabelPairs):
        raise InputError("Scoring each row on its own needs multilabel matrices, and these rows have one class each.")
    return counted.by_row(labels)


def _positive(counted: LabelPairs | LabelMatrices, pos_label: Any) -> Array:
    multilabel = isinstance(counted, LabelMatrices)
    if multilabel or len(counted.classes) > 2:
        found = "the data is multilabel" if multilabel else f"there are {len(counted.classes):,} classes"
        choices = AVERAGES if multilabel else AVERAGES[:-1]
        raise InputError(f"average='binary' needs two classes, but {found}. Pass average= as one of {listed(choices)}.")
    require_known(pos_label, counted.classes)
    return np.array([pos_label])


def require_known(pos_label: Any, classes: Array) -> None:
    """With one class in sight, the positive one may just be absent."""
    if len(classes) == 2 and pos_label not in classes.tolist():
        raise InputError(f"pos_label is {quoted(pos_label)}, but the classes are {listed(classes)}. Pass one of them.")
