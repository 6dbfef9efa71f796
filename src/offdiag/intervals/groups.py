"""One metric in one group of rows, with limits that hold far out in the tails, as a search over groups needs."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.analysis import FEWEST_ROWS, Analysis
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.limits import Limits, quantile
from offdiag.intervals.methods import own_limits
from offdiag.intervals.retraining import run_variance
from offdiag.intervals.units import Influence
from offdiag.intervals.user_metrics import MOST_CALLS
from offdiag.lazy import cached_property
from offdiag.metrics.kinds import CellMean, ClassRatio, Metric, Ranking, TopLabels, UserMetric
from offdiag.tally.table import Table

# Under this many rows, only a mean of bounded values has an interval that can be trusted in the tails.
FEWEST_FOR_ANY_METRIC = 10


class Group:
    """`whole` is the analysis of all the groups together. `index` is the class, for a per-class metric."""

    def __init__(self, analysis: Analysis, metric: Metric, index: int | None, whole: Analysis) -> None:
        self.analysis, self.metric, self.index, self.whole = analysis, metric, index, whole

    @cached_property
    def estimate(self) -> Estimate:
        return self.analysis.estimate(self.metric, self.index)

    @property
    def value(self) -> float:
        return self.estimate.value

    @cached_property
    def influence(self) -> Influence:
        return self.analysis._influence(self.metric, self.index, self.analysis.sample.models[0])

    @cached_property
    def rows(self) -> float:
        """About how many rows the value rests on: for recall, say, only those that have the class."""
        if isinstance(self.metric, ClassRatio | TopLabels):
            return self.influence.proportion[1] if self.influence.proportion else 1 / self.influence.step
        counts = self.analysis.cells.row_counts
        if isinstance(self.metric, Ranking):
            return float(min(counts.support[self.index], counts.negatives[self.index]))
        return float(counts.n)

    @cached_property
    def unjudged_share(self) -> float:
        """The share of an average over classes that falls to those which are too rare here to be estimated."""
        if not self.metric.class_average:
            return 0.0
        averaged = self.whole.cells.row_counts.supported > 0
        rare = self.analysis.cells.row_counts.support < FEWEST_ROWS
        return float((averaged & rare).sum() / max(1, averaged.sum()))

    @property
    def doubt(self) -> str | None:
        """Why its limits may not hold. Rare classes are no reason, since the limits allow for them."""
        reason = self.estimate.reason
        return None if reason == self.analysis.small_classes and self.metric.class_average else reason

    @cached_property
    def _says_nothing(self) -> bool:
        if isinstance(self.metric, ClassRatio | CellMean):
            return self.influence.units.size < 2 and not self.influence.proportion
        fewest = FEWEST_ROWS if isinstance(self.metric, Ranking) else FEWEST_FOR_ANY_METRIC
        return self.rows < fewest or self.influence.units.size < 2

    def reach(self, alpha: float) -> Limits:
        """How far down and up from the value the interval goes, at the level 1 - alpha."""
        influence, options, value = self.influence, self.analysis.sample.options, self.value
        floor, ceiling = influence.bounds
        if self._says_nothing:
            return value - floor, ceiling - value
        if options.interval == "bootstrap":
            # A thousand resamples do not reach the far tails, so the usual interval is stretched.
            stretch = quantile(1 - alpha) / quantile(options.level)
            down, up = (value - self.estimate.low) * stretch, (self.estimate.high - value) * stretch
        else:
            (low, high), _ = own_limits(influence, 1 - alpha, classic=options.interval == "classic")
            down, up = value - low + influence.slack[0], high - value + influence.slack[1]
        low, high = self._exact_limits(alpha)
        rare = self.unjudged_share and self.unjudged_share * (ceiling - floor)
        down, up = max(down, value - low, 0) + rare, max(up, high - value, 0) + rare
        return min(down, value - floor), min(up, ceiling - value)

    def _exact_limits(self, alpha: float) -> Limits:
        """Binomial limits with alpha in each tail. They are the wider only where a few rows meet a far tail."""
        from scipy.special import betaincinv

        influence, (floor, ceiling) = self.influence, self.influence.bounds
        width = ceiling - floor
        if influence.symmetric or not 0 < width < math.inf or alpha >= 0.5:
            return self.value, self.value
        if influence.proportion:
            share, trials, to_metric = influence.proportion
        else:
            share, step = (self.value - floor) / width, influence.step * influence.units.step_factor / width
            trials = (share * (1 - share) + step) / (self.padded_variance / width**2)
            to_metric = lambda x: floor + width * x  # noqa: E731
        hits, misses = share * trials, (1 - share) * trials
        low = float(betaincinv(hits, misses + 1, alpha)) if hits > 0 else 0.0
        high = 1 - float(betaincinv(misses, hits + 1, alpha)) if misses > 0 else 1.0
        return to_metric(low), to_metric(high)

    @cached_property
    def padded_variance(self) -> float:
        influence = self.influence
        retraining = 0.0 if influence.runs is None else run_variance(influence.runs)
        return influence.moments[1] + retraining + (influence.step * influence.units.step_factor) ** 2

    @cached_property
    def by_cluster(self) -> tuple[Array, Array]:
        """The codes of its clusters, and each one's effect on the value, scaled so that products give correlations.

        Groups share their runs as they share clusters, so the runs follow as further clusters.
        """
        sample, runs = self.analysis.sample, self.influence.runs
        clusters, effects = (np.empty(0, int), np.empty(0)) if sample.layout.by_item else self._cluster_effects()
        if runs is None:
            return clusters, effects
        of_runs = (runs.mean() - runs) / math.sqrt(len(runs) * (len(runs) - 1) * self.padded_variance)
        return np.append(clusters, len(sample.state.vocab["cluster"]) + np.arange(len(runs))), np.append(
            effects, of_runs
        )

    def _cluster_effects(self) -> tuple[Array, Array]:
        sample, influence = self.analysis.sample, self.influence
        if isinstance(self.metric, UserMetric) and len(sample.state.vocab["cluster"]) > MOST_CALLS:
            # So many clusters leave in batches, which must be the same batches in every group.
            tables = {
                name: Table({**table.keys, "cluster": table.keys["cluster"] % MOST_CALLS}, table.values)
                for name, table in sample.state.tables.items()
            }
            batched = replace(sample, state=replace(sample.state, tables=tables), counted={})
            influence = analysis_of(batched)._influence(self.metric, None, sample.models[0])
        ((units, changes),) = influence.parts()
        changes = changes - changes.mean()
        squares = float(changes @ changes)
        # The part of the interval that guards against unseen errors is not shared with another group.
        scale = math.sqrt(self.influence.moments[1] / self.padded_variance / squares) if squares > 1e-30 else 0.0
        return np.unique(units.table.keys["cluster"]), changes * scale

    def correlation(self, other: Group) -> float:
        """Between the two values. Groups share no rows, but they may share clusters."""
        if not self.analysis.sample.layout.clustered:
            return 0.0
        (few, mine), (many, theirs) = sorted((self.by_cluster, other.by_cluster), key=lambda pair: len(pair[0]))
        at = many.searchsorted(few).clip(max=len(many) - 1)
        shared = many[at] == few
        return float(mine[shared] @ theirs[at[shared]])


class NearlyAll(Group):
    """The other rows, beside a sliver of the whole. Their value is exact, and their interval is the whole's, stretched.

    That spares a jackknife over nearly all the rows for each of a thousand slices. `share` is the sliver's.
    """

    def __init__(self, everything: Group, sliver: Group, value: float, share: float) -> None:
        super().__init__(everything.analysis, everything.metric, everything.index, everything.whole)
        self._everything, self._sliver, self._value, self._share = everything, sliver, value, share

    @property
    def value(self) -> float:
        return self._value

    def reach(self, alpha: float) -> Limits:
        (down, up), (floor, ceiling) = self._everything.reach(alpha), self._everything.influence.bounds
        return min(down / (1 - self._share), self.value - floor), min(up / (1 - self._share), ceiling - self.value)

    def correlation(self, other: Group) -> float:
        assert other is self._sliver
        if not self.analysis.sample.layout.clustered:
            return 0.0
        # The sliver is part of the whole, and that part of their correlation is taken away.
        own = self._share * math.sqrt(other.padded_variance / self._everything.padded_variance)
        return max(-1.0, self._everything.correlation(other) - own * other.correlation(other))
