"""Counts the distinct rows of some columns on their device. It waits for the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from offdiag.arrays import Array
from offdiag.read.device.tensors import to_host

# Up to this many possible cells, each has a counter. Beyond it the rows are sorted.
MOST_COUNTERS = 1 << 22
# Every float up to this size converts to an integer exactly.
LARGEST_LABEL = 2**53


def count_cells(columns: Sequence[Any]) -> tuple[list[Array], Array] | None:
    """Each column's value in each non-empty cell, in sorted order, and the cells' counts.

    The columns broadcast together. None if they are not all whole numbers, or span too much for one 64-bit key.
    """
    device = next(column.device for column in columns if column.is_cuda)
    key, lows, spans = None, [], []
    for column in columns:
        column = column.to(device)
        low, high = column.min().item(), column.max().item()
        if not -LARGEST_LABEL <= low <= high <= LARGEST_LABEL:
            return None
        if column.is_floating_point() and column.frac().any():
            return None
        lows.append(int(low))
        spans.append(int(high) - int(low) + 1)
        if math.prod(spans) >= 2**62:
            return None
        digit = column.long() - lows[-1]
        key = digit if key is None else digit.add(key, alpha=spans[-1])
    assert key is not None
    keys, counts = _distinct(key.reshape(-1), math.prod(spans))
    values: list[Array] = []
    for column, low, span in zip(reversed(columns), reversed(lows), reversed(spans), strict=True):
        keys, digits = np.divmod(keys, span)
        values.insert(0, (digits + low).astype(to_host(torch.empty(0, dtype=column.dtype, device="cpu")).dtype))
    return values, counts


def _distinct(keys: Any, possible: int) -> tuple[Array, Array]:
    # Some releases of PyTorch refuse `bincount` in deterministic mode.
    if possible > MOST_COUNTERS or torch.are_deterministic_algorithms_enabled():
        found, counts = keys.unique(return_counts=True)
        return to_host(found), to_host(counts)
    counts = keys.bincount()
    found = counts.nonzero()[:, 0]
    return to_host(found), to_host(counts[found])
