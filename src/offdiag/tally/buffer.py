"""Holds small batches of integer labels until there are enough to be worth counting."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.options import Options
from offdiag.kernels import kernel

CAPACITY = 1 << 17
# Counted at this many rows, so that there is room for the next batch.
ENOUGH = CAPACITY * 3 // 4


class PairBuffer:
    """Takes only batches that cannot later be refused, so that a bad batch still fails in its own call."""

    def __init__(self, options: Options) -> None:
        self._pairs, self.rows = np.empty(2 * CAPACITY, np.int64), 0
        declared = options.declared
        self._range = None
        if options.labels is not None:
            unbroken = declared.dtype == np.int64 and int(declared[-1]) - int(declared[0]) == len(declared) - 1
            self._range = (int(declared[0]), int(declared[-1])) if unbroken else (1, 0)

    def take(self, truth: Any, pred: Any) -> bool:
        """Whether the batch, of arrays or PyTorch tensors, was taken. If not, nothing has changed."""
        if type(truth) is not np.ndarray or type(pred) is not np.ndarray:
            try:
                truth, pred = truth.numpy(), pred.numpy()
            except (AttributeError, TypeError, RuntimeError):
                truth, pred = _on_host(truth), _on_host(pred)
        stop = kernel.append_pairs(truth, pred, self._pairs, self.rows)
        if stop <= self.rows:
            return False
        if self._range:
            fresh = self._pairs.reshape(2, -1)[:, self.rows : stop]
            if fresh.min() < self._range[0] or fresh.max() > self._range[1]:
                return False
        self.rows = stop
        return True

    def held(self) -> tuple[Array, Array]:
        return self._pairs[: self.rows], self._pairs[CAPACITY : CAPACITY + self.rows]


def _on_host(column: Any) -> Array:
    """An array or a tensor on any device as an array, and anything else as one that will not be taken."""
    try:
        return column if type(column) is np.ndarray else column.numpy(force=True)
    except (AttributeError, TypeError):
        return np.empty(0)
