"""A proportion at each of many cuts, and how much the rows say about it, under weights and clusters."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, run_starts, share
from offdiag.lazy import cached_property
from offdiag.tally.table import Table

# What a row is to the proportion.
GOOD, BAD, LEFT_OUT = 1, 0, -1


@dataclass(frozen=True)
class Shares:
    """The weight of the good rows over that of all that count. Each array has an element for each cut."""

    good: Array
    total: Array
    # Sums over the units that were sampled, rows or clusters, of good * good, good * total and total * total.
    products: tuple[Array, Array, Array]
    # What a typical unit weighs, and what one more bad unit might: a few heavy ones may all have been good by luck.
    typical: Array
    failure: Array

    @classmethod
    def of(cls, steps: Array, cuts: int, table: Table, after: Array, before: Array | None = None) -> Shares:
        """Each entry of `table` is `after` from the cut numbered in `steps` on, and `before` until then.

        Both hold GOOD (or True), BAD (or False) or LEFT_OUT. Without `before`, the sets of rows are nested.
        """
        before = np.full(len(steps), LEFT_OUT, np.int8) if before is None else before
        good_ends = before == GOOD, after == GOOD
        counted_ends = before != LEFT_OUT, after != LEFT_OUT

        def running(amounts: Array, ends: tuple[Array, Array]) -> Array:
            leaving = np.bincount(steps, amounts * ends[0], cuts)[::-1].cumsum()[::-1]
            arrived: Array = np.bincount(steps, amounts * ends[1], cuts).cumsum()
            arrived[:-1] += leaving[1:]
            return arrived

        good, total = running(table.mass, good_ends), running(table.mass, counted_ends)
        good_squares = running(table.square, good_ends) if table.weighted else good
        squares = running(table.square, counted_ends) if table.weighted else total
        counted, can_be_bad = np.logical_or(*counted_ends), (before == BAD) | (after == BAD)
        typical, failure = (np.broadcast_to(weight, cuts) for weight in _row_weights(table, counted, can_be_bad))
        if "cluster" not in table.keys:
            return cls(good, total, (good_squares, good_squares, squares), typical, failure)
        products = _cluster_products(steps, cuts, table, good_ends, counted_ends)
        # A whole cluster may go wrong at once.
        rows = np.maximum(1, share(products[2], squares))
        sizes = np.bincount(table.keys["cluster"], table.mass * counted)
        heavy = share((sizes**3).sum(), sizes @ sizes)
        # Of the clusters that have rows at a cut, how much is there.
        present = share(products[2], running(table.mass * sizes[table.keys["cluster"]], counted_ends))
        return cls(good, total, products, typical * rows, np.maximum(failure, heavy * present))

    def __len__(self) -> int:
        return len(self.good)

    def at(self, cuts: slice | Array | list[int]) -> Shares:
        first, second, third = (sums[cuts] for sums in self.products)
        return Shares(self.good[cuts], self.total[cuts], (first, second, third), self.typical[cuts], self.failure[cuts])

    def repeated(self, times: float) -> Shares:
        """As if there were so many times the rows, and the proportions stayed as they are."""
        first, second, third = (sums * times for sums in self.products)
        return replace(self, good=self.good * times, total=self.total * times, products=(first, second, third))

    @property
    def values(self) -> Array:
        """The proportion itself, and 0 where no row counts."""
        return share(self.good, self.total)

    @cached_property
    def cautious(self) -> tuple[Array, Array]:
        """The proportion and its trials with one more bad unit. For plain rows, this gives the exact binomial test."""
        return self.padded(good=0, bad=1, weight=self.failure)

    def padded(self, good: float, bad: float, weight: Array) -> tuple[Array, Array]:
        """The proportion with so many more good and bad units, and the plain rows that would give its variance."""
        good_good, good_total, total_total = self.products
        total = self.total + (good + bad) * weight
        value = share(self.good + good * weight, total)
        spread = (good_good - 2 * value * good_total + value * value * total_total).clip(0)
        spread += (good * (1 - value) ** 2 + bad * value**2) * weight**2
        return value, share(value * (1 - value) * total * total, spread)


def _row_weights(table: Table, counted: Array, can_be_bad: Array) -> tuple[float, float]:
    """The weight of the rows that make up most of the total, and of those that make up most of its variance."""
    if not table.weighted:
        return 1.0, 1.0
    cube = table.square * share(table.square, table.mass)
    heavy = max(float(share(cube[rows].sum(), table.square[rows].sum())) for rows in (counted, can_be_bad))
    usual = can_be_bad if can_be_bad.any() else counted
    return float(share(table.square[usual].sum(), table.mass[usual].sum())), heavy


def _cluster_products(
    steps: Array, cuts: int, table: Table, good_ends: tuple[Array, Array], counted_ends: tuple[Array, Array]
) -> tuple[Array, Array, Array]:
    """Follows each cluster's own sums from cut to cut, and adds up the changes in their products."""
    order = (table.keys["cluster"].astype(np.int64) * cuts + steps).argsort()
    starts, mass = run_starts(table.keys["cluster"][order]), table.mass[order]
    sizes = np.diff(starts, append=len(order))

    def followed(ends: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        """Each cluster's sum at the outset, and its sum just before and just after each of its entries changes."""
        outset = np.add.reduceat(mass * ends[0][order], starts)
        change = mass * ends[1][order] - mass * ends[0][order]
        so_far = change.cumsum()
        then = so_far + np.repeat(outset - (so_far - change)[starts], sizes)
        return outset, then - change, then

    def summed(one: tuple[Array, ...], other: tuple[Array, ...]) -> Array:
        changes = np.bincount(steps[order], one[2] * other[2] - one[1] * other[1], cuts)
        return np.asarray(one[0] @ other[0] + changes.cumsum())

    good, total = followed(good_ends), followed(counted_ends)
    return summed(good, good), summed(good, total), summed(total, total)
