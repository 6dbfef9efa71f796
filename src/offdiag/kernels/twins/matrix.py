"""Passes over the non-empty cells of a matrix."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, largest

CROSSED_LANES = 8


def occurring(codes: Array, size: int) -> Array:
    """Whether each code occurs. A negative code counts from the end."""
    seen = np.zeros(size, bool)
    seen[codes] = True
    return seen


def margins(truth: Array, pred: Array, amounts: Array, size: int) -> tuple[Array, Array, Array]:
    """The matrix's diagonal, the sums of its rows and the sums of its columns."""
    hits = truth == pred
    sums = (truth[hits], amounts[hits]), (truth, amounts), (pred, amounts)
    tp, support, predicted = (np.bincount(classes, own, size).astype(float, copy=False) for classes, own in sums)
    return tp, support, predicted


def group_outcomes(
    groups: Array, truth: Array, pred: Array, amounts: Array, group_count: int, size: int
) -> tuple[Array, Array]:
    """Three rows, of hits, misses and false alarms, with class c of group g in column g * size + c.

    Also gives whether any cell bears on each column.
    """
    rows, columns, hits = groups * size + truth, groups * size + pred, truth == pred
    touched = np.zeros(group_count * size, bool)
    touched[rows] = touched[columns] = True
    outcomes = (rows, amounts * hits), (rows, amounts * ~hits), (columns, amounts * ~hits)
    return np.array([np.bincount(places, own, len(touched)) for places, own in outcomes], float), touched


def crossed_sums(truth: Array, pred: Array, counts: Array, kinds: Array, by_truth: Array, by_pred: Array) -> Array:
    """Over the wrong rows, the sum of the true class's entry times the predicted class's.

    The tables have a row for each kind of class, and CROSSED_LANES columns, each of which gives one sum.
    """
    wrong = truth != pred
    rows, columns, amounts = kinds[truth[wrong]], kinds[pred[wrong]], counts[wrong]
    lanes = zip(by_truth.T, by_pred.T, strict=True)
    return np.array([np.einsum("i,i,i", amounts, a[rows], b[columns]) if b.any() else 0.0 for a, b in lanes])


def largest_errors(truth: Array, pred: Array, amounts: Array, most: int) -> Array:
    """The positions of the largest cells off the diagonal, largest first, and the earliest first among equals."""
    wrong = (truth != pred).nonzero()[0]
    return wrong[largest(amounts[wrong], most)]  # type: ignore[no-any-return]


def costliest_error(truth: Array, pred: Array, costs: Array, included: Array) -> tuple[int, float, float]:
    """Of the errors that cost something: the costliest one's position or -1, the highest cost, and their sum.

    The position passes over the classes that `included` marks False. A tie goes to the first in the matrix.
    """
    costs = np.where((truth != pred) & (costs > 0), costs, 0)
    left_out = (~included).nonzero()[0]
    eligible = np.where(np.isin(truth, left_out) | np.isin(pred, left_out), 0, costs)
    tied = ((eligible == eligible.max(initial=0)) & (eligible > 0)).nonzero()[0]
    at = tied[np.lexsort((pred[tied], truth[tied]))[0]] if len(tied) else -1
    return int(at), costs.max(initial=0).item(), costs.sum().item()
