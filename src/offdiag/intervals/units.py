"""What was sampled independently: rows, weighted rows, or clusters. Variances are taken over these."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from offdiag.arrays import Array, share
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.tally.table import Partition, Table

# Past this many rows, rounding swamps the jackknife's bias, which is by then of no account.
BIAS_IS_NOISE = 1e10

SizesLook = Literal["chosen", "drawn", "unclear"]


@dataclass(frozen=True)
class Units:
    """The entries of a table, each standing for some equal rows; or its clusters."""

    table: Table
    # Groups of entries whose total weight is fixed, not sampled, as under `prevalence`.
    strata: Array | None = None
    # False for a piece of a larger sample, whose changes need not add up to nothing.
    whole: bool = True

    @cached_property
    def clustered(self) -> bool:
        return "cluster" in self.table.keys

    @cached_property
    def plain(self) -> bool:
        return not (self.table.weighted or self.clustered)

    @property
    def single_rows(self) -> bool:
        """Whether each entry is one row, drawn by itself and with no weight."""
        return self.plain and self.whole and self.strata is None and not self.table.amounts

    @property
    def stratified(self) -> bool:
        return self.strata is not None and not self.clustered

    @cached_property
    def rows(self) -> Array:
        """A weighted entry counts as W²/Q rows of weight Q/W, where W sums its weights and Q their squares."""
        return share(self.table.mass**2, self.table.square) if self.table.weighted else self.table.mass

    @cached_property
    def row_weight(self) -> Array:
        return share(self.table.square, self.table.mass) if self.table.weighted else np.ones(len(self.table))

    @property
    def clusters(self) -> Partition:
        return self.table.partition("cluster")

    @property
    def cluster(self) -> Array:
        return self.clusters.group

    @cached_property
    def multiplicity(self) -> Array:
        """How many equal units each entry of a change stands for."""
        return np.ones(len(self.clusters)) if self.clustered else self.rows

    @cached_property
    def removed(self) -> Array:
        """The weight that leaves with one unit."""
        return self.clusters.sums(self.table.mass) if self.clustered else self.row_weight

    @cached_property
    def size(self) -> float:
        return float(self.table.total if self.plain else self.multiplicity.sum())

    @property
    def freedom(self) -> int | None:
        """Degrees of freedom for Student's t, which only clusters need."""
        return max(1, int(self.size) - 1) if self.clustered else None

    @cached_property
    def row_share(self) -> float:
        """How far one row can move a mean of values in [0, 1]."""
        if not self.table.weighted:
            return 1 / self.table.total
        return float(self.row_weight @ self.table.square / self.table.square.sum() / self.table.mass.sum())

    @cached_property
    def step_factor(self) -> float:
        """How many times further a cluster moves a metric than a row does."""
        if not self.clustered:
            return 1.0
        # A sentence moves a metric through its spans.
        sizes = self.clusters.sums(self.table.values.get("members", self.table.count))
        return math.sqrt(sizes @ sizes / sizes.sum()) if sizes.any() else 1.0

    def counted_by(self, sizes: Array | None) -> Units:
        """With each row's weight multiplied by its entry's size, such as its number of known labels."""
        return self if sizes is None else Units(self.table.scaled(sizes.astype(float)), self.strata)

    def pooled(self, changes: Array) -> Array:
        """From the change when one row leaves each entry, the change when each unit leaves."""
        if not self.clustered:
            return changes
        total = self.removed.sum()
        return self.clusters.sums(changes * self.rows) * share(total, total - self.removed)

    def moments(self, changes: Array) -> tuple[float, float]:
        """The jackknife's bias and variance."""
        weighted = self.multiplicity * changes
        total, squares = float(np.add.reduce(weighted)), float(np.add.reduce(weighted * changes))
        if not self.whole:
            return total, squares
        if self.strata is not None and self.stratified:
            sums = np.bincount(self.strata, weighted)
            squares += total * total / self.size - float(share(sums * sums, np.bincount(self.strata, self.rows)).sum())
        return self.summarise(total, squares)

    def summarise(self, total: float, squares: float) -> tuple[float, float]:
        """The same, from the sum of the changes and of their squares."""
        kept = 1 - 1 / self.size
        bias = total * kept if self.size < BIAS_IS_NOISE else 0.0
        return bias, max(0.0, squares - total * total / self.size) * kept


