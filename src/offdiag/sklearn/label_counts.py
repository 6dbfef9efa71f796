"""Reduces the truth and the predictions to the counts that every label function starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, sum_by
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.coding import Coded
from offdiag.inputs.containers import is_sparse
from offdiag.lazy import cached_property
from offdiag.metrics.counts import Counts
from offdiag.sklearn.columns import Indicator, LabelColumn, locate, read_target, read_weights
from offdiag.tally.pairs import count_pairs


@dataclass(frozen=True)
class LabelPairs:
    """One class a row. Each entry is a distinct (truth, prediction) pair, or under weights a single row."""

    classes: Array
    truth: Array
    pred: Array
    amounts: Array
    # Weighted rows stay apart, so that their sums round as scikit-learn's do and reports print alike.
    weights: Array | None

    @cached_property
    def right(self) -> Array:
        result: Array = self.truth == self.pred
        return result

    @cached_property
    def counts(self) -> Counts:
        # scikit-learn's counts are floats under weights, and also when no row is right.
        exact = self.weights is None and self.right.any()
        amounts = self.amounts if exact else self.amounts.astype(np.float64, copy=False)
        size = len(self.classes)
        return Counts(
            sum_by(self.truth, amounts * self.right, size),
            sum_by(self.truth, amounts, size),
            sum_by(self.pred, amounts, size),
            self.amounts.sum(),
        )

    def by_class(self, labels: Array | None) -> Counts:
        k = self.counts
        if labels is None:
            return k
        at = locate(labels, self.classes)
        # A label that no row has is at -1, where it finds the appended 0.
        tp, support, predicted = (np.append(term, 0)[at] for term in (k.tp, k.support, k.predicted))
        return Counts(tp, support, predicted, k.n)

    def among(self, labels: Array, name: str) -> LabelPairs:
        """Only the rows whose truth and prediction are both listed, with the classes in the list's order."""
        at = locate(labels, self.classes)
        place = np.full(len(self.classes) + 1, -1)
        place[at] = np.arange(len(labels))
        truth, pred = place[self.truth], place[self.pred]
        if truth.max() < 0:
            raise InputError(f"No row of {name} has any of labels ({listed(labels) or 'an empty list'}).")
        kept = (truth >= 0) & (pred >= 0)
        return replace(self, classes=labels, truth=truth[kept], pred=pred[kept], amounts=self.amounts[kept])


@dataclass(frozen=True)
class LabelMatrices:
    """Several labels a row, as two matrices that are both dense or both sparse. A row has each label that is not 0."""

    truth: Any
    pred: Any
    weights: Array | None
    # The values of a matrix that has two, neither of them 0, which would give every row every label.
    unclear: frozenset[int] | None

    @property
    def classes(self) -> Array:
        return np.arange(self.truth.shape[1])

    @property
    def amounts(self) -> Array:
        return np.ones(self.truth.shape[0], np.int64) if self.weights is None else self.weights

    @property
    def right(self) -> Array:
        result: Array = _sums(self.truth != self.pred, axis=1) == 0
        return result

    @cached_property
    def _masks(self) -> tuple[Any, Any, Any]:
        if self.unclear:
            raise InputError(f"A multilabel matrix holds {listed(sorted(self.unclear))}. It must hold 0 and 1.")
        if is_sparse(self.truth):
            truth, pred = self.truth != 0, self.pred != 0
            return truth.multiply(pred), truth, pred
        truth, pred = (matrix.astype(bool, order="C") for matrix in (self.truth, self.pred))
        return truth & pred, truth, pred

    @cached_property
    def _totals(self) -> list[Array]:
        if self.weights is None:
            return [_sums(mask, axis=0) for mask in self._masks]
        weights = self.weights.astype(np.float64)
        return [mask.T @ weights if is_sparse(mask) else np.einsum("ij,i->j", mask, weights) for mask in self._masks]

    def by_class(self, labels: Array | None) -> Counts:
        tp, support, predicted = (total[self._columns(labels)] for total in self._totals)
        return Counts(tp, support, predicted, self.truth.shape[0] if self.weights is None else self.weights.sum())

    def by_row(self, labels: Array | None) -> Counts:
        """Each row's labels counted as if they were rows, times the row's weight."""
        chosen, amounts = self._columns(labels), self.amounts
        tp, support, predicted = (_sums(mask[:, chosen], axis=1) * amounts for mask in self._masks)
        return Counts(tp, support, predicted, amounts * np.int64(len(self.classes[chosen])))

    def _columns(self, labels: Array | None) -> Array | slice:
        if labels is None:
            return slice(None)
        at = locate(labels, self.classes)
        if (at < 0).any():
            raise InputError(
                f"labels holds {quoted(labels[at < 0][0])}, but a multilabel matrix's labels are its column "
                f"numbers, 0 to {len(self.classes) - 1}."
            )
        return at


