"""The parts of a confusion matrix that text, pages and plots show."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from offdiag.arrays import Array, sum_by
from offdiag.results.confusion import ABSENT, Confusion, shares


class Mistake(NamedTuple):
    """An error by the names of its classes. A false alarm may have no true class, and a miss no predicted one."""

    true: str | None
    pred: str | None
    amount: float
    # Of the true class's rows.
    share: float | None


class MatrixPart:
    """The cells among the classes at some positions. Missing predictions, if there are any, add a last column."""

    def __init__(self, confusion: Confusion, positions: Array) -> None:
        classes, (true, pred, amounts) = confusion._classes, confusion._entries
        self.positions = np.append(positions, np.arange(classes.real, len(classes)))
        self.shape = len(positions), len(self.positions)
        place = np.full(len(classes), -1)
        place[self.positions] = np.arange(len(self.positions))
        inside = (place[true] >= 0) & (place[pred] >= 0)
        # Each non-empty cell, by its places in `positions`.
        self.rows, self.columns, self.amounts = place[true[inside]], place[pred[inside]], amounts[inside]
        # The totals are those of the whole matrix.
        self.row_totals = sum_by(true, amounts, len(classes))[self.positions]
        self.column_totals = sum_by(pred, amounts, len(classes))[self.positions]
        self.total = amounts.sum()
        wrong = amounts * (true != pred)
        self.share_of_errors = wrong[inside].sum() / wrong.sum() if wrong.any() else None

    def dense(self, normalize: str | None = None) -> Array:
        cells = np.zeros(self.shape, self.amounts.dtype)
        cells[self.rows, self.columns] = self.amounts
        totals = {"true": self.row_totals[: len(cells), None], "pred": self.column_totals, "all": self.total}
        return cells if normalize is None else shares(cells, totals[normalize])


def commonest_mistakes(confusion: Confusion, count: int) -> list[Mistake]:
    name, support = confusion._classes.name, confusion._cells.counts.support
    return [
        Mistake(None, name(pred), amount, None)
        if true == ABSENT
        else Mistake(name(true), None if pred == ABSENT else name(pred), amount, amount / support[true])
        for true, pred, amount in confusion._commonest(count)
    ]


def outcomes(confusion: Confusion, positions: list[int]) -> Array:
    """Three rows: the hits, the misses and the false alarms of the classes at these positions."""
    return confusion._by_outcome[:, positions]
