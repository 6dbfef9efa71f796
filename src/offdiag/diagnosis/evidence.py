"""The pass that looks closely at the shortlist, and the tests and intervals that follow from it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv, betaln, logsumexp, ndtr, ndtri, stdtr, stdtrit

from offdiag.arrays import Array, share
from offdiag.diagnosis.blocks import Block
from offdiag.diagnosis.features import Condition
from offdiag.diagnosis.losses import Loss
from offdiag.intervals.limits import as_loss

# The columns of `Closeup.sums`. A square is a sum of squared weights.
ROWS, WEIGHT, LOST, SQUARE, SQUARE_LOST, SQUARE_LOST_TWICE, HARM = range(7)
# The exact test's work grows with the rows, and past so many the others agree with it.
_MOST_EXACT = 10**9


def rows_meeting(conditions: Sequence[Condition], columns: Any) -> Array:
    return reduce(np.logical_and, [condition.meets(columns[condition.column]) for condition in conditions])


@dataclass(frozen=True)
class Closeup:
    """Each array has a row for each segment, and a last one for all the rows."""

    sums: Array
    # The weight and the weighted loss in each stratum.
    strata: Array
    # The same in each cluster, as two sparse matrices.
    clusters: tuple[Any, ...]
    # For each two segments, the entries that are in both.
    shared: Array

    @property
    def rows(self) -> int:
        return round(float(self.sums[-1, ROWS]))

    def __add__(self, other: Closeup) -> Closeup:
        clusters = tuple(ours + theirs for ours, theirs in zip(self.clusters, other.clusters, strict=True))
        return Closeup(self.sums + other.sums, self.strata + other.strata, clusters, self.shared + other.shared)


def close_up(segments: Sequence[Sequence[Condition]], strata: int, clusters: int, block: Block) -> Closeup:
    weight, lost, square = block.sums
    each_row = np.array([block.count, weight, lost, square, square * block.loss, square * block.loss**2, lost.clip(0)])
    masks = [rows_meeting(conditions, block.columns) for conditions in segments]
    inside = list(map(np.flatnonzero, masks))
    members: list[Any] = [*inside, slice(None)]
    sums = np.array([*(each_row.take(rows, axis=1).sum(axis=1) for rows in inside), each_row.sum(axis=1)])
    by_stratum = [[np.bincount(block.stratum[rows], x[rows], strata) for x in (weight, lost)] for rows in members]
    # A bit for each row, so that two segments' common rows are counted 64 at a time.
    bits = np.array([np.packbits(mask & (weight > 0)) for mask in masks], np.uint8).reshape(-1, -(-len(weight) // 8))
    words = np.pad(bits, [(0, 0), (0, -bits.shape[1] % 8)]).view(np.uint64)
    shared = np.array([np.bitwise_count(words & own).sum(axis=1, dtype=np.int64) for own in words])
    by_cluster = (
        () if block.cluster is None else tuple(_by_cluster(block.cluster, members, x, clusters) for x in (weight, lost))
    )
    return Closeup(sums, np.array(by_stratum), by_cluster, shared)


def _by_cluster(cluster: Array, members: Sequence[Any], amount: Array, clusters: int) -> Any:
    from scipy.sparse import csr_array

    ends = np.cumsum([0, *(len(cluster[rows]) for rows in members)])
    columns, entries = (np.concatenate([each[rows] for rows in members]) for each in (cluster, amount))
    matrix = csr_array((entries, columns, ends), (len(members), clusters))
    matrix.sum_duplicates()
    return matrix


@dataclass(frozen=True)
class Side:
    """The rows in a segment, or those outside it. A unit is a cluster, or else a row."""

    sums: Array
    # Each cluster's weight and weighted loss.
    clusters: Array | None

    @property
    def rate(self) -> float:
        return float(self.sums[LOST] / self.sums[WEIGHT])

    @property
    def equal_rows(self) -> float:
        """The rows of equal weight that would be as much evidence."""
        return float(self.sums[WEIGHT] ** 2 / self.sums[SQUARE])

    @property
    def unit_squares(self) -> float:
        return float(self.sums[SQUARE] if self.clusters is None else self.clusters[0] @ self.clusters[0])

    @property
    def units(self) -> float:
        return float(self.sums[WEIGHT] ** 2 / self.unit_squares)

    @property
    def row_scatter(self) -> float:
        """The sum of each row's squared, weighted distance from the rate."""
        square, once, twice = self.sums[[SQUARE, SQUARE_LOST, SQUARE_LOST_TWICE]]
        return max(0.0, float(twice - 2 * self.rate * once + self.rate**2 * square))

    @property
    def pulls(self) -> Array:
        """How far each cluster moves the rate, as if the rate had been found without it."""
        assert self.clusters is not None
        weights, lost = self.clusters
        return share(lost - self.rate * weights, np.sqrt(self.sums[WEIGHT] * (self.sums[WEIGHT] - weights).clip(0)))

    @property
    def variance(self) -> float:
        """Of the rate, from these rows alone."""
        if self.clusters is not None:
            return float(self.pulls @ self.pulls)
        return self.row_scatter / float(self.sums[WEIGHT]) ** 2 * self.units / max(self.units - 1, 1e-9)

    @property
    def freedom(self) -> float:
        return max(self.units - 1, 1.0)


