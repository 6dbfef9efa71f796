"""Holds small batches of integer labels until there are enough to be worth counting."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.kernels import kernel

CAPACITY = 1 << 17
# Counted at this many rows, so that there is room for the next batch.
ENOUGH = CAPACITY * 3 // 4


class PairBuffer:
    """Takes only batches that cannot later be refused, so that a bad batch still fails in its own call."""

    def __init__(self) -> None:
        self._pairs, self.rows = np.empty(2 * CAPACITY, np.int64), 0
        self._allowed: Array | None = None
        self._low, self._high = 1, 0

    def allow_only(self, labels: Iterable[Label]) -> None:
        """From now on, leave a batch with any other label to be counted, and checked, in its own call."""
        whole = sorted({label for label in labels if isinstance(label, int) and abs(label) < 2**63})
        self._allowed = np.array(whole, np.int64)
        self._low, self._high = (whole[0], whole[-1]) if whole else (1, 0)

    def take(self, truth: Any, pred: Any) -> bool:
        """Whether the batch, of arrays or PyTorch tensors, was taken. If not, nothing has changed."""
        if type(truth) is not np.ndarray or type(pred) is not np.ndarray:
            try:
                truth, pred = truth.numpy(), pred.numpy()
            except (AttributeError, TypeError, RuntimeError):
                if any(getattr(column, "is_cuda", None) is True for column in (truth, pred)):
                    # Those are counted where they are.
                    return False
                truth, pred = _on_host(truth), _on_host(pred)
        stop = kernel.append_pairs(truth, pred, self._pairs, self.rows)
        if stop <= self.rows:
            return False
        if (allowed := self._allowed) is not None:
            fresh = self._pairs.reshape(2, -1)[:, self.rows : stop]
            if fresh.min() < self._low or fresh.max() > self._high:
                return False
            has_gaps = self._high - self._low >= len(allowed)
            if has_gaps and (allowed[allowed.searchsorted(fresh)] != fresh).any():
                return False
        self.rows = stop
        return True

    def held(self) -> tuple[Array, Array]:
        return self._pairs[: self.rows], self._pairs[CAPACITY : CAPACITY + self.rows]


def _on_host(column: Any) -> Array:
    """An array or a tensor as an array, and anything else as one that will not be taken."""
    try:
        return column if type(column) is np.ndarray else column.numpy(force=True)
    except (AttributeError, TypeError):
        return np.empty(0)
