"""Small array helpers that every layer uses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Label: TypeAlias = int | float | str | bool | None


def object_array(values: Sequence[Any]) -> Array:
    """A 1-D object array, whatever the values are."""
    return np.fromiter(values, object, len(values))


def for_kernel(values: Array) -> Array:
    """In the form that kernels take: 64-bit floats or integers, side by side in memory."""
    return np.ascontiguousarray(values, np.float64 if values.dtype.kind == "f" else np.int64)


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first.nonzero()[0]


def sorted_distinct(values: Array) -> Array:
    """np.unique by sorting, which is far faster than its hashing when there are many distinct values."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def offsets_of(sizes: Array) -> Array:
    """Where each of several consecutive runs begins, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def sum_by(groups: Array, amounts: Array, size: int) -> Array:
    """Each group's total. Integers stay exact."""
    if amounts.dtype.kind == "f":
        return np.bincount(groups, amounts, size).astype(np.float64, copy=False)
    totals = np.zeros(size, np.int64)
    np.add.at(totals, groups, amounts.astype(np.int64, copy=False))
    return totals


def share(part: Any, whole: Any) -> Array:
    """part / whole, and 0 where the whole is not positive."""
    result: Array = part / np.where(whole > 0, whole, np.inf)
    return result


def largest(values: Array, count: int) -> Array:
    """The positions of the largest values, largest first, and the earliest first among equals."""
    if count <= 0:
        return np.empty(0, np.intp)
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    bar = np.sort(values)[-count]
    above = (values > bar).nonzero()[0]
    chosen = np.concatenate([above, (values == bar).nonzero()[0][: count - len(above)]])
    return chosen[np.argsort(-values[chosen], kind="stable")]