class Evidence:
    def __init__(self, closeup: Closeup, loss: Loss, *, weighted: bool) -> None:
        self._closeup, self._loss = closeup, loss
        # Whether the rows are independent, weigh the same, and are each right or wrong.
        self._exact = loss.is_count and not weighted and not closeup.clusters and closeup.rows <= _MOST_EXACT
        self._uneven = weighted or bool(closeup.clusters)
        self.whole = whole = Side(closeup.sums[-1], self._clusters_of(-1))
        self.row_variance = whole.row_scatter / whole.sums[SQUARE]
        # How alike the losses of two rows in one cluster are, as a correlation.
        self._likeness, pairs = 0.0, whole.unit_squares - whole.sums[SQUARE]
        if whole.clusters is not None and pairs > 0 and self.row_variance:
            scatter = whole.variance * whole.sums[WEIGHT] ** 2
            self._likeness = min(1.0, max(0.0, (scatter - whole.row_scatter) / (self.row_variance * pairs)))

    def _clusters_of(self, at: int) -> Array | None:
        matrices = self._closeup.clusters
        return np.vstack([matrix[[at % matrix.shape[0]]].toarray() for matrix in matrices]) if matrices else None

    def sides(self, at: int) -> tuple[Side, Side]:
        inside, whole = Side(self._closeup.sums[at], self._clusters_of(at)), self.whole
        return inside, Side(
            whole.sums - inside.sums, None if whole.clusters is None else whole.clusters - inside.clusters
        )

    def inflation(self, side: Side) -> float:
        """How many times its clusters multiply the variance of its rate, if it is like the other rows."""
        return 1 + self._likeness * max(0.0, side.unit_squares / side.sums[SQUARE] - 1)

    def p_value(self, inside: Side, rest: Side) -> float:
        """For "no worse than the rest", before any allowance for the search.

        Far in the tail, a test with the variance of all rows errs where losses lean one way, and a test with the
        segment's own errs where they lean the other. So unless there is an exact test, both must agree.
        """
        if self._exact:
            return _at_least(*(round(side.sums[column]) for side in (inside, rest) for column in (LOST, WEIGHT)))
        gap, overall = inside.rate - rest.rate, self.whole.rate
        if gap <= 0:
            return 1.0
        if_alike = self.row_variance * sum(self.inflation(side) / side.equal_rows for side in (inside, rest))
        pooled = ndtr(-gap / math.sqrt(if_alike))
        if self._loss.is_share:
            trials = overall * (1 - overall) / (if_alike * (rest.sums[WEIGHT] / self.whole.sums[WEIGHT]) ** 2)
            errors = min(1.0, inside.rate) * trials
            pooled = betainc(errors, trials - errors + 1, overall)
        (high, steep), (low, flat) = self._steadied(inside.rate), self._steadied(rest.rate)
        variance = steep**2 * inside.variance + flat**2 * rest.variance
        if inside.clusters is not None:
            variance = float(((steep * inside.pulls - flat * rest.pulls) ** 2).sum())
        tails = [pooled, _t_tail(high - low, variance, min(inside.freedom, rest.freedom))]
        if self._uneven:
            tails.append(self._by_shuffling(inside))
        if self._loss.paired:
            # The new model must also be worse there than the baseline, and not merely less improved.
            tails.append(_t_tail(inside.rate, inside.variance, inside.freedom))
        return float(max(tails)) if min(inside.units, rest.units) > 2 else 1.0

    def _by_shuffling(self, inside: Side) -> float:
        """The chance of so much excess loss, or so little weight, in as many units picked at random.

        If a few heavy rows or large clusters are easy, a segment that has none of them by luck looks bad, and its own
        rows show no sign of the luck. One that is lighter than luck allows really has other weights, and passes.
        """
        whole = self.whole
        if whole.clusters is None or inside.clusters is None:
            units, part = whole.sums[ROWS], inside.sums[ROWS] / whole.sums[ROWS]
            spread, loss_scatter = part * (1 - part), whole.row_scatter
        else:
            weights, lost = whole.clusters[:, whole.clusters[0] > 0]
            parts = inside.clusters[0, whole.clusters[0] > 0] / weights
            units, part, spread = len(parts), parts.mean(), parts.var()
            loss_scatter = ((lost - whole.rate * weights) ** 2).sum()
        weight_scatter = max(0.0, whole.unit_squares - whole.sums[WEIGHT] ** 2 / units)
        if weight_scatter <= 1e-9 * whole.unit_squares or not spread * loss_scatter:
            return 0.0
        excess = (inside.sums[LOST] - whole.rate * inside.sums[WEIGHT]) / math.sqrt(spread * loss_scatter)
        shortfall = (part * whole.sums[WEIGHT] - inside.sums[WEIGHT]) / math.sqrt(spread * weight_scatter)
        return float(ndtr(-max(excess, shortfall)))

    def _steadied(self, rate: float) -> tuple[float, float]:
        """The rate on a scale where its variance does not grow with it, and that scale's slope there."""
        if self._loss.paired:
            return rate, 1.0
        rate = max(rate, 1e-12)
        if not self._loss.is_share:
            return math.sqrt(rate), 0.5 / math.sqrt(rate)
        rate = min(rate, 1 - 1e-12)
        return math.asin(math.sqrt(rate)), 0.5 / math.sqrt(rate * (1 - rate))

    def limits(self, side: Side, below: float, above: float) -> tuple[float, float]:
        """Of the loss: the true one lies under the first with the chance `below`, and over the second with `above`."""
        rate, if_alike = side.rate, self.row_variance * self.inflation(side) / side.equal_rows
        low, high = (-float(stdtrit(side.freedom, tail)) for tail in (below, above))
        if self._loss.paired:
            step = math.sqrt(self.row_variance) / side.units
            spread = math.sqrt(max(side.variance, if_alike) + step * step)
            return rate - low * spread, rate + high * spread
        if not self._loss.is_share:
            step = math.sqrt(self.row_variance) / side.units
            least, _ = as_loss(rate, side.variance, step, low)
            _, most = as_loss(rate, max(side.variance, if_alike), step, high)
            return least, most
        rate, trials = min(1.0, max(0.0, rate)), side.equal_rows / self.inflation(side)
        if not self._exact and side.variance > 0:
            trials = min(trials if self._loss.is_count else math.inf, rate * (1 - rate) / side.variance) or trials
        # Clopper and Pearson's limits, on fewer trials where few units show the variance.
        few, fewer = (trials * (1 if self._exact else (ndtri(x) / t) ** 2) for x, t in ((below, low), (above, high)))
        least = betaincinv(rate * few, (1 - rate) * few + 1, below) if rate > 0 else 0.0
        most = betaincinv(rate * fewer + 1, (1 - rate) * fewer, 1 - above) if rate < 1 else 1.0
        return float(least), float(most)

    def class_mix(self, at: int, gap: float) -> float:
        """The share of the gap that would remain if each class were as hard in the segment as elsewhere."""
        inside, outside = self._closeup.strata[at], self._closeup.strata[-1] - self._closeup.strata[at]
        elsewhere = outside[0] > 1e-9 * self._closeup.strata[-1][0]
        # A class that is nowhere else can only be set against itself.
        rates = np.where(elsewhere, share(outside[1], outside[0]), share(inside[1], inside[0]))
        expected = inside[0] @ rates / inside[0].sum() - outside[1].sum() / outside[0].sum()
        return float(np.clip(expected / gap, 0, 1))


def _t_tail(gap: float, variance: float, freedom: float) -> float:
    return float(stdtr(freedom, -gap / math.sqrt(variance))) if variance > 0 else float(gap <= 0)


def _at_least(errors: int, rows: int, other_errors: int, other_rows: int) -> float:
    """Fisher's exact test: the chance of so many of all the errors in these rows."""
    all_errors = errors + other_errors
    # Each term is a shrinking share of the one before, so those further on add nothing.
    inside = np.arange(errors, min(rows, all_errors, errors + 50 + 20 * math.isqrt(errors)) + 1)
    ways = _log_choose(rows, inside) + _log_choose(other_rows, all_errors - inside)
    above_mean = errors * (rows + other_rows) > all_errors * rows
    return min(1.0, math.exp(logsumexp(ways) - _log_choose(rows + other_rows, all_errors))) if above_mean else 1.0


def _log_choose(total: int, chosen: Any) -> Any:
    return -math.log(total + 1) - betaln(total - chosen + 1, chosen + 1)
