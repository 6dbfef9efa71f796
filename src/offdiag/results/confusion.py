"""The confusion matrix. The truth is in rows, always."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from offdiag.arrays import Array, Label, for_kernel, largest, sum_by
from offdiag.errors import InputError, option
from offdiag.inputs.layout import of_model
from offdiag.kernels import kernel
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.results.base import Displayed, Library, data_frame, unused_name
from offdiag.tally.classes import NO_PREDICTION as NO_PREDICTION

MOST_DENSE_CELLS = 100_000_000
# Up to this many of the commonest errors are picked in one pass, without a sort.
FEW_ERRORS = 100
# As a position: the true class of a false alarm, and the predicted class of a miss, where labels are decided apart.
ABSENT = -1
CORNER = "true \\ predicted"
Cell = tuple[Label, Label, float]
Normalize = Literal["true", "pred", "all"] | None


class Confusion(Displayed):
    """A report's matrix. Counts are integers, or sums of weights. A multilabel task has a 2x2 matrix for each label.

    With `run`, it is the mean of the runs' matrices.

    >>> confusion = od.evaluate(["cat", "cat", "dog"], ["cat", "dog", "dog"]).confusion
    >>> confusion.to_numpy().tolist(), confusion.top()
    ([[1, 1], [0, 1]], [('cat', 'dog', 1)])
    """

    _view = "confusion"

    def __init__(self, cells: Cells) -> None:
        self._cells, self._sample, self._classes = cells, cells.sample, cells.sample.classes

    @property
    def labels(self) -> list[Label]:
        """The order of the rows and columns. A last label of None collects missing predictions."""
        return list(self._classes.labels.tolist())

    @cached_property
    def _entries(self) -> tuple[Array, Array, Array]:
        """The row, column and count of each non-empty cell, in no set order. A row or a column may be ABSENT."""
        table, pred = self._cells.table, of_model("pred", self._cells.model)
        if not self._sample.predicts:
            return np.empty(0, int), np.empty(0, int), np.empty(0, int)
        if not self._sample.task.has_class_matrix:
            at, absent = np.arange(len(self._classes)), np.full(len(self._classes), ABSENT)
            amounts = self._by_outcome.ravel()
            kept = amounts > 0
            return np.concatenate([at, at, absent])[kept], np.concatenate([at, absent, at])[kept], amounts[kept]
        if len(table.keys) > 2:
            table = table.grouped(["truth", pred])
        return table.keys["truth"], table.keys[pred], self._cells.mean(table.mass if table.weighted else table.count)

    @cached_property
    def _by_outcome(self) -> Array:
        """Three rows: each class's hits, misses and false alarms."""
        touches, table, size = self._cells.touches, self._cells.table, len(self._classes)
        amounts = (table.mass if table.weighted else table.count)[touches.cell]
        sums = sum_by(touches.outcome.astype(np.intp) * size + touches.label, amounts, 3 * size)
        return self._cells.mean(sums).reshape(3, size)

    def to_numpy(self, normalize: Normalize = None) -> Array:
        """The dense matrix, or if multilabel [[tn, fp], [fn, tp]] for each label.

        `normalize` gives shares in place of counts: of each row ("true"), of each column ("pred") or of "all".
        """
        if normalize not in (None, "true", "pred", "all"):
            raise InputError(f"normalize is {normalize!r}. It must be 'true', 'pred', 'all' or None.")
        self._require_predictions()
        size, table = len(self._classes), self._cells.table
        if not self._sample.task.has_class_matrix:
            tp, fn, fp = self._by_outcome
            tn = self._cells.counts.tn if table.weighted else table.total // self._cells.runs - tp - fn - fp
            if not table.weighted and (unknown := self._cells.unknown_amounts(table.count)) is not None:
                tn = tn - unknown
            matrix = np.stack([tn, fp, fn, tp], axis=1).reshape(size, 2, 2)
        elif size * size > MOST_DENSE_CELLS:
            raise InputError(
                f"A dense matrix of {size:,} classes would take {size * size * 8 / 1e9:,.1f} GB. "
                f"Use to_sparse(), or top() for the commonest confusions."
            )
        else:
            rows, columns, amounts = self._entries
            matrix = np.zeros((size, size), amounts.dtype)
            matrix[rows, columns] = amounts
        if normalize is None:
            return matrix
        summed_over = {"true": (-1,), "pred": (-2,), "all": (-2, -1)}[normalize]
        return shares(matrix, matrix.sum(axis=summed_over, keepdims=True))

    def to_frame(self, library: Library = "pandas", *, normalize: Normalize = None) -> Any:
        """The dense matrix as a "pandas" or "polars" frame, as `library` says. `normalize` is as in `to_numpy`.

        The true classes are pandas' index, or Polars' first column. Missing predictions are a last column, "(none)".
        If multilabel, the columns are tn, fp, fn and tp.
        """
        matrix, square = self.to_numpy(normalize=normalize), self._sample.task.has_class_matrix
        shown = [NO_PREDICTION if label is None else self._classes.names.get(label, label) for label in self.labels]
        names, header = shown[: self._classes.real], shown if square else ["tn", "fp", "fn", "tp"]
        frame = data_frame(library, matrix[: len(names)].reshape(len(names), -1))
        if library == "polars":
            # Polars refuses two columns of one name.
            by_name: dict[str, Any] = {}
            for name, column in zip(header, frame, strict=True):
                by_name[unused_name(str(name), by_name)] = column
            first = unused_name(CORNER if square else "label", by_name)
            return data_frame(library, {first: list(map(str, names))} | by_name)
        frame.index, frame.columns = names, header
        return frame.rename_axis(index="true" if square else "label", columns="predicted" if square else None)

    def to_sparse(self) -> Any:
        """The matrix as a SciPy CSR array, at any size."""
        from scipy.sparse import csr_array

        self._require_predictions()
        if not self._sample.task.has_class_matrix:
            raise InputError("A multilabel task has a 2x2 matrix for each label. to_numpy() gives them, at any size.")
        rows, columns, amounts = self._entries
        return csr_array((amounts, (rows, columns)), shape=(len(self._classes),) * 2)

    def top(self, count: int = 10) -> list[Cell]:
        """The `count` commonest errors, as (true label, predicted label, count)."""
        return [(self._label(true), self._label(pred), amount) for true, pred, amount in self._commonest(count)]

    def cells(self) -> list[Cell]:
        """Every non-empty cell, row by row, as (true label, predicted label, count)."""
        rows, columns, amounts = self._entries
        order, labels = np.lexsort((columns, rows)), [*self.labels, None]
        ordered = zip(rows[order].tolist(), columns[order].tolist(), amounts[order].tolist(), strict=True)
        return [(labels[row], labels[column], amount) for row, column, amount in ordered]

    def _commonest(self, count: int) -> list[tuple[int, int, float]]:
        rows, columns, amounts = self._entries
        if 0 < count <= FEW_ERRORS:
            chosen = kernel.largest_errors(for_kernel(rows), for_kernel(columns), for_kernel(amounts), count)
        else:
            chosen = largest(amounts * (rows != columns), count)
        found = zip(rows[chosen].tolist(), columns[chosen].tolist(), amounts[chosen].tolist(), strict=True)
        return [(true, pred, amount) for true, pred, amount in found if true != pred]

    def _label(self, position: int) -> Label:
        return None if position == ABSENT else self._classes.label(position)

    def _require_predictions(self) -> None:
        if not self._sample.predicts:
            raise only_ranks("so there is no matrix")


def shares(amounts: Array, totals: Array) -> Array:
    """NaN where the total is 0."""
    return np.divide(amounts, totals, out=np.full(amounts.shape, np.nan), where=totals > 0)  # type: ignore[no-any-return]


def only_ranks(consequence: str) -> InputError:
    return InputError(f"These scores only rank, {consequence}. Pass {option('threshold')} or {option('y_pred')}.")
