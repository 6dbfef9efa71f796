"""Placing scores among each other."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, run_starts


def split_scores(scores: Array, hit: Array, pivot: float, keys: Array) -> tuple[int, int]:
    """Fill `keys`, as wide as the scores: first the rows below the pivot, then the others in reverse.

    Among scores of one sign, keys rise with the score, and a positive row comes first in a tie.
    Gives the number of rows below the pivot, and of the positives among them.
    """
    sizes = scores.view(keys.dtype) << 1
    np.negative(sizes, out=sizes, where=scores < 0)
    sizes |= hit == 0
    lower = scores < np.float64(pivot)
    front = int(np.count_nonzero(lower))
    keys[:front], keys[front:] = sizes.compress(lower), sizes.compress(~lower)[::-1]
    return front, int(np.count_nonzero(lower & (hit != 0)))


def placement_sums(keys: Array, negatives_below: int, positives_above: int) -> tuple[float, float, float]:
    """From sorted keys: the pairs that their positives win, and the sums of squares of each side's pairs.

    The counts are of the negatives before these keys, and of the positives from the first of them on.
    """
    starts = run_starts(keys >> 1)
    negatives = np.add.reduceat(keys & 1, starts, dtype=float)
    positives = np.diff(starts, append=len(keys)) - negatives
    beaten = negatives_below + negatives.cumsum() - negatives / 2
    beating = positives_above - positives.cumsum() + positives / 2
    wins = positives * beaten
    return float(wins.sum()), float(np.einsum("i,i", wins, beaten)), float(np.einsum("i,i", negatives, beating**2))


def place(scores: Array, cuts: Array, offsets: Array, slots: Array) -> None:
    """Find each score among its column's sorted, distinct cuts: slot 2j lies below cut j, and 2j + 1 on it."""
    for column, out in enumerate(slots):
        own, values = cuts[offsets[column] : offsets[column + 1]], np.ascontiguousarray(scores[:, column])
        out[:] = own.searchsorted(values) + own.searchsorted(values, "right")


def add_by_slot(slots: Array, amounts: Array, totals: Array) -> None:
    """Add each row's amount to its slot's total."""
    totals += np.bincount(slots, amounts, len(totals))


def add_from_slot(slots: Array, table: Array, out: Array) -> None:
    """Add to each row its slot's entry in the table."""
    out += table.take(slots)
