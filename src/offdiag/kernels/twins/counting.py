"""Counting rows into tables."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array

INTEGERS = frozenset(map(np.dtype, ("i1", "i2", "i4", "i8", "u1", "u2", "u4")))


def count_dense(truth: Array, pred: Array, low: int, bits: int, table: Array) -> bool:
    """Add each pair to a square table of side 2**bits. False, with the table spoilt, if one falls outside.

    The labels are unsigned, and `low` is subtracted with wraparound.
    """
    rows, columns = truth - truth.dtype.type(low), pred - pred.dtype.type(low)
    if int((rows | columns).max(initial=0)) >> bits:
        return False
    cells = rows.astype(np.intp) << bits | columns.astype(np.intp)
    table += np.bincount(cells, minlength=len(table)).astype(np.uint32)
    return True


def append_pairs(truth: Array, pred: Array, pairs: Array, start: int) -> int:
    """Copy two integer columns into the two halves of `pairs`, and give where they end.

    Gives -1 unless both are 1-D, equally long, fit there, and have a type in INTEGERS.
    """
    if truth.dtype not in INTEGERS or pred.dtype not in INTEGERS or truth.ndim != 1 or truth.shape != pred.shape:
        return -1
    if not 0 <= start <= (stop := start + len(truth)) <= (room := len(pairs) // 2):
        return -1
    pairs[start:stop], pairs[room + start : room + stop] = truth, pred
    return stop


def split_errors(truth: Array, pred: Array, low: int, diagonal: Array, errors: Array) -> int:
    """Count the hits in `diagonal` and pack the misses into `errors`. Gives their number, or -1 as above."""
    rows, columns = truth - truth.dtype.type(low), pred - pred.dtype.type(low)
    if len(rows) and int(max(rows.max(), columns.max())) >= len(diagonal):
        return -1
    wrong = rows != columns
    np.add.at(diagonal, rows[~wrong].astype(np.intp), np.uint32(1))
    packed = rows[wrong].astype(np.int64) << 32 | columns[wrong].astype(np.int64)
    errors[: len(packed)] = packed
    return len(packed)


def count_levels(first: Array, second: Array, wrong: Array, table: Array) -> None:
    """Add each row to table[wrong, second, first]."""
    cells = (wrong.astype(np.intp) * table.shape[1] + second) * table.shape[2] + first
    table += np.bincount(cells, minlength=table.size).reshape(table.shape)
