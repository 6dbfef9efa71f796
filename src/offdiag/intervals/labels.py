"""The influence of rows on the label metrics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.chosen_sizes import FEWEST_CLASSES, ChosenSizes, look_of, sizes_matter
from offdiag.intervals.leave_one_out import ClassChanges, LeaveOneOut, Moves
from offdiag.intervals.units import BIAS_IS_NOISE, Influence, Parts, SizesLook, Units, mean_influence, moments_of
from offdiag.intervals.usual import MOST_ROWS, USUAL, jackknifed, usual_place
from offdiag.kernels import kernel
from offdiag.lazy import cached_property
from offdiag.metrics.averages import class_rows, pooled
from offdiag.metrics.cells import Cells
from offdiag.metrics.counts import Sizes
from offdiag.metrics.kinds import CellMean, CellRatio, ClassRatio, Metric, Summed
from offdiag.metrics.masks import ImageCounts
from offdiag.metrics.overall import accuracy

# Above this many unweighted cells, `Moves` takes the place of the exact jackknife.
MANY_CELLS = 20_000
# The delta method is the jackknife with this much of a row left out.
SLIVER = 1e-4
# The jackknife finds a class's bias of order 1/m, and misses that of order 1/m². Up to this many rows in a class, that
# may be as large. Beyond, it shrinks in proportion.
ROWS_TO_CORRECT = 10


@dataclass(frozen=True)
class LabelEvidence:
    cells: Cells
    units: Units
    _values: dict[Metric, Array] = field(default_factory=dict)
    _facts: dict[Metric, tuple[Array, tuple[Array, Array] | None]] = field(default_factory=dict)
    _sums: dict[Metric, tuple[Array, Array]] = field(default_factory=dict)

    @property
    def scale(self) -> float:
        """How much of a row is left out."""
        return SLIVER if self.cells.sample.options.interval == "classic" else 1.0

    @property
    def divisor(self) -> float:
        """Turns the change for a sliver into that for a row, less the (n - 1) / n that only a jackknife has."""
        return 1.0 if self.scale == 1 else SLIVER * max(1 - 1 / self.units.size, 0.5) ** 0.5

    @cached_property
    def leave_one_out(self) -> LeaveOneOut:
        return LeaveOneOut.of(self.cells, self.units, self.scale)

    @cached_property
    def class_clusters(self) -> Array:
        """In how many clusters' truth each class occurs."""
        left_out = self.leave_one_out
        return np.bincount(left_out.label[left_out.support > 0], minlength=len(self.cells.sample.classes))

    @cached_property
    def class_concentration(self) -> Array:
        """For each class: 1/n if n clusters hold equal parts of it, and more where a few hold most."""
        left_out, size = self.leave_one_out, len(self.cells.sample.classes)
        amounts = left_out.support + left_out.predicted
        sums, squares = (np.bincount(left_out.label, x, size) for x in (amounts, amounts**2))
        return share(squares, sums**2)

    @cached_property
    def images(self) -> ImageCounts:
        return ImageCounts.of(self.cells)

    @cached_property
    def _moves(self) -> Moves | None:
        many = self.units.plain and len(self.cells.table) > MANY_CELLS
        return Moves(self.cells, self.scale) if many and self.cells.unknown is None else None

    @cached_property
    def _sizes(self) -> Sizes:
        if self._moves is None:
            return Sizes(self.cells.counts, self.cells.squares, np.add.reduce, self.units.row_share)
        merged = self._moves.leave_one_out
        return Sizes(merged.counts, merged.counts, merged.sum, self.units.row_share)

    def influence(self, metric: Metric, index: int | None) -> Influence:
        if isinstance(metric, ClassRatio):
            assert index is not None
            return self._of_class(metric, index)
        if isinstance(metric, Summed):
            return self._summed(metric)
        if isinstance(metric, CellMean):
            return self._cell_mean(metric)
        assert isinstance(metric, CellRatio)
        value, after, leverage = metric.formula(self.cells, self.units.row_weight * self.scale)
        step = min(1.0, self.units.row_share * leverage)
        changes = partial(self._changes, metric, value, after)
        bounds, units = (metric.low, metric.high), self.units
        return Influence(value, units, bounds, step, lambda: [(units, units.pooled(changes()))])

    def _cell_mean(self, metric: CellMean) -> Influence:
        values = metric.formula(self.cells)
        low, high = metric.bounds(self.cells) if metric.bounds else (metric.low, metric.high)
        reach = high - low if np.isfinite(high - low) else max(float(np.ptp(values)), 1.0)
        if self.cells.sample.task.decides_each_label and not metric.higher_is_better:
            # A row gets few of many labels wrong, so the whole range would far overstate its reach.
            reach = max(float(np.abs(values).max()), reach / len(self.cells.sample.classes))
        known = self.cells.known_labels if metric.over_labels else None
        return mean_influence(values, self.units.counted_by(known), (low, high), reach)

    def _changes(self, metric: Metric, value: float, after: Array) -> Array:
        changes = np.where(np.isfinite(after), np.minimum(np.maximum(after, metric.low), metric.high) - value, 0)
        return changes if self.scale == 1 else changes / self.divisor

    @cached_property
    def _is_plain_matrix(self) -> bool:
        """Whether the rows have one label each and no weights, and are few enough for exact products."""
        sample = self.cells.sample
        plain = self.units.plain and sample.task.has_class_matrix and self.cells.runs == 1
        return plain and len(sample.classes) <= MANY_CELLS and self.units.size < MOST_ROWS

    @cached_property
    def _usual(self) -> list[tuple[float, ...]] | None:
        if not self._is_plain_matrix or self._moves:
            return None
        return jackknifed(self.cells, with_changes=self.cells.sample.options.interval == "auto")

    def usual_influence(self, metric: Metric) -> Influence | None:
        """That of accuracy, or of a metric that the kernel works out with the others. Else None."""
        if metric is accuracy and self._is_plain_matrix:
            return self._accuracy()
        if not isinstance(metric, Summed) or (place := usual_place(metric)) is None or not self._usual:
            return None
        value, step, floor, total, squares = self._usual[place]
        if not math.isfinite(value):
            return Influence(math.nan, self.units)
        influence = self._summed_influence(metric, value, step)
        influence.floor = floor if metric.floor else None
        if self.cells.sample.options.interval == "auto":
            influence.shortcut = partial(self.units.summarise, total, squares)
        return influence

    def _accuracy(self) -> Influence:
        """From the diagonal, with no pass over the cells."""
        rows = self.units.size
        value = float(np.add.reduce(self.cells.counts.tp)) / rows

        def parts() -> Parts:
            return self._cell_mean(accuracy).parts()

        return Influence(value, self.units, (0.0, 1.0), 1 / rows, parts, proportion=(value, rows, float))

    def _after(self, metric: Summed) -> Array:
        """The metric's value once each unit has left, or after each of the moves."""
        left_out = self._moves.leave_one_out if self._moves else self.leave_one_out
        with np.errstate(all="ignore"):
            return metric.formula(left_out.stack, left_out.total)  # type: ignore[no-any-return]

    def _parts(self, metric: Summed, value: float) -> Parts:
        changes = self._changes(metric, value, self._after(metric))
        return [(self.units, self._moves.by_cell(changes) if self._moves else changes)]

    def _moved(self, metrics: Sequence[Summed]) -> list[tuple[float, float]]:
        """The sums of each metric's changes and of their squares, from one pass over many cells."""
        assert self._moves is not None
        with np.errstate(all="ignore"):
            values = [float(metric.formula(self._sizes.counts, self._sizes.total)) for metric in metrics]
            changes = [self._changes(x, value, self._after(x)) for x, value in zip(metrics, values, strict=True)]
            return self._moves.sums(np.array(changes))

    @cached_property
    def _usual_moved(self) -> list[tuple[float, float]]:
        return self._moved(USUAL)

    def _moments(self, metric: Summed, value: float) -> tuple[float, float]:
        units, place = self.units, usual_place(metric)
        if self._moves and self.cells.sample.task.has_class_matrix:
            return units.summarise(*(self._moved([metric])[0] if place is None else self._usual_moved[place]))
        if self._moves or self.scale != 1 or units.stratified:
            return moments_of(self._parts(metric, value))
        sums = kernel.change_sums(self._after(metric), units.multiplicity, value, metric.low, metric.high)
        return units.summarise(*sums)

    def _summed(self, metric: Summed) -> Influence:
        sizes = self._sizes
        value = float(metric.formula(sizes.counts, sizes.total))
        # Sentences with no span at all, true or predicted, are no failure.
        if not math.isfinite(value) or (self.cells.sample.layout.spans and not sizes.counts.averaged.any()):
            return Influence(math.nan, self.units)
        influence = self._summed_influence(metric, value, metric.step(sizes))
        if metric.floor:
            influence.floor = float(metric.floor(sizes.counts, sizes.total))
        if metric.of and self.units.plain and self.cells.sample.task.micro_is_accuracy:
            base, how = metric.of
            if how == "micro" and base.proportion:
                k = pooled(sizes.counts, sizes.total)
                # With every class in, micro precision, recall and F1 are accuracy, and share its interval.
                if k.support == k.predicted == sizes.counts.n and base.formula(k) == (k.tp, k.support):
                    influence.proportion = value, float(sizes.counts.n), float
        return influence

    def _summed_influence(self, metric: Summed, value: float, step: float) -> Influence:
        units, parts, moments = self.units, partial(self._parts, metric, value), partial(self._moments, metric, value)
        influence = Influence(value, units, (metric.low, metric.high), step, parts, moments)
        if not metric.of or metric.of[1] == "micro":
            return influence
        if self._class_draws is not None:
            influence.chosen_bias = partial(self._chosen_bias, metric, value)
            influence.sizes_look = self._sizes_look
        if metric.of[1] != "weighted" and self._bias_is_known:
            # The step is about 1 / (classes * rows in a small class).
            influence.bias_doubt = min(1.0, ROWS_TO_CORRECT * self._averaged_classes * step)
        return influence

    @cached_property
    def _averaged_classes(self) -> int:
        return int(np.count_nonzero(self.cells.counts.averaged))

    @property
    def _bias_is_known(self) -> bool:
        """Not with clusters, or with many labels to a row, whose sizes may have been chosen in ways unknown."""
        several = not self.cells.sample.task.micro_is_accuracy
        return not self.units.clustered and not (several and self._averaged_classes >= FEWEST_CLASSES)

    @cached_property
    def _class_draws(self) -> Array | None:
        """Each class's rows or clusters, if their number may have been chosen and that would matter."""
        if self._averaged_classes < FEWEST_CLASSES or not self.cells.sample.task.micro_is_accuracy:
            return None
        draws = self.class_clusters if self.units.clustered else self.cells.row_counts.support
        # Clusters that span several classes cannot be chosen class by class.
        by_class = not self.units.clustered or draws.sum() < 2 * self.units.size
        return draws if by_class and sizes_matter(draws) and self.units.size < BIAS_IS_NOISE else None

    @cached_property
    def _sizes_look(self) -> SizesLook:
        assert self._class_draws is not None
        return look_of(self._class_draws)

    @cached_property
    def _chosen_sizes(self) -> ChosenSizes:
        assert self._class_draws is not None
        return ChosenSizes.of(self.cells, self._class_draws, self._moves.kinds if self._moves else None)

    def _chosen_bias(self, metric: Summed, value: float) -> float:
        assert metric.of is not None
        base, how = metric.of
        assert isinstance(base, ClassRatio)
        with np.errstate(all="ignore"):
            return self._chosen_sizes.bias(base, how, value)

    def class_values(self, metric: ClassRatio) -> Array:
        if metric not in self._values:
            self._values[metric] = metric.values(self.cells.counts)
        return self._values[metric]

    def class_changes(self, metric: ClassRatio) -> ClassChanges:
        with np.errstate(all="ignore"):
            return self.leave_one_out.class_changes(metric)

    def _class_facts(self, metric: ClassRatio) -> tuple[Array, tuple[Array, Array] | None]:
        """The rows behind each class's value, and its successes and trials if it is a plain proportion."""
        if metric not in self._facts:
            k = self.cells.counts
            rows = class_rows(metric, k, self.cells.squares)
            if self.units.clustered:
                # A class found in only one or two clusters cannot show how much clusters differ.
                rows = np.minimum(rows, self.class_clusters.clip(1) ** 2 * self.units.step_factor)
            self._facts[metric] = rows, self.proportions(metric)
        return self._facts[metric]

    def proportions(self, metric: ClassRatio) -> tuple[Array, Array] | None:
        """Each class's successes and trials, where the metric is a plain proportion."""
        return metric.proportion(self.cells.counts) if metric.proportion and self.units.plain else None

    def _of_class(self, metric: ClassRatio, index: int) -> Influence:
        def moments() -> tuple[float, float]:
            if metric not in self._sums:
                self._sums[metric] = self.class_changes(metric).sums(self.units, self.divisor)
            total, squares = self._sums[metric]
            return self.units.summarise(total.item(index), squares.item(index))

        def parts() -> Parts:
            return [(self.units, self.class_changes(metric).of_class(index, self.units, self.divisor))]

        rows, counted = self._class_facts(metric)
        value, bounds = self.class_values(metric).item(index), (metric.low, metric.high)
        influence = Influence(value, self.units, bounds, 1 / rows.item(index), parts, moments)
        if counted and (trials := counted[1].item(index)) > 0:
            influence.proportion = counted[0].item(index) / trials, trials, metric.from_proportion
        return influence
