"""The bare numbers that formulas take. Labels live one layer up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.lazy import cached_property


@dataclass(frozen=True)
class Counts:
    """Each class against the rest. Formulas work element by element, so they serve for any shape."""

    tp: Array
    support: Array
    predicted: Array
    n: Any
    # 1 where the class may enter averages, else 0.
    included: Any = 1.0
    # From class_weight.
    importance: Any = 1.0
    # Sums of weights that differ by less than this are equal.
    noise: float = 0.0
    # The part of n whose truth about the class is not known.
    unknown: Any = None

    @cached_property
    def known(self) -> Any:
        return self.n if self.unknown is None else self.snapped(self.n - self.unknown)

    @cached_property
    def fp(self) -> Array:
        return self.predicted - self.tp

    @cached_property
    def fn(self) -> Array:
        return self.support - self.tp

    @cached_property
    def tn(self) -> Array:
        return self.snapped(self.negatives - self.fp)

    @cached_property
    def negatives(self) -> Array:
        return self.snapped(self.known - self.support)

    @cached_property
    def rejected(self) -> Array:
        """The rows not predicted as the class."""
        return self.snapped(self.known - self.predicted)

    @cached_property
    def averaged(self) -> Array:
        """1 for the classes that averages run over: those included, and seen in the truth or predictions."""
        result: Array = (self.support + self.predicted > 0) * self.included
        return result

    @cached_property
    def supported(self) -> Array:
        """1 for the included classes that have rows."""
        result: Array = (self.support > 0) * self.included
        return result

    @cached_property
    def averaged_support(self) -> Array:
        result: Array = self.support * self.included
        return result

    def of_classes(self, chosen: Array) -> Counts:
        importance = self.importance[chosen] if np.ndim(self.importance) else self.importance
        unknown = None if self.unknown is None else self.unknown[chosen]
        margins = self.tp[chosen], self.support[chosen], self.predicted[chosen]
        return Counts(*margins, self.n, self.included[chosen], importance, self.noise, unknown)

    def snapped(self, weight: Array) -> Array:
        """0 where the weight is too small to survive being added to n."""
        return np.where(np.abs(weight) > self.noise, weight, 0) if self.noise else weight


# Sums a per-class term over the classes. The caller decides what comes back: one sum, or the sum with each row left
# out, or the sum at each threshold. So one formula gives a metric's value, its interval and its best threshold.
Total = Callable[[Array], Any]


@dataclass(frozen=True)
class Sizes:
    """What a metric needs in order to say how far one row can move it."""

    counts: Counts
    # The same counts, of squared weights.
    squares: Counts
    total: Total
    # One row's share of the whole: 1/n without weights.
    row: float


def averaged_step(weights: Array, rows: Array, total: Total = np.sum) -> float:
    """How far one row can move a weighted mean of proportions, each over so many rows. Small classes dominate."""
    spread = weights * weights / rows
    scale = total(spread) * total(weights)
    return float(total(spread * weights / rows) / scale) if scale > 0 else 1.0


def effective_rows(weight: Array, square: Array) -> Array:
    """Kish's effective sample size, and 1 where there are no rows."""
    if weight is square:
        return np.where(weight > 0, weight, 1.0)
    return np.divide(weight * weight, square, out=np.ones(np.shape(weight)), where=(square > 0) & (weight > 0))  # type: ignore[no-any-return]
