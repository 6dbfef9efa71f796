"""The influence of rows on the score metrics, from exact rows or from bins."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array, share
from offdiag.inputs.layout import of_model
from offdiag.intervals.folded import likely_bias, worst_bias
from offdiag.intervals.label_calibration import BinnedLabels
from offdiag.intervals.ranking import RankingEvidence
from offdiag.intervals.units import Influence, Units, mean_influence
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.metrics.kinds import Calibration, Metric, Ranking, RankingAverage, ScoreMean, TopLabels
from offdiag.tally.binning import CALIBRATION_BINS, confidence_bins
from offdiag.tally.sample import Sample
from offdiag.tally.scored import Scored

# Past this many rows, one model's value for each row is not kept. It is worked out again if it is needed.
MOST_ROWS_KEPT = 100_000


@dataclass(frozen=True)
class ScoreEvidence:
    sample: Sample
    model: int

    @cached_property
    def scored(self) -> Scored | None:
        """None if the scores are binned."""
        return self.sample.scored(self.model) if self.sample.options.bins is None else None

    @cached_property
    def _row_units(self) -> Units:
        return Units(self.sample.rows, None if self.sample.options.prevalence is None else self.sample.row_classes)

    @cached_property
    def ranking(self) -> RankingEvidence:
        return RankingEvidence(self.sample, self.model, self.scored, self._row_units if self.scored else None)

    def influence(self, metric: Metric, index: int | None) -> Influence:
        if isinstance(metric, Ranking):
            assert index is not None
            return self.ranking.of_class(metric, index)
        if isinstance(metric, RankingAverage):
            return self.ranking.of_average(*metric.of)
        influence = self._of_rows(metric)
        if len(self.sample.models) == 1 and influence.units.single_rows and influence.units.size > MOST_ROWS_KEPT:
            moments = influence.moments
            influence.shortcut, influence.parts = lambda: moments, lambda: self._of_rows(metric).parts()
        return influence

    def _of_rows(self, metric: Metric) -> Influence:
        """For the metrics that are a mean of some value of each row."""
        if isinstance(metric, Calibration):
            return self._calibration_error(metric.bins)
        if isinstance(metric, TopLabels):
            return self._top_labels(metric)
        assert isinstance(metric, ScoreMean)
        if self.scored is None:
            facet, units = self._binned(metric.needs)
        else:
            facet, units = getattr(self.scored, metric.needs)(), self._row_units.counted_by(self.scored.known_labels)
        values, width = metric.formula(facet), len(self.sample.score_columns(self.model))
        high = 1.0 if metric.needs == "brier" and not (self.sample.task.scores_compete and width > 2) else metric.high
        # The largest loss among n rows of a calibrated model is about log(n).
        reach = high if math.isfinite(high) else math.log(2 + 1 / units.row_share)
        if self.sample.task.decides_each_label:
            # A row's loss is a mean over its labels, and it gets few of them badly wrong.
            reach = min(reach, max(float(values.max()), reach / width))
        influence = mean_influence(values, units, (metric.low, high), reach)
        influence.short_tail = not math.isfinite(high) and float(values.max()) <= reach
        return influence

    def _binned(self, facet: str) -> tuple[Array, Units]:
        table = self.sample.raw(facet)
        return table.values[of_model("sum", self.model)] / table.mass, Units(table).counted_by(table.keys.get("known"))

    def _top_labels(self, metric: TopLabels) -> Influence:
        assert self.scored is not None
        part, whole = metric.formula(*self.scored.top_labels(metric.k))
        if not whole.any():
            return Influence(math.nan, self._row_units)
        units = self._row_units.counted_by(None if whole.all() else whole > 0)
        return mean_influence(share(part, whole), units, (0, 1), 1.0)

    def binned_labels(self, bins: int) -> BinnedLabels:
        assert self.scored is not None
        return BinnedLabels.of(self.scored, self._row_units, bins)

    @cached_property
    def calibration(self) -> tuple[Array, Array, Units]:
        """For each entry, the stated probability and whether it came true."""
        if self.scored is not None:
            return *self.scored.calibration(), self._row_units
        stated, units = self._binned("calibration")
        step, right = (units.table.keys[of_model(key, self.model)] for key in ("step", "right"))
        # Rounding must not carry a bin's mean over its edge.
        floors = np.nextafter(step / CALIBRATION_BINS, 1) * (step > 0)
        return stated.clip(floors, (step + 1) / CALIBRATION_BINS), right > 0, units

    def _calibration_error(self, bins: int) -> Influence:
        each_label = self.sample.task.decides_each_label
        influence, bin_gaps, errors = self.binned_labels(bins).error() if each_label else self._gaps_of_rows(bins)
        # Noise in a bin's gap counts as error whichever way it falls, so the estimate is too high.
        influence.slack = influence.shared_slack = worst_bias(bin_gaps, errors), 0.0
        influence.symmetric = True
        # A bin may hold few clusters however many rows it has, and then its gap is far from normal.
        # Clusters that only line up the items of several runs are single rows.
        clustered = influence.units.clustered and not self.sample.layout.by_item
        if self.sample.options.interval == "auto" and not clustered:
            influence.slack = likely_bias(bin_gaps, errors, influence.units.row_share), 0.0
            influence.summed_errors = float(errors.sum())
        return influence

    def _gaps_of_rows(self, bins: int) -> tuple[Influence, Array, Array]:
        """As `BinnedLabels.error`, where a row states one probability."""
        stated, right, units = self.calibration
        where, gaps, table = self.bins_of_rows(bins), right - stated, units.table
        total, sums, blocks = table.mass.sum(), np.zeros((3, bins)), row_blocks(len(gaps), 8)
        # A block at a time, so that no product is as long as the input.
        for at in blocks:
            own, square = gaps[at], table.square[at]
            terms = table.mass[at] * own, square * (own * own), square * (stated[at] * (1 - stated[at]))
            sums += [np.bincount(where[at], term, bins) for term in terms]
        bin_gaps, errors = sums[0] / total, np.sqrt(sums[1:].max(axis=0)) / total
        if units.clustered:
            within = np.bincount(units.cluster * bins + where, table.mass * gaps, len(units.removed) * bins)
            errors = np.maximum(errors, np.sqrt((within.reshape(-1, bins) ** 2).sum(axis=0)) / total)
        for at in blocks:
            gaps[at] *= np.where(bin_gaps < 0, -1, 1)[where[at]]
        return mean_influence(gaps, units, (0, 1), 1.0), bin_gaps, errors

    def bins_of_rows(self, bins: int) -> Array:
        """The bin of each entry's stated probability, in the narrowest integers."""
        stated = self.calibration[0]
        where = np.empty(len(stated), np.min_scalar_type(-bins))
        for at in row_blocks(len(stated), 8):
            where[at] = confidence_bins(stated[at], bins)
        return where