# The change in a metric when each unit leaves. With several parts, whose rows overlap in ways that were not
# kept, the standard deviations are added, which bounds the true one.
Parts = list[tuple[Units, Array]]


def moments_of(parts: Parts) -> tuple[float, float]:
    moments = [units.moments(changes) for units, changes in parts]
    return sum(bias for bias, _ in moments), sum(math.sqrt(variance) for _, variance in moments) ** 2


@dataclass
class Influence:
    """A metric's value, and all that its interval needs."""

    value: float
    units: Units
    bounds: tuple[float, float] = (0.0, 1.0)
    # About how far one row can move the value.
    step: float = 0.0
    # Called only when an interval is wanted.
    parts: Callable[[], Parts] = list
    # The bias and the variance, where they can be had without the parts.
    shortcut: Callable[[], tuple[float, float]] | None = None
    # Successes over trials, the trials, and the map to the metric, where it is a plain proportion.
    proportion: tuple[float, float, Callable[[float], float]] | None = None
    # The lowest value that the margins allow, which sets the scale for the upper limit.
    floor: float | None = None
    # What is added to the jackknife's bias if the sizes of the classes were chosen, and not drawn.
    chosen_bias: Callable[[], float] = lambda: 0.0
    # Which of the two the sizes suggest.
    sizes_look: SizesLook = "unclear"
    # The share of the correction for bias that may be wrong. At 1 the interval spans the uncorrected value too.
    bias_doubt: float = 1.0
    # How much further down and up the interval must reach, for errors that are not noise.
    slack: tuple[float, float] = (0.0, 0.0)
    # Takes the place of `slack` in a difference, whose variance may not cover a slack's own noise.
    shared_slack: tuple[float, float] | None = None
    # Where the value is a sum of absolute gaps, the sum of their standard errors.
    summed_errors: float = 0.0
    # Whether it is a mean of losses, none of which is larger than the bad row that `step` stands for.
    short_tail: bool = False
    # Whether its errors are even about the value, rather than shaped by the bounds.
    symmetric: bool = False
    # Whether it is a mean over pairs of rows, as ROC AUC is.
    pairwise: bool = False
    # Where the value is a mean over runs, each one's own.
    runs: Array | None = None

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The bias and the variance that come from the rows."""
        return self.shortcut() if self.shortcut else moments_of(self.parts())


def mean_influence(values: Array, units: Units, bounds: tuple[float, float], reach: float) -> Influence:
    """For the mean over rows of each entry's value. `reach` is how far apart two rows' values may well be."""
    mass = units.table.mass
    total = float(mass.sum())
    mean = float(np.einsum("i,i", mass, values) / total)

    def parts() -> Parts:
        pulls = mean - values
        if not units.clustered:
            return [(units, pulls * share(units.row_weight, total - units.row_weight))]
        return [(units, share(units.clusters.sums(pulls * mass), units.removed.sum() - units.removed))]

    def of_single_rows() -> tuple[float, float]:
        """The changes add up to nothing, and their squares are summed a block at a time."""
        squares = sum(float(np.square(mean - values[block]).sum()) for block in row_blocks(len(values), 8))
        return units.summarise(0.0, squares / max(total - 1, 1) ** 2)

    proportion = (mean, total, float) if values.dtype == bool and units.plain else None
    shortcut = of_single_rows if units.single_rows else None
    return Influence(mean, units, bounds, units.row_share * reach, parts, shortcut, proportion)
