"""Finds the stretch of periods in which some rows' values differ most from the other periods', allowing for the search.

Each stretch gets a test and a share of the false alarms, so their sum bounds the chance of any (Bonferroni).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from offdiag.arrays import Array, share
from offdiag.tally.table import Table, number_rows


@dataclass(frozen=True)
class Series:
    """A value for each entry of a table. Its keys hold the "period" and perhaps the cluster, as "group"."""

    table: Table
    values: Array
    # The values of each stratum, such as a true class, have their own mean and spread.
    strata: Array
    # Whether a shift in the strata's shares is a change too.
    mix_counts: bool = False
    # For entries that share rows in ways that were not kept.
    inflation: float = 1.0

    def between(self, first: float, last: float) -> Series:
        kept = (self.table.keys["period"] >= first) & (self.table.keys["period"] <= last)
        return replace(self, table=self.table.take(kept), values=self.values[kept], strata=self.strata[kept])


@dataclass(frozen=True)
class Stretch:
    first: int
    # None if it lasts to the end.
    last: int | None
    # A logarithm, so that overwhelming evidence can still be ranked.
    log_p: float


def likeliest_stretch(series: Series, *, lasting: bool = False) -> Stretch | None:
    """None if there is nothing to test: one period, one cluster, or values that never vary."""
    from scipy.special import log_ndtr

    periods, at = np.unique(series.table.keys["period"], return_inverse=True)
    if len(periods) < 2 or not np.ptp(series.values):
        return None
    plain = not series.table.weighted and "group" not in series.table.keys and series.inflation == 1
    high, low = (np.isclose(series.values, end, 1e-6, 0) for end in (series.values.max(), series.values.min()))
    two_valued = (high | low).all() and (series.mix_counts or not np.ptp(series.strata))
    test = _Proportions(series.table, high, at) if plain and two_valued else _Means(series, at)
    if not test.freedom:
        return None
    starts, ends, shares = _stretches(len(periods))
    if lasting:
        starts, ends, shares = (x[ends == len(periods)] for x in (starts, ends, shares))
    best = int(np.argmin(log_ndtr(-test.scores(starts, ends)) - np.log(shares)))
    start, end = int(starts[best]), int(ends[best])
    log_p = float(log_ndtr(-test.confirmed(start, end))) + math.log(2 / shares[best])
    if end == len(periods):
        return Stretch(int(periods[start]), None, log_p)
    # Not every length was tried.
    start = 1 + int(test.scores(np.arange(1, end), np.array([end])).argmax())
    end = start + 1 + int(test.scores(np.array([start]), np.arange(start + 1, len(periods))).argmax())
    return Stretch(int(periods[start]), int(periods[end - 1]), log_p)


@lru_cache(maxsize=4)
def _stretches(periods: int) -> tuple[Array, Array, Array]:
    """Where each starts and ends, and its share: half for those that last, a quarter for single periods."""
    lengths = [1]
    while lengths[-1] <= periods - 2:
        lengths.append(max(lengths[-1] + 1, round(lengths[-1] * 1.15)))
    starts = [np.arange(1, periods), *(np.arange(1, periods - length) for length in lengths[:-1])]
    ends = [np.full(periods - 1, periods), *(own + length for own, length in zip(starts[1:], lengths, strict=False))]
    totals = [1.0, *-np.diff(1 / np.array(lengths))]
    shares = np.concatenate([np.full(len(own), total / len(own)) for own, total in zip(starts, totals, strict=True)])
    return np.concatenate(starts), np.concatenate(ends), shares / shares.sum()


def _running(at: Array, amounts: Array) -> Array:
    return np.append(0, np.bincount(at, amounts).cumsum())


def _sides(running: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The sums within each stretch and outside it."""
    within = running[ends] - running[starts]
    return within, running[-1] - within


class _Proportions:
    """The likelihood ratio of a 2x2 table with Yates' correction, which follows Fisher's test far into the tails."""

    freedom = math.inf

    def __init__(self, table: Table, hit: Array, at: Array) -> None:
        self._rows, self._hits = _running(at, table.mass), _running(at, table.mass * hit)

    def scores(self, starts: Array, ends: Array) -> Array:
        """How unlikely each stretch is, as a normal deviate."""
        (inside, outside), (hits, _) = _sides(self._rows, starts, ends), _sides(self._hits, starts, ends)
        rate = self._hits[-1] / self._rows[-1]
        surplus = hits - rate * inside
        surplus = np.sign(surplus) * np.maximum(np.abs(surplus) - 0.5, 0)
        cells = (inside * rate, 1), (inside * (1 - rate), -1), (outside * rate, -1), (outside * (1 - rate), 1)
        ratio = sum((due + sign * surplus) * np.log1p(sign * surplus / due) for due, sign in cells)
        return np.asarray(np.sqrt(np.maximum(2 * ratio, 0)))

    def confirmed(self, start: int, end: int) -> float:
        return float(self.scores(np.array([start]), np.array([end]))[0])