def _sums(mask: Any, axis: int) -> Array:
    if is_sparse(mask):
        return np.asarray(mask.sum(axis=axis, dtype=np.int64)).reshape(-1)
    sums: Array = np.einsum("ij->i" if axis else "ij->j", mask, dtype=np.int64)
    return sums


def count_labels(y_true: Any, y_pred: Any, sample_weight: Any) -> LabelPairs | LabelMatrices:
    truth, pred = read_target(y_true, "y_true", sparse=True), read_target(y_pred, "y_pred", sparse=True)
    if isinstance(truth, Indicator) and isinstance(pred, Indicator):
        return _matrices(truth, pred, read_weights(sample_weight, len(truth)))
    if isinstance(truth, Indicator) or isinstance(pred, Indicator):
        raise InputError("Only one of y_true and y_pred is a multilabel matrix. If it is one-hot, take its argmax.")
    return _pairs(truth, pred, sample_weight)


def count_single_label(y_true: Any, y_pred: Any, sample_weight: Any) -> LabelPairs:
    truth, pred = read_target(y_true, "y_true"), read_target(y_pred, "y_pred")
    if isinstance(truth, Indicator) or isinstance(pred, Indicator):
        raise InputError("This metric needs one class a row, not a matrix. If it is one-hot, take its argmax.")
    return _pairs(truth, pred, sample_weight)


def _matrices(true: Indicator, predicted: Indicator, weights: Array | None) -> LabelMatrices:
    truth, pred = true.matrix, predicted.matrix
    if truth.shape != pred.shape:
        raise InputError(f"y_true has shape {truth.shape}, but y_pred has shape {pred.shape}.")
    if is_sparse(truth) or is_sparse(pred):
        from scipy.sparse import csr_array

        truth, pred = csr_array(truth), csr_array(pred)
    unclear = next((side.values for side in (true, predicted) if len(side.values - {0}) > 1), None)
    return LabelMatrices(truth, pred, weights, unclear)


def _pairs(truth: LabelColumn, pred: LabelColumn, sample_weight: Any) -> LabelPairs:
    if len(truth) != len(pred):
        raise InputError(f"y_true has {len(truth):,} rows, but y_pred has {len(pred):,}.")
    if (truth.dtype.kind in "iubf") != (pred.dtype.kind in "iubf"):
        raise InputError("One of y_true and y_pred holds numbers, and the other does not. Convert them to one type.")
    amounts = weights = read_weights(sample_weight, len(truth))
    if weights is None and (pairs := count_pairs(truth.items, pred.items)):
        truth, pred, amounts = replace(truth, items=pairs[0]), replace(pred, items=pairs[1]), pairs[2]
    true, predicted = truth.coded(), pred.coded()
    # The truth's spelling stands, 1 or 1.0, unless a class is only predicted.
    only_predicted = predicted.values[locate(predicted.values, true.values) < 0]
    classes = np.sort(np.concatenate([true.values, only_predicted])) if len(only_predicted) else true.values
    amounts = np.ones(len(truth), np.int64) if amounts is None else amounts
    return LabelPairs(classes, _codes(true, classes), _codes(predicted, classes), amounts, weights)


def _codes(coded: Coded, classes: Array) -> Array:
    if len(coded.values) == len(classes):
        return coded.codes.astype(np.intp, copy=False)
    return classes.searchsorted(coded.values).take(coded.codes)
