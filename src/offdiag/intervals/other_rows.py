"""A score metric's value outside one small slice, from the whole's sums and the slice's own rows."""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.groups import Group
from offdiag.lazy import cached_property
from offdiag.metrics.kinds import Ranking, RankingAverage, ScoreMean
from offdiag.tally.ranking import Slotted
from offdiag.tally.slices import LEAST_LEFT

# With less than this share of a side left, a subtraction is not trusted to keep its digits.
LEAST_OF_A_SIDE = 0.1


class PairCounts:
    """The pairs of a positive and a negative row that one class's ranking gets right. A tie is half of one."""

    def __init__(self, ranking: Slotted, mass: Array) -> None:
        negatives, positives = ranking.sides(mass)
        self._ranking, self._mass = ranking, mass
        self.negatives, self.positives = float(negatives.sum()), float(positives.sum())
        # By slot: the right pairs that a row of weight 1 is in.
        self._pairs = np.concatenate([_below(positives[::-1])[::-1], _below(negatives)])
        self._right = float((positives * self._pairs[ranking.size :]).sum())

    def without(self, rows: Array) -> tuple[float, float]:
        """ROC AUC without these rows, or NaN if too little is left; and the weight of the positives that are left."""
        slots, mass, size = self._ranking.slots[rows].astype(np.intp), self._mass[rows], self._ranking.size
        hit, ranks = slots >= size, np.unique(slots % size, return_inverse=True)[1]
        own_negatives, own_positives = np.bincount(ranks, mass * ~hit), np.bincount(ranks, mass * hit)
        negatives, positives = self.negatives - own_negatives.sum(), self.positives - own_positives.sum()
        if negatives <= LEAST_OF_A_SIDE * self.negatives or positives <= LEAST_OF_A_SIDE * self.positives:
            return math.nan, positives
        # A pair inside the slice is taken away for both of its rows, so it is given back once.
        right = self._right - (mass * self._pairs[slots]).sum() + (own_positives * _below(own_negatives)).sum()
        return min(1.0, max(0.0, float(right / negatives / positives))), positives


def _below(amounts: Array) -> Array:
    """The amount below each slot, with half of its own."""
    return amounts.cumsum() - amounts / 2  # type: ignore[no-any-return]


class OtherRows:
    """Serves ROC AUC and the means over rows, where the whole has exact scores of one run."""

    def __init__(self, everything: Group) -> None:
        self._everything, self._sample = everything, everything.analysis.sample

    @property
    def serves(self) -> bool:
        options, metric = self._sample.options, self._everything.metric
        # Under `prevalence`, the other rows would be weighted afresh.
        if (
            type(self._everything.analysis) is not Analysis
            or options.bins is not None
            or options.prevalence is not None
        ):
            return False
        if isinstance(metric, RankingAverage):
            return metric.of[0].pairwise and metric.of[1] in ("macro", "weighted")
        return isinstance(metric, ScoreMean) or (isinstance(metric, Ranking) and metric.pairwise)

    def value(self, sliver: Group, rows: Array) -> float:
        """NaN where only a pass over the other rows can tell. `rows` are the sliver's entries among the scores."""
        metric = self._everything.metric
        if isinstance(metric, ScoreMean):
            return self._mean(sliver)
        if not self._classes:
            return math.nan
        values, weights = np.array([pairs.without(rows) for pairs in self._classes]).T
        weighted = isinstance(metric, RankingAverage) and metric.of[1] == "weighted"
        return float(np.average(values, weights=weights if weighted and not np.isnan(values).any() else None))

    @cached_property
    def _weight(self) -> float:
        return float(self._everything.influence.units.table.mass.sum())

    def _mean(self, sliver: Group) -> float:
        own_weight = float(sliver.influence.units.table.mass.sum())
        total = self._everything.influence.value * self._weight
        left, weight = total - sliver.influence.value * own_weight, self._weight - own_weight
        return left / weight if left > LEAST_LEFT * total and weight > LEAST_LEFT * self._weight else math.nan

    @cached_property
    def _classes(self) -> list[PairCounts]:
        """Those whose ROC AUC the metric takes. There are none if some rows do not count for every class."""
        evidence, index = self._everything.analysis.scores[self._sample.models[0]].ranking, self._everything.index
        if isinstance(self._everything.metric, Ranking):
            indexes = [index or 0]
        elif -1 in evidence._column_of.values():
            indexes = [self._sample.classes.positive or 0]
        else:
            indexes = [at for at in evidence._column_of if self._sample.classes.included[at]]
        rankings = [evidence._ranking_of(at) for at in indexes]
        if any(len(ranking.slots) < len(evidence.units.table) for ranking in rankings):
            return []
        counted = (PairCounts(ranking, evidence.units.table.mass) for ranking in rankings)
        return [pairs for pairs in counted if pairs.positives and pairs.negatives]
