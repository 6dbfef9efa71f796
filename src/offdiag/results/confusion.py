"""The confusion matrix. The truth is in rows, always."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from offdiag.arrays import Array, Label, largest, sum_by
from offdiag.errors import InputError
from offdiag.inputs.layout import of_model
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells

MOST_DENSE_CELLS = 100_000_000
Cell = tuple[Label, Label, float]


class Confusion:
    """Counts are integers, or sums of weights. A multilabel task has a 2x2 matrix for each label."""

    def __init__(self, lines: Cells) -> None:
        self._lines = lines
        self._classes = lines.sample.classes

    @property
    def labels(self) -> list[Label]:
        """The order of the rows and columns. A last label of None collects missing predictions."""
        return list(self._classes.labels.tolist())

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        """The row, column and count of each non-empty cell, in no set order.

        If multilabel, a label's misses lie in column -1 and its false alarms in row -1.
        """
        lines, table = self._lines, self._lines.table
        if not lines.sample.predicts:
            return np.empty(0, int), np.empty(0, int), np.empty(0, int)
        if lines.multilabel:
            at, none = np.arange(len(self._classes)), np.full(len(self._classes), -1)
            amounts = self._by_outcome.ravel()
            kept = amounts > 0
            return np.concatenate([at, at, none])[kept], np.concatenate([at, none, at])[kept], amounts[kept]
        if len(table.keys) > 2:
            table = table.grouped(["truth", of_model("pred", lines.model)])
        return (
            table.keys["truth"],
            table.keys[of_model("pred", lines.model)],
            table.mass if table.weighted else table.count,
        )

    @cached_property
    def _by_outcome(self) -> Array:
        touches, table, size = self._lines.touches, self._lines.table, len(self._classes)
        amounts = (table.mass if table.weighted else table.count)[touches.line]
        return sum_by(touches.outcome.astype(np.intp) * size + touches.label, amounts, 3 * size).reshape(3, size)

    def to_numpy(self, normalize: Literal["true", "pred", "all"] | None = None) -> Array:
        """The dense matrix, or [[tn, fp], [fn, tp]] for each label. `normalize` gives shares in place of counts."""
        if normalize not in (None, "true", "pred", "all"):
            raise InputError(f"normalize is {normalize!r}. It must be 'true', 'pred', 'all' or None.")
        self._require_predictions()
        size, table = len(self._classes), self._lines.table
        if self._lines.multilabel:
            tp, fn, fp = self._by_outcome
            tn = self._lines.counts.tn if table.weighted else table.total - tp - fn - fp
            matrix = np.stack([tn, fp, fn, tp], axis=1).reshape(size, 2, 2)
        elif size * size > MOST_DENSE_CELLS:
            raise InputError(
                f"A dense matrix of {size:,} classes would take {size * size * 8 / 1e9:,.1f} GB. "
                f"Use to_sparse(), or top() for the commonest confusions."
            )
        else:
            rows, columns, amounts = self.entries
            matrix = np.zeros((size, size), amounts.dtype)
            matrix[rows, columns] = amounts
        if normalize is None:
            return matrix
        totals = matrix.sum(axis={"true": (-1,), "pred": (-2,), "all": (-2, -1)}[normalize], keepdims=True)
        return np.divide(matrix, totals, out=np.full(matrix.shape, np.nan), where=totals > 0)  # type: ignore[no-any-return]

    def to_sparse(self) -> Any:
        """A SciPy CSR array."""
        from scipy.sparse import csr_array

        self._require_predictions()
        if self._lines.multilabel:
            raise InputError("A multilabel task has a 2x2 matrix for each label. to_numpy() gives them, at any size.")
        rows, columns, amounts = self.entries
        return csr_array((amounts, (rows, columns)), shape=(len(self._classes),) * 2)

    def _require_predictions(self) -> None:
        if not self._lines.sample.predicts:
            raise InputError("These scores only rank, so there is no matrix. Pass threshold= or y_pred.")

    def commonest(self, count: int) -> list[tuple[int, int, float]]:
        """Like `top`, with positions in place of labels."""
        rows, columns, amounts = self.entries
        chosen = largest(amounts * (rows != columns), count)
        found = zip(rows[chosen].tolist(), columns[chosen].tolist(), amounts[chosen].tolist(), strict=True)
        return [cell for cell in found if cell[0] != cell[1]]

    def top(self, count: int = 10) -> list[Cell]:
        """The commonest errors, as (true label, predicted label, count)."""
        label = self._classes.label
        return [(label(t) if t >= 0 else None, label(p) if p >= 0 else None, n) for t, p, n in self.commonest(count)]

    def cells(self) -> list[Cell]:
        """Every non-empty cell, row by row, as (true label, predicted label, count)."""
        rows, columns, amounts = self.entries
        order, labels = np.lexsort((columns, rows)), [*self.labels, None]
        ordered = zip(rows[order].tolist(), columns[order].tolist(), amounts[order].tolist(), strict=True)
        return [(labels[row], labels[column], amount) for row, column, amount in ordered]

    def __repr__(self) -> str:
        return f"Confusion({len(self._classes):,} classes, truth in rows; see to_numpy(), to_sparse() and top())"