class _Means:
    """A score test. Spread and skew are those of all periods, so that one heavy row or one cluster proves nothing."""

    def __init__(self, series: Series, at: Array) -> None:
        table, strata = series.table, number_rows([series.strata])[0]
        weight, square, cube = table.mass, table.square, table.square**2 / table.mass

        def mean(values: Array) -> Array:
            return (np.bincount(strata, weight * values) / np.bincount(strata, weight))[strata]

        centres = mean(series.values)
        own = series.values - centres
        between = (centres - np.average(centres, weights=weight)) * series.mix_counts
        spread = (mean(own**2) + np.average(between**2, weights=weight)) * series.inflation
        skew = mean(own**3) + np.average(between**3 + 3 * between * own**2, weights=weight)
        surplus = weight * (own + between)
        self._surplus, self._size = _running(at, surplus), _running(at, weight * spread)
        self._variance, self._skew = _running(at, square * spread), _running(at, cube * skew)
        # Half of what one row adds: the correction for continuity.
        self._half_step = float(share(cube @ np.abs(own + between) ** 3, 2 * square @ (own + between) ** 2))
        self.freedom = math.inf if self._size[-1] > 1e-20 * weight @ series.values**2 else 0
        self._clusters = None
        if "group" in table.keys and self.freedom:
            self._clusters = clusters = _Clusters(table, at, surplus)
            self.freedom = clusters.count - 1
            self._variance = self._variance + clusters.extra(2, square, self._variance[-1])
            self._skew = self._skew + clusters.extra(3, cube, self._skew[-1])

    def _moments(self, starts: Array, ends: Array) -> tuple[Array, Array, Array, Array]:
        """The stretch's share of the rows; and its surplus, with that one's variance and third cumulant."""
        part = _sides(self._size, starts, ends)[0] / self._size[-1]
        variances, skews = _sides(self._variance, starts, ends), _sides(self._skew, starts, ends)
        variance = (1 - part) ** 2 * variances[0] + part**2 * variances[1]
        return part, _sides(self._surplus, starts, ends)[0], variance, (1 - part) ** 3 * skews[0] - part**3 * skews[1]

    def _deviates(self, surplus: Array, variance: Array, third: Array) -> Array:
        """Through a gamma distribution of the same skew, where the tail is the long one."""
        variance = np.where(variance > 1e-12 * self._variance[-1], variance, np.inf)
        plain = np.maximum(np.abs(surplus) - self._half_step, 0) / np.sqrt(variance)
        skew = np.maximum(np.sign(surplus) * third / variance**1.5, 1e-4)
        reach = skew * plain / 2
        return np.asarray(np.sqrt(8 * (reach - np.log1p(reach))) / skew)

    def scores(self, starts: Array, ends: Array) -> Array:
        return self._deviates(*self._moments(starts, ends)[1:])

    def confirmed(self, start: int, end: int) -> float:
        """Also allows for clusters that span periods, which is too slow to do for every stretch."""
        part, surplus, variance, third = self._moments(np.array([start]), np.array([end]))
        if self._clusters is None:
            return float(self._deviates(surplus, variance, third)[0])
        wider = np.array([self._clusters.variance(start, end, float(part[0]), float(variance[0]))])
        deviate = float(self._deviates(surplus, wider, third * share(wider, variance) ** 1.5)[0])
        # From Student's distribution to the normal one.
        return math.sqrt((self.freedom - 0.5) * math.log1p(deviate**2 / self.freedom))


class _Clusters:
    """What the rows of a cluster have in common. A *piece* is one cluster's rows in one period."""

    def __init__(self, table: Table, at: Array, surplus: Array) -> None:
        self._piece, examples = number_rows([table.keys["group"], at])
        self._cluster, self._at = number_rows([table.keys["group"][examples]])[0], at[examples]
        self._weight, self._surplus = np.bincount(self._piece, table.mass), np.bincount(self._piece, surplus)
        self.count = int(self._cluster.max()) + 1

    def extra(self, power: int, powers: Array, independent: float) -> Array:
        """The running sum of the pieces' cumulant, beyond that of `independent` rows with these `powers` of weight."""
        together = np.maximum(self._weight**power - np.bincount(self._piece, powers), 0)
        excess = (self._surplus**power).sum() - independent
        if together.sum() < 1e-9 * powers.sum() or (power == 2 and excess < 0):
            excess = 0
        return _running(self._at, share(excess * together, together.sum()))

    def variance(self, start: int, end: int, part: float, of_pieces: float) -> float:
        """The greater of two: with one covariance between any cluster's pieces, and as the clusters' sums show it."""
        within = (self._at >= start) & (self._at < end)
        pairs = self._between_pieces(self._weight)
        covariance = self._between_pieces(self._surplus) / pairs if pairs > 1e-9 * self._weight @ self._weight else 0
        modelled = of_pieces + max(covariance, 0) * max(self._between_pieces(self._weight * (within - part)), 0)
        side = within.astype(np.intp)
        rest = self._surplus - self._weight * (np.bincount(side, self._surplus) / np.bincount(side, self._weight))[side]
        return max(modelled, float((np.bincount(self._cluster, rest * (within - part)) ** 2).sum()))

    def _between_pieces(self, amounts: Array) -> float:
        """The sum of the products of every two pieces of one cluster."""
        return float((np.bincount(self._cluster, amounts) ** 2).sum() - amounts @ amounts)
