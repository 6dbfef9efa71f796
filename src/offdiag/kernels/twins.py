"""The NumPy form of each compiled kernel. Tests hold the two equal."""

from __future__ import annotations

from typing import Any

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


def encode_fixed(items: Array) -> tuple[Array, Array]:
    """Number the distinct rows of a byte matrix as they first appear. Gives the codes and the first rows."""
    # A dict is several times faster than sorting the rows.
    codes, _ = encode_objects(items.view(np.uint64 if items.shape[1] == 8 else f"S{items.shape[1]}").ravel().tolist())
    return codes, np.diff(np.maximum.accumulate(codes), prepend=-1).nonzero()[0]


def encode_objects(items: list[Any] | Array) -> tuple[Array, list[Any]]:
    """Number the distinct objects as they first appear. Gives the codes and the objects."""
    known = {item: code for code, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(known.__getitem__, items), np.int32, len(items)), list(known)


def split_scores(scores: Array, hit: Array, out: Array) -> int:
    """Put the scores of the hits at the front of `out`, and the rest, reversed, behind. Gives the hits."""
    chosen = hit != 0
    front = int(np.count_nonzero(chosen))
    out[:front], out[front:] = scores.compress(chosen), scores.compress(~chosen)[::-1]
    return front


def placement_sums(positives: Array, negatives: Array) -> tuple[float, float, float]:
    """From sorted scores: the pairs ranked rightly, and the sums of squares of each side's share of them."""
    below = (negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")) / 2
    above = len(positives) - (positives.searchsorted(negatives) + positives.searchsorted(negatives, "right")) / 2
    return float(below.sum()), float(below @ below), float(above @ above)


def place(scores: Array, cuts: Array, offsets: Array, slots: Array) -> None:
    """Find each score among its column's sorted, distinct cuts: slot 2j lies below cut j, and 2j + 1 on it."""
    for column, out in enumerate(slots):
        own, values = cuts[offsets[column] : offsets[column + 1]], np.ascontiguousarray(scores[:, column])
        out[:] = own.searchsorted(values) + own.searchsorted(values, "right")


def add_by_slot(slots: Array, amounts: Array, totals: Array) -> None:
    """Add each row's amount to its slot's total."""
    totals += np.bincount(slots, amounts, len(totals))


def count_levels(first: Array, second: Array, wrong: Array, table: Array) -> None:
    """Add each row to table[wrong, second, first]."""
    cells = (wrong.astype(np.intp) * table.shape[1] + second) * table.shape[2] + first
    table += np.bincount(cells, minlength=table.size).reshape(table.shape)


def add_from_slot(slots: Array, table: Array, out: Array) -> None:
    """Add to each row its slot's entry in the table."""
    out += table.take(slots)


def change_sums(after: Array, amounts: Array, value: float, low: float, high: float) -> tuple[float, float]:
    """The weighted sum of the changes from `value`, and of their squares. One that is not finite counts as 0."""
    changes = np.where(np.isfinite(after), after.clip(low, high) - value, 0)
    return float(np.einsum("i,i", amounts, changes)), float(np.einsum("i,i,i", amounts, changes, changes))


def pair_sums(
    first: Array, second: Array, amounts: Array, first_table: Array, second_table: Array
) -> tuple[float, float]:
    """Each row's value is the sum of its two table entries. Gives the weighted sum of those, and of their squares."""
    values = first_table.take(first) + second_table.take(second)
    return float(np.einsum("i,i", amounts, values)), float(np.einsum("i,i,i", amounts, values, values))
