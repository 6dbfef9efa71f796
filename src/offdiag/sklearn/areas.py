"""The areas under the ROC and precision-recall curves."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import Array, offsets_of
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.coding import Coded
from offdiag.inputs.scores import default_positive
from offdiag.sklearn.columns import Indicator, locate, read_labels, read_numbers, read_target, read_weights
from offdiag.sklearn.curves import one_column, precisions, rows_of, swept
from offdiag.sklearn.exceptions import warn, warn_undefined
from offdiag.sklearn.parameters import AVERAGES, expect, expect_choice, expect_label, within
from offdiag.sklearn.per_class import require_known
from offdiag.tally.placements import placements, reached_by_positives
from offdiag.tally.ranking import Sweep

# From one column of scores, which rows are positive, and the weights.
Area = Callable[[Array, Array, Array | None], float]


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """The area under the ROC curve. Of two classes, the greater is the positive one.

    With more, pass `multi_class` as "ovr" or "ovo", and probabilities in sorted class order. `max_fpr` gives
    the area up to that false positive rate, rescaled so that chance is still 0.5.
    """
    expect_choice("average", average, AVERAGES)
    expect(max_fpr is None or (within(max_fpr, 0, 1) and max_fpr), "max_fpr", max_fpr, "above 0 and at most 1")
    expect_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    classes = None if labels is None else read_labels(labels)
    truth, scores, weights = _read(y_true, y_score, sample_weight)
    area = partial(_roc_area, limit=max_fpr or 1)
    if isinstance(truth, Indicator):
        if default_positive(list(truth.values)) is None:
            raise InputError(f"y_true is a matrix of {listed(sorted(truth.values))}. It must hold 0 and 1.")
        return _averaged(area, truth.matrix == 1, scores, weights, average)
    if len(truth.values) <= 2 and (scores.ndim == 1 or scores.shape[1] <= 2):
        return area(one_column(scores), truth.codes == 1, weights)

    if multi_class == "raise":
        raise InputError("There are more than two classes. Pass multi_class='ovr' or multi_class='ovo'.")
    if max_fpr not in (None, 1):
        raise InputError("max_fpr is not for multiclass data. Drop it, or score one class at a time.")
    if scores.ndim != 2 or not np.allclose(1, np.einsum("ij->i", scores, dtype=np.float64)):
        raise InputError("With more than two classes, each row of y_score must be probabilities that add up to 1.")
    if average == "samples" or (average, multi_class) == ("micro", "ovo"):
        raise InputError(f"average={average!r} does not suit multi_class={multi_class!r}. Use 'macro' or 'weighted'.")
    if multi_class == "ovo" and average is None:
        raise NotImplementedError("multi_class='ovo' has no area for each class. Use 'ovr', or an average.")
    columns = _score_columns(truth, classes, scores.shape[1])
    if multi_class == "ovr":
        return _averaged(area, _one_hot(columns, scores.shape[1]), scores, weights, average)
    if weights is not None:
        raise InputError("multi_class='ovo' takes no sample_weight. Use 'ovr', or offdiag.evaluate's roc_auc_ovo.")
    return _pairwise(columns, scores, weighted=average == "weighted")


def average_precision_score(
    y_true: Any, y_score: Any, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Any = None
) -> Any:
    """The mean precision at each positive row's score. With more than two classes, each against the rest."""
    expect_choice("average", average, AVERAGES)
    expect_label(pos_label, optional=False)
    truth, scores, weights = _read(y_true, y_score, sample_weight)
    if isinstance(truth, Coded) and len(truth.values) <= 2:
        require_known(pos_label, truth.values)
        return _precision_area(one_column(scores), rows_of(truth, pos_label), weights)
    if pos_label != 1:
        raise InputError(f"pos_label={quoted(pos_label)} is for two classes. Here each is scored in turn, so drop it.")
    hits = truth.matrix == 1 if isinstance(truth, Indicator) else _one_hot(truth.codes, len(truth.values))
    return _averaged(_precision_area, hits, scores, weights, average)


def _read(y_true: Any, y_score: Any, sample_weight: Any) -> tuple[Coded | Indicator, Array, Array | None]:
    truth = read_target(y_true, "y_true")
    return (
        truth if isinstance(truth, Indicator) else truth.coded(),
        read_numbers(y_score, "y_score", len(truth)),
        read_weights(sample_weight, len(truth), column_vector=True),
    )


def _as_ranked(scores: Array) -> Array:
    """In a type that the kernels take, with the same order and the same ties."""
    if scores.dtype.kind == "f" and scores.itemsize <= 8:
        return scores.astype(np.float64 if scores.itemsize == 8 else np.float32, copy=False)
    if scores.dtype.kind == "f" or max(int(scores.max()), -int(scores.min())) > 2**53:
        scores = np.unique(scores, return_inverse=True)[1]
    return scores.astype(np.float64)


