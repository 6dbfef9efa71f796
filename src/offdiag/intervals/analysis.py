"""Answers every question about one sample: a metric's estimate, or its difference between two models."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, option
from offdiag.intervals.bootstrap import Bootstrap
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.images import holding_clusters, overlap_influence, pooled_form, with_room_for_a_failure
from offdiag.intervals.labels import LabelEvidence
from offdiag.intervals.limits import clopper_pearson, quantile
from offdiag.intervals.methods import Contrast, own_limits, proportion_method
from offdiag.intervals.scores import ScoreEvidence
from offdiag.intervals.significance import mcnemar_chi_squared, mcnemar_mid_p, rows_to_settle
from offdiag.intervals.units import Influence, Units, moments_of
from offdiag.intervals.user_metrics import user_metric_influence
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import ClassRatio, Metric, UserMetric
from offdiag.metrics.masks import Overlap
from offdiag.metrics.overall import accuracy, hamming_loss
from offdiag.tally.sample import Sample

FEWEST_ROWS = 5
# Fewer are likely to lack the rare cluster on which a model fails, and then the interval falls short.
FEWEST_CLUSTERS = 20

Question = tuple[Metric, int | None]


class Analysis:
    """With one model in the sample, estimates are its own. With two, they are the second minus the first."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._influences: dict[tuple[Metric, int | None, int], Influence] = {}
        self._estimates: dict[Metric, Estimate] = {}
        self._contrasts: dict[Question, Contrast] = {}
        self._class_sums: dict[Metric, tuple[Array, Array]] = {}

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.sample, Analysis)

    @cached_property
    def labels(self) -> dict[int, LabelEvidence]:
        cells = self.sample.cells
        units = Units(cells, None if self.sample.options.prevalence is None else cells.keys["truth"])
        return {model: LabelEvidence(Cells(self.sample, model), units) for model in self.sample.models}

    @cached_property
    def scores(self) -> dict[int, ScoreEvidence]:
        return {model: ScoreEvidence(self.sample, model) for model in self.sample.models}

    @property
    def cells(self) -> Cells:
        """The matrix of the only model, or of the one compared with the baseline."""
        return self.labels[self.sample.models[-1]].cells

    def _influence(self, metric: Metric, index: int | None, model: int) -> Influence:
        if (metric, index, model) in self._influences:
            return self._influences[metric, index, model]
        if isinstance(metric, ClassRatio):
            return self._of_labels(metric, index, model)
        if metric.needs == "labels" and (influence := self.labels[model].usual_influence(metric)):
            return self._influences.setdefault((metric, index, model), influence)
        with np.errstate(divide="ignore", invalid="ignore"):
            if isinstance(metric, UserMetric):
                influence = user_metric_influence(metric, self.sample, model)
            elif metric.needs == "labels":
                influence = self._of_labels(metric, index, model)
            else:
                influence = self.scores[model].influence(metric, index)
        return self._influences.setdefault((metric, index, model), influence)

    def _of_labels(self, metric: Metric, index: int | None, model: int) -> Influence:
        evidence = self.labels[model]
        if isinstance(metric, Overlap):
            return overlap_influence(metric, evidence)
        return with_room_for_a_failure(evidence.influence(metric, index), metric, index, evidence)

    def value(self, metric: Metric, index: int | None = None) -> float:
        if metric.needs == "labels" and not self.sample.predicts:
            return math.nan
        *first, last = (self._influence(metric, index, model).value for model in self.sample.models)
        return last - sum(first)

    def class_values(self, metric: Metric) -> Array:
        if isinstance(metric, ClassRatio) and self.sample.predicts:
            *first, last = [evidence.class_values(metric) for evidence in self.labels.values()]
            return (last - first[0] if first else last)[: self.sample.classes.real]
        return np.array([self.value(metric, index) for index in range(self.sample.classes.real)])

    def estimate(self, metric: Metric, index: int | None = None, level: float | None = None) -> Estimate:
        if index is not None or level is not None:
            return self._estimate(metric, index, level)
        # A report shows these in several places.
        if metric not in self._estimates:
            self._estimates[metric] = self._estimate(metric, None, None)
        return self._estimates[metric]

    def _estimate(self, metric: Metric, index: int | None, level: float | None) -> Estimate:
        options, paired = self.sample.options, len(self.sample.models) > 1
        level, p_value = level or options.level, math.nan if paired else None
        if metric.needs == "labels" and not self.sample.predicts:
            reason = f"these scores only rank, so there are no predictions until {option('threshold')} is given"
            return Estimate(math.nan, reason=reason, p_value=p_value)
        first = self._influence(metric, index, self.sample.models[0])
        value = self._influence(metric, index, self.sample.models[-1]).value - first.value if paired else first.value
        if math.isnan(value):
            return Estimate(math.nan, reason=metric.undefined, p_value=p_value)
        bounds = first.bounds
        if not paired and not bounds[0] - 1e-9 <= value <= bounds[1] + 1e-9:
            raise InputError(f"{metric.name} gave {value:.6g}, outside its range {bounds}. Correct range=.")
        if options.interval is None:
            return Estimate(value, p_value=p_value)
        slack, classic = first.slack, options.interval == "classic"
        if paired:
            contrast = self._contrast(metric, index)
            (low, high), method, p_value = contrast.limits(level, classic=classic)
            bounds, slack = (bounds[0] - bounds[1], bounds[1] - bounds[0]), contrast.slack
            if metric in (accuracy, hamming_loss) and contrast.first.proportion:
                p_value = (mcnemar_chi_squared if classic else mcnemar_mid_p)(*map(int, self.discordant))
        if options.interval == "bootstrap":
            low, high = self.bootstrap.limits(metric, index, level, centre=value if any(slack) else None)
            method = "bootstrap"
        else:
            if not paired:
                (low, high), method = own_limits(first, level, classic=classic)
            value = min(max(value, bounds[0]), bounds[1])
            low, high = min(low, value), max(high, value)
        low, high = max(bounds[0], low - slack[0]), min(bounds[1], high + slack[1])
        doubt = self.small_classes if metric.class_average else None
        if (units := first.units).clustered:
            doubt = self._few_clusters(metric, index, int(units.size)) or doubt
            low, high = bounds if units.size < 2 else (low, high)
        if not high > low and bounds[1] > bounds[0]:
            doubt = "this method gives no width here; the default interval does"
        return Estimate(value, low, high, method, doubt, doubt is None, p_value)

    def exact_estimate(self, metric: Metric, index: int | None, level: float) -> Estimate | None:
        """With Clopper and Pearson's limits, which hold even far out in the tails. None unless it is a proportion."""
        influence = self._influence(metric, index, self.sample.models[0])
        if len(self.sample.models) > 1 or influence.proportion is None:
            return None
        proportion, trials, to_metric = influence.proportion
        low, high = map(to_metric, clopper_pearson(proportion, trials, level))
        return Estimate(influence.value, low, high, "clopper-pearson")

    def class_estimates(self, metric: Metric, indexes: Sequence[int]) -> list[Estimate]:
        """`estimate` for many classes, which is several times faster where each is a plain proportion."""
        sample, options = self.sample, self.sample.options
        quick = len(sample.models) == 1 and sample.predicts and options.interval in ("auto", "classic")
        evidence = self.labels[sample.models[0]]
        if not (quick and isinstance(metric, ClassRatio) and (counted := evidence.proportions(metric))):
            return [self.estimate(metric, index) for index in indexes]
        z, classic, estimates = quantile(options.level), options.interval == "classic", []
        values, (successes, all_trials) = evidence.class_values(metric), counted
        (limits, method), to_metric = proportion_method(classic=classic), metric.from_proportion
        for index in indexes:
            value, hits, trials = values.item(index), successes.item(index), all_trials.item(index)
            if trials > 0:
                low, high = limits(hits / trials, trials, z)
                estimates.append(Estimate(value, to_metric(low), to_metric(high), method))
            else:
                estimates.append(Estimate(math.nan, reason=metric.undefined))
        return estimates

    @cached_property
    def small(self) -> Array:
        """Whether each class enters the averages with too few rows for an interval to be trusted."""
        k = self.cells.row_counts
        seen = k.averaged > 0 if self.sample.predicts else k.supported > 0
        return seen & (k.support < FEWEST_ROWS)

    @cached_property
    def small_classes(self) -> str | None:
        if not np.count_nonzero(self.small):
            return None
        return f"it averages over classes with fewer than {FEWEST_ROWS} rows ({self._named(self.small)})"

    def _few_clusters(self, metric: Metric, index: int | None, clusters: int) -> str | None:
        """Why the interval cannot be trusted, if too few clusters lie behind it."""
        layout = self.sample.layout
        unit = "image" if layout.by_image else "sentence" if layout.by_sentence else "cluster"
        if clusters < 2:
            return f"one {unit} cannot show how much {unit}s differ"
        if clusters < FEWEST_CLUSTERS:
            return f"it rests on fewer than {FEWEST_CLUSTERS} {unit}s"
        evidence = self.labels[self.sample.models[-1]]
        if isinstance(metric, Overlap) and not metric.per_image:
            metric, index = pooled_form(metric, evidence)
        elif isinstance(metric, Overlap) and holding_clusters(evidence) < FEWEST_CLUSTERS:
            return f"fewer than {FEWEST_CLUSTERS} {unit}s have a class that counts"
        holding = evidence.class_clusters
        if index is not None and holding[index] < FEWEST_CLUSTERS:
            return f"its class occurs in fewer than {FEWEST_CLUSTERS} {unit}s"
        if metric.class_average and (rare := (self.cells.row_counts.supported > 0) & (holding < FEWEST_ROWS)).any():
            return f"it averages over classes that occur in fewer than {FEWEST_ROWS} {unit}s ({self._named(rare)})"
        return None

    def _named(self, chosen: Array) -> str:
        indexes = chosen.nonzero()[0]
        names = ", ".join(map(self.sample.classes.short_name, indexes[:3].tolist()))
        return names + (f" and {len(indexes) - 3:,} more" if len(indexes) > 3 else "")

    @cached_property
    def discordant(self) -> tuple[float, float]:
        """The rows that only the first model gets right, and those that only the second does."""
        first, second = (evidence.cells.right for evidence in self.labels.values())
        count = self.sample.cells.count
        return int(count[first & ~second].sum()), int(count[second & ~first].sum())

    def broken_in(self, index: int) -> float:
        """The rows in which only the second model is wrong about one class."""
        before, now = (evidence.cells for evidence in self.labels.values())
        return int(now.table.count[now.wrong_about(index) & ~before.wrong_about(index)].sum())

    def rows_needed(self, metric: Metric, index: int | None, rows: int, shrink: float, level: float) -> int | None:
        """About how many rows in all would take an interval's reach to this share of what it is."""
        return rows_to_settle(rows, shrink, 1)

    def paired_noise(self, metric: Metric, index: int | None) -> tuple[float, float, float | None]:
        """The variance of a difference, about how far one row moves it, and the degrees of freedom."""
        return self._contrast(metric, index).noise

    def _contrast(self, metric: Metric, index: int | None) -> Contrast:
        if (metric, index) in self._contrasts:
            return self._contrasts[metric, index]
        first, second = (self._influence(metric, index, model) for model in self.sample.models)
        if isinstance(metric, ClassRatio):
            old, new = self.labels.values()
            if metric not in self._class_sums:
                changes = new.class_changes(metric).minus(old.class_changes(metric))
                self._class_sums[metric] = changes.sums(new.units, new.divisor)
            total, squares = (sums.item(index or 0) for sums in self._class_sums[metric])
            return Contrast(first, second, *new.units.summarise(total, squares))
        both = zip(first.parts(), second.parts(), strict=True)
        parts = [(units, after - before) for (units, before), (_, after) in both]
        return self._contrasts.setdefault((metric, index), Contrast(first, second, *moments_of(parts)))
