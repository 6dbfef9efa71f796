"""Counting rows by any number of keys, with their weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array

# A column of unsigned words, the value to subtract from it with wraparound, and the bits that what is left must fit in.
Key = tuple[Array, int, int]
# The lightest weight above 0, the heaviest, and the largest count.
Limits = tuple[float, float, int]


def pack_cells(keys: Sequence[Key], weights: Array | None, counts: Array | None, limits: Limits, cells: Array) -> bool:
    """Write each row's cell, which is its keys side by side. False if a key, a weight or a count is out of range.

    With weights or counts, a cell has one more bit at its end, which is set if the row's weight or count is 0.
    """
    cells[:] = 0
    for column, low, bits in keys:
        offsets = column - column.dtype.type(low)
        if int(offsets.max()) >> bits:
            return False
        cells <<= bits
        cells |= offsets.astype(np.int64)
    lightest, heaviest, most_count = limits
    if weights is not None and not ((weights == 0) | ((weights >= lightest) & (weights <= heaviest))).all():
        return False
    if counts is not None and not 0 <= counts.min() <= counts.max() <= most_count:
        return False
    if amounts := [amount for amount in (weights, counts) if amount is not None]:
        cells <<= 1
        for amount in amounts:
            cells |= amount == 0
    return True


def count_cells(
    keys: Sequence[Key],
    weights: Array | None,
    counts: Array | None,
    limits: Limits,
    seen: Array,
    totals: Array,
    sums: Array,
) -> bool:
    """Add each row, in order, to its cell of the tables. False as above, with the tables spoilt.

    `seen` gains 1, `totals` the count if there are counts, and `sums` the weight and its square if there are weights.
    """
    cells = np.empty(len(keys[0][0]), np.int64)
    if not pack_cells(keys, weights, counts, limits, cells):
        return False
    np.add.at(seen, cells, 1)
    if counts is not None:
        np.add.at(totals, cells, counts)
    if weights is not None:
        mass = weights if counts is None else weights * counts
        np.add.at(sums[:, 0], cells, mass)
        np.add.at(sums[:, 1], cells, mass * weights)
    return True