def _roc_area(scores: Array, hit: Array, weights: Array | None, limit: float) -> float:
    if weights is None and limit == 1:
        placed = placements(_as_ranked(scores), hit)
        if placed.positives and placed.negatives:
            return placed.wins / (placed.positives * placed.negatives)
    elif (points := swept(scores, hit, weights)).positives > 0 and points.negatives > 0:
        return _area_up_to(points, limit)
    warn_undefined("ROC AUC needs both positive and negative rows, and y_true lacks one kind, so it is NaN.")
    return math.nan


def _area_up_to(points: Sweep, limit: float) -> float:
    """McClish's standardised partial area, which is the plain area at a limit of 1."""
    fp, tp, edge = np.append(0, points.fp), np.append(0, points.tp), limit * points.negatives
    # Negative weights can make the curve double back. Only the part up to the limit matters.
    inside = int(fp.searchsorted(edge, "right")) if limit < 1 else len(fp)
    if inside < len(fp):
        crossing = slice(inside - 1, inside + 1)
        tp[inside], fp[inside] = np.interp(edge, fp[crossing], tp[crossing]), edge
    widths, tp = np.diff(fp[: inside + 1]), tp[: inside + 1]
    if widths.min() < 0:
        raise InputError("Negative weights make the ROC curve turn back on itself, so it has no area.")
    area = np.einsum("i,i", widths, tp[1:] + tp[:-1]) / (2 * points.positives * points.negatives)
    chance = limit**2 / 2
    return float(area if limit == 1 else (1 + (area - chance) / (limit - chance)) / 2)


def _precision_area(scores: Array, hit: Array, weights: Array | None) -> float:
    if weights is None:
        found, called = reached_by_positives(_as_ranked(scores), hit)
        if len(found):
            return float((-np.diff(found, append=0) * found / called).sum() / found[0])
    elif (points := swept(scores, hit, weights)).positives:
        return max(0.0, float((np.diff(points.tp, prepend=0) * precisions(points)).sum() / points.positives))
    warn("y_true has no positive rows, so average precision is given as 0.")
    return 0.0


def _one_hot(columns: Array, width: int) -> Array:
    # Column-major, since it is read a class at a time.
    hits: Array = (np.arange(width)[:, None] == columns).T
    return hits


def _averaged(area: Area, hits: Array, scores: Array, weights: Array | None, average: str | None) -> Any:
    if scores.shape != hits.shape:
        raise InputError(
            f"y_score has shape {scores.shape}, but it needs a column for each of {hits.shape[1]:,} classes."
        )
    if average == "micro":
        return area(scores.ravel(), hits.ravel(), None if weights is None else weights.repeat(hits.shape[1]))
    importance = None
    if average == "weighted":
        importance = hits.sum(axis=0) if weights is None else np.einsum("ij,i->j", hits, weights, dtype=np.float64)
        if np.isclose(importance.sum(), 0):
            return 0
    if average == "samples":
        scores, hits, weights, importance = scores.T, hits.T, None, weights
    areas = np.array([area(own, hit, weights) for own, hit in zip(scores.T, hits.T, strict=True)])
    if average is None:
        return areas
    # An undefined area spoils the mean only if it has weight.
    return float(np.average(areas if importance is None else np.where(importance, areas, 0), weights=importance))


def _score_columns(truth: Coded, classes: Array | None, width: int) -> Array:
    """Each row's true class, as a column of the scores."""
    classes = truth.values if classes is None else classes
    if len(classes) != width:
        raise InputError(
            f"y_score has {width:,} columns, but there are {len(classes):,} classes ({listed(classes)}). "
            f"Pass labels= with the class of each column."
        )
    if not (classes[1:] > classes[:-1]).all():
        raise InputError(f"labels must be sorted and name each class once, but it is {listed(classes)}.")
    at = locate(truth.values, classes)
    if (at < 0).any():
        raise InputError(f"y_true holds {listed(truth.values[at < 0])}, which labels does not list.")
    return at.take(truth.codes)


def _won_share(positives: Array, negatives: Array) -> float:
    """The share of (positive, negative) pairs in which the positive scores higher. A tie counts as half."""
    both = np.concatenate([positives, negatives])
    return placements(both, np.arange(len(both)) < len(positives)).wins / (len(positives) * len(negatives))


def _pairwise(columns: Array, scores: Array, *, weighted: bool) -> Any:
    """Hand and Till's mean over the pairs of classes that have rows."""
    sizes = np.bincount(columns)
    present, bounds = sizes.nonzero()[0], offsets_of(sizes[sizes > 0])[1:-1]
    order = columns.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    won = np.empty((len(present), len(present)))
    for at, column in enumerate(present):
        groups = np.split(_as_ranked(scores[order, column]), bounds)
        won[at] = [_won_share(groups[at], group) for group in groups]
    first, second = np.triu_indices(len(present), 1)
    rows = sizes[present[first]] + sizes[present[second]]
    return np.average((won[first, second] + won[second, first]) / 2, weights=rows if weighted else None)
