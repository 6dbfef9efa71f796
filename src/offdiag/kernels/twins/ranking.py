"""Placing scores among each other."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array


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


def add_from_slot(slots: Array, table: Array, out: Array) -> None:
    """Add to each row its slot's entry in the table."""
    out += table.take(slots)
