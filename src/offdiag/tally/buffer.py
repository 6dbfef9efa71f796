"""Holds small batches of integer labels until there are enough to be worth counting."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.options import Options

CAPACITY = 1 << 17
INTEGERS = frozenset(map(np.dtype, ("i1", "i2", "i4", "i8", "u1", "u2", "u4")))


class PairBuffer:
    """Takes only batches that cannot later be refused, so that a bad batch still fails in its own call."""

    def __init__(self, options: Options) -> None:
        self._truth, self._pred, self._rows = np.empty(CAPACITY, np.int64), np.empty(CAPACITY, np.int64), 0
        declared = options.declared
        self._range = None
        if options.labels is not None:
            unbroken = declared.dtype == np.int64 and int(declared[-1]) - int(declared[0]) == len(declared) - 1
            self._range = (int(declared[0]), int(declared[-1])) if unbroken else (1, 0)

    def take(self, truth: Any, pred: Any) -> bool:
        """Whether the batch, of arrays or PyTorch tensors, was taken. If not, nothing has changed."""
        if type(truth) is not np.ndarray or type(pred) is not np.ndarray:
            try:
                truth, pred = truth.numpy(force=True), pred.numpy(force=True)
            except (AttributeError, TypeError):
                return False
        if truth.dtype not in INTEGERS or pred.dtype not in INTEGERS or truth.ndim != 1 or truth.shape != pred.shape:
            return False
        start, stop = self._rows, self._rows + len(truth)
        if not start < stop <= CAPACITY:
            return False
        if self._range and not (
            self._range[0] <= min(truth.min(), pred.min()) and max(truth.max(), pred.max()) <= self._range[1]
        ):
            return False
        self._truth[start:stop], self._pred[start:stop], self._rows = truth, pred, stop
        return True

    @property
    def half_full(self) -> bool:
        return self._rows >= CAPACITY // 2

    def held(self) -> tuple[Array, Array]:
        return self._truth[: self._rows], self._pred[: self._rows]

    def clear(self) -> None:
        self._rows = 0
