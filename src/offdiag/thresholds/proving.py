"""Which cuts are proved to meet a bound on new data, allowing for the search. docs/thresholds.md gives the method."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from offdiag.arrays import Array
from offdiag.thresholds.shares import Shares

# The part of the risk that goes to the main starting point. The others share the rest.
MAIN_PART = 0.5
# Past this many times the rows, "more rows" is no advice.
MOST_TIMES = 2.0**14


def p_values(shares: Shares, bound: float) -> Array:
    """At each cut, the evidence against a true proportion of `bound` or less."""
    from scipy.special import betainc

    value, trials = shares.cautious
    # Hoeffding's bound settles the clear cases, which on many rows are nearly all.
    exponent = 2 * trials * (value - bound) ** 2
    found = np.where(value > bound, 0.0, 1.0)
    unclear = (exponent < 30) & (value > bound)
    value, trials = value[unclear], trials[unclear]
    found[unclear] = betainc(value * trials, (1 - value) * trials, bound)
    return found


def in_sequence(p: Array, starts: Mapping[int, float]) -> Array:
    """Tests onwards from each starting cut, at its own risk, until a test fails.

    A run that reaches the next start hands its risk on to it. The chance that any false claim passes is at most the
    sum of the risks, however many cuts there are (Wiens's fallback procedure).
    """
    passed, risk, firsts = np.zeros(len(p), bool), 0.0, sorted(starts)
    for first, end in zip(firsts, [*firsts[1:], len(p)], strict=False):
        risk += starts[first]
        passed[first:end] = np.logical_and.accumulate(p[first:end] <= risk)
        risk *= passed[end - 1]
    return passed


def proved(shares: Shares, bound: float, level: float) -> Array:
    """For nested sets, smallest first: where the proportion is above `bound`. With chance `level`, all of them are."""
    if not 0 < bound < 1:
        return (shares.total > 0) & (bound <= 0)
    return in_sequence(p_values(shares, bound), _starts(shares, bound, 1 - level))


def _starts(shares: Shares, bound: float, risk: float) -> dict[int, float]:
    """The main start is the most confident fifth. The others halve and double it, as far as a set could pass."""
    # A larger set would fall short even if it held every good row.
    largest = min(shares.total[-1], shares.good[-1] / bound)
    # A smaller one would prove nothing even without a bad row.
    units = math.log(risk * MAIN_PART / 4) / math.log(bound)
    enough = shares.total >= units * shares.failure
    smallest = min(largest, shares.total[enough.argmax() if enough.any() else -1])
    if not smallest > 0:
        return {}
    main = max(smallest, min(shares.total[-1] / 5, largest / 3))
    doublings = range(math.ceil(math.log2(smallest / main)), math.ceil(math.log2(largest / main)) + 1)
    others = [min(largest, main * 2.0**doubling) for doubling in doublings if doubling]
    parts = [(main, MAIN_PART if others else 1.0), *((size, (1 - MAIN_PART) / len(others)) for size in others)]
    starts: dict[int, float] = {}
    for size, part in parts:
        cut = min(int(shares.total.searchsorted(size)), len(shares) - 1)
        starts[cut] = starts.get(cut, 0.0) + part * risk
    return starts


def chance_of_holding(shares: Shares, cut: int, bound: float) -> float:
    """How likely the proportion at this cut is to be at least `bound` on new data, with Jeffreys' prior."""
    from scipy.special import betainc

    (value,), (trials,) = shares.at([cut]).padded(good=0.5, bad=0.5, weight=shares.typical[[cut]])
    return float(betainc((1 - value) * trials, value * trials, min(1.0, max(0.0, 1 - bound))))


def may_hold(shares: Shares, bound: float, level: float) -> Array:
    """The cuts where a proportion above `bound` is not ruled out. Those with under a fifth of the rows never count."""
    from scipy.special import betainc

    value, trials = shares.padded(good=1, bad=0, weight=shares.typical)
    chance = betainc((1 - value) * trials, value * trials, min(1.0, max(0.0, 1 - bound)))
    return np.asarray((chance > 1 - level) & (shares.total > 0) & (5 * shares.total >= shares.total.max()))


def best_bound(can_prove: Callable[[float], bool], asked: float) -> float | None:
    """The highest bound under `asked` that can be proved, as a short decimal; None if there is none above 0."""
    scale = 1000 if 0.01 < asked < 0.99 else 100_000
    low, high = 0, math.ceil(asked * scale)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if can_prove(middle / scale) else (low, middle)
    return low / scale if low else None


def rows_to_prove(can_prove: Callable[[float], bool], rows: int) -> int | None:
    """About how many rows in all would do, given whether so many times the rows would; None if no number would."""
    low, high = 1.0, MOST_TIMES
    if not can_prove(high):
        return None
    while high / low > 1.05:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if can_prove(middle) else (middle, high)
    unit = 10 ** max(0, math.floor(math.log10(rows * high)) - 1)
    return int(math.ceil(rows * high / unit) * unit)
