"""Shares and ratios over the entries of a table, with tests and limits that respect weights and clusters."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.units import Units

# Among millions of rows any difference is real. The odds must also be this many times what was expected.
CLEARLY = 1.2
# A tail that needs more terms has a rate so near 1 that next to no miss was expected, and then nothing is clear.
MOST_TERMS = 100_000


@dataclass(frozen=True)
class Share:
    """One sum over another. A unit is a cluster, or else a row."""

    part: float
    whole: float
    # The rows that bear on the whole, whatever they weigh.
    rows: int
    # How many independent trials, and how many units, of equal weight would be as much evidence.
    equal_trials: float
    units: float
    variance: float
    clustered: bool

    @classmethod
    def of(cls, units: Units, part: Array, whole: Array) -> Share:
        """`part` and `whole` are what one row of each entry adds to them."""
        if units.plain and not units.table.amounts and part.dtype == whole.dtype == bool:
            return cls._of_single_rows(part, whole)
        table, bearing = units.table, np.logical_or(whole, part)
        # Picking entries out pays only where they are few.
        at: Any = np.flatnonzero(bearing) if np.count_nonzero(bearing) < len(bearing) / 4 else slice(None)
        mass, square, part, whole = (
            table.mass[at],
            table.square[at],
            np.asarray(part[at], float),
            np.asarray(whole[at], float),
        )
        top, bottom = float(mass @ part), float(mass @ whole)
        if not bottom > 0:
            return cls(top, 0.0, 0, 0.0, 0.0, 0.0, units.clustered)
        surplus = part - whole * (top / bottom)
        if units.clustered:
            sizes, surplus = (np.bincount(units.cluster[at], mass * each) for each in (whole, surplus))
            count = bottom**2 / float(sizes @ sizes)
            scatter = float(surplus @ surplus) * count / max(count - 1, 1e-9)
        else:
            count, scatter = bottom**2 / float(square @ whole**2), float(square @ surplus**2)
        rows, trials = int(table.count[at].sum(where=whole > 0)), bottom**2 / float(square @ whole)
        return cls(top, bottom, rows, trials, count, scatter / bottom**2, units.clustered)

    @classmethod
    def _of_single_rows(cls, part: Array, whole: Array) -> Share:
        """Where each entry is one row that adds 0 or 1, three counts say it all."""
        top, bottom, both = (int(np.count_nonzero(rows)) for rows in (part, whole, part & whole))
        if not bottom:
            return cls(float(top), 0.0, 0, 0.0, 0.0, 0.0, False)
        rate = top / bottom
        scatter = both * (1 - rate) ** 2 + (bottom - both) * rate**2 + (top - both)
        return cls(float(top), float(bottom), bottom, float(bottom), float(bottom), scatter / bottom**2, False)

    @property
    def value(self) -> float:
        return self.part / self.whole if self.whole else 0.0

    def _critical(self, tail: float) -> float:
        from scipy.special import ndtri, stdtrit

        return -float(stdtrit(max(self.units - 1, 1), tail) if self.clustered else ndtri(tail))

    def trials(self, tail: float) -> float:
        """The independent trials that it is worth, so far out in the tail.

        Few clusters show their variance poorly, which costs trials (Korn and Graubard). But a cluster is never
        worth less than one.
        """
        if self.units < 2 or not 0 < self.value < 1 or not self.variance > 0:
            return self.units
        by_variance, tail = self.value * (1 - self.value) / self.variance, min(tail, 0.25)
        discounted = min(self.equal_trials, by_variance)
        if self.clustered:
            from scipy.special import ndtri

            discounted *= (float(ndtri(tail)) / self._critical(tail)) ** 2
        return max(discounted, min(self.units, by_variance))

    def above(self, expected: float, tail: float) -> float:
        """The p-value for "no more than expected". It is 1 unless the share is clearly more."""
        return chance_of(self.value, self.trials(tail), expected) if clearly_more(self.value, expected) else 1.0

    def is_above(self, expected: float, tail: float) -> bool:
        """Whether `above` is at most `tail`. Every report asks this, so it does without loading SciPy."""
        value = min(self.value, 1.0)
        if not clearly_more(value, expected):
            return False
        trials = self.trials(tail)
        if expected <= 0 or trials <= 0:
            return trials > 0
        return 2 * _binomial_tail(value * trials, trials, expected) <= tail

    def above_that_of(self, rest: Share, tail: float) -> float:
        """The same against another share. Two binomials each stand in for Fisher's test, and err on the safe side."""
        if not rest.whole or not clearly_more(self.value, rest.value):
            return 1.0
        ours, theirs = self.trials(tail), rest.trials(tail)
        events = self.value * ours + rest.value * theirs
        among_events = chance_of(self.value * ours / events, events, ours / (ours + theirs))
        return min(among_events, chance_of(self.value, ours, events / (ours + theirs)))

    def limits(self, below: float, above: float) -> tuple[float, float]:
        """Clopper and Pearson's. The truth lies under the first with the chance `below`, and so on."""
        from scipy.special import betaincinv

        value, few, more = min(self.value, 1.0), self.trials(below), self.trials(above)
        low = betaincinv(value * few, (1 - value) * few + 1, below) if value > 0 else 0.0
        high = 1 - betaincinv((1 - value) * more, value * more + 1, above) if value < 1 else 1.0
        return float(low), float(high)

    def ratio_limits(self, below: float, above: float) -> tuple[float, float]:
        """The same where a row may also take away from the part. They stay open to one more unit."""
        error = math.sqrt(self.variance + 1 / self.units**2)
        return max(-1.0, self.value - self._critical(below) * error), min(
            1.0, self.value + self._critical(above) * error
        )


def clearly_more(share: Any, expected: Any) -> Any:
    return share * (1 - expected) > CLEARLY * expected * (1 - share)


def chance_of(share: float, trials: float, expected: float) -> float:
    """Of at least this share of successes, doubled to agree with a two-sided interval. Trials need not be whole."""
    if share <= expected or trials <= 0:
        return 1.0
    from scipy.special import betainc

    share = min(share, 1.0)
    return min(1.0, 2 * float(betainc(share * trials, (1 - share) * trials + 1, max(expected, 0.0))))


def _binomial_tail(hits: float, trials: float, rate: float) -> float:
    """The chance of at least so many hits. They are clearly more than expected, so the terms shrink quickly."""
    ways = math.lgamma(trials + 1) - math.lgamma(hits + 1) - math.lgamma(trials - hits + 1)
    term = math.exp(ways + hits * math.log(rate) + (trials - hits + 1) * math.log1p(-rate))
    total, step = term, 0
    while term > max(1e-12 * total, 1e-300) and step < MOST_TERMS:
        step += 1
        term *= rate * (trials + step) / (hits + step)
        total += term
    return total if step < MOST_TERMS else 1.0


def worth_testing(part: Array, whole: Array, squares: Array, expected: Array, tail: float) -> Array:
    """A quick look at many shares at once, as if there were no clusters. It is lenient: the real test follows."""
    from scipy.special import betainc

    with np.errstate(divide="ignore", invalid="ignore"):
        share, trials = (part / whole).clip(max=1), whole * whole / squares
        at = np.flatnonzero(clearly_more(share, expected) & (trials > 0))
    chances = betainc(share[at] * trials[at], (1 - share[at]) * trials[at] + 1, expected[at].clip(0, 1))
    return at[chances <= tail]  # type: ignore[no-any-return]
