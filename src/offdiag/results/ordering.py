"""An order of the classes in which those confused with each other lie together."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, largest, sum_by
from offdiag.results.confusion import Confusion

# Finding the best order of a tree's leaves takes cubic time.
MOST_POLISHED = 200


def confusion_order(confusion: Confusion, most: int) -> Array:
    """The positions of at most `most` classes: those in the commonest confusions, like beside like.

    The column of missing predictions is no class, and is left out. Memory grows with the square of `most`.
    """
    labels = confusion.labels
    size = len(labels) - (labels[-1:] == [None])
    first, second, amounts = _pairs(confusion, size)
    chosen = _most_confused(first, second, amounts, size, most)
    place = np.full(size, -1)
    place[chosen] = np.arange(len(chosen))
    linked = (place[first] >= 0) & (place[second] >= 0) & (first != second)
    if len(chosen) < 3 or not linked.any():
        return chosen
    return chosen[_clustered(place[first[linked]], place[second[linked]], amounts[linked], len(chosen))]


def _pairs(confusion: Confusion, size: int) -> tuple[Array, Array, Array]:
    """The errors between each pair, both ways together. One with no other class pairs a class with itself."""
    rows, columns, amounts = confusion._entries
    wrong = (rows != columns) & (amounts > 0)
    rows, columns = rows[wrong].astype(np.int64), columns[wrong].astype(np.int64)
    rows = np.where(rows < 0, columns, rows)
    columns = np.where((columns < 0) | (columns >= size), rows, columns)
    keys, pair = np.unique(np.minimum(rows, columns) * size + np.maximum(rows, columns), return_inverse=True)
    return keys // size, keys % size, sum_by(pair, amounts[wrong], len(keys))


def _most_confused(first: Array, second: Array, amounts: Array, size: int, most: int) -> Array:
    """Classes enter pair by pair, since a class is of little use in the picture without its partner."""
    if most >= size:
        return np.arange(size)
    # Fewer than `most` classes cannot make this many pairs.
    commonest = largest(amounts, most * most)
    queue = np.append(np.column_stack([first[commonest], second[commonest]]), np.arange(most))
    classes, turns = np.unique(queue, return_index=True)
    return np.sort(classes[np.argsort(turns)[:most]])


def _clustered(first: Array, second: Array, amounts: Array, size: int) -> Array:
    from scipy.cluster.hierarchy import leaves_list, linkage

    errors = np.bincount(first, amounts, size) + np.bincount(second, amounts, size)
    # As a share of both classes' errors, so that one catch-all class does not draw in every other.
    closeness = amounts / np.sqrt(errors[first]) / np.sqrt(errors[second])
    distances = np.ones(size * (size - 1) // 2)
    distances[first * (2 * size - first - 3) // 2 + second - 1] = (1 - closeness).clip(0)
    order: Array = leaves_list(linkage(distances, "average", optimal_ordering=size <= MOST_POLISHED))
    return order
