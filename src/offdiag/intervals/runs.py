"""Means over runs, with intervals that cover both the rows and retraining."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, option, quoted
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.labels import LabelEvidence
from offdiag.intervals.leave_one_out import ClassChanges
from offdiag.intervals.run_items import ItemEvidence, item_analyses, mean_class_changes
from offdiag.intervals.run_noise import RunNoise
from offdiag.intervals.scores import ScoreEvidence
from offdiag.intervals.units import Influence, Parts, Units, moments_of
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import ClassRatio, Metric
from offdiag.tally.runs import each_run, keyed_by_item, needs_one_run, runs_of
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table


@dataclass(frozen=True)
class MeanLabelEvidence(LabelEvidence):
    """Its cells are the mean matrix, and its classes' values and changes are the means of the runs' own."""

    runs: tuple[LabelEvidence, ...] = ()

    @cached_property
    def class_clusters(self) -> Array:
        return self.runs[0].class_clusters

    def class_values(self, metric: ClassRatio) -> Array:
        if metric not in self._values:
            self._values[metric] = np.mean([run.class_values(metric) for run in self.runs], axis=0)
        return self._values[metric]

    def class_changes(self, metric: ClassRatio) -> ClassChanges:
        if by_item := [run for run in self.runs if isinstance(run, ItemEvidence)]:
            return mean_class_changes(by_item, metric)
        changes = [run.class_changes(metric) for run in self.runs]
        return ClassChanges.weighted_sum(changes, [1 / len(changes)] * len(changes))


def _as_items(units: Units) -> Units:
    strata = None
    if units.strata is not None:
        strata = np.empty(len(units.removed), np.intp)
        strata[units.cluster] = units.strata
    weights = {"weight": units.removed, "square": units.removed**2}
    return Units(Table({"item": np.flatnonzero(np.bincount(units.table.keys["cluster"]))}, weights), strata)


class ModelRuns:
    """One model's runs. Each is analysed alone, on clusters that line up with every other run's."""

    def __init__(self, sample: Sample, model: int) -> None:
        self.sample, self.model = Sample(sample.state, sample.classes, sample.options, (model,)), model
        self._influences: dict[tuple[Metric, int | None], Influence] = {}
        self._items: list[tuple[Units, Units]] = []

    @cached_property
    def names(self) -> list[Label]:
        return list(runs_of(self.sample.state, self.model))

    @cached_property
    def analyses(self) -> list[Analysis]:
        classes, options = self.sample.classes, self.sample.options
        runs = [Sample(run, classes, options, (self.model,)) for run in each_run(self.sample.state, self.model)]
        return item_analyses(runs) or [Analysis(run) for run in runs]

    @cached_property
    def labels(self) -> MeanLabelEvidence:
        runs = tuple(run.labels[self.model] for run in self.analyses)
        return MeanLabelEvidence(Cells(self.sample, self.model, len(runs)), self._drawn(runs[0].units), runs=runs)

    def _drawn(self, units: Units) -> Units:
        """Clusters that only line up the items are rows again, as they would be in a single run."""
        if not (units.clustered and self.sample.layout.by_item):
            return units
        # Most metrics have the same units, and each copy would be as long as the items.
        known = next((items for own, items in self._items if own is units), None)
        if known is None:
            known = _as_items(units)
            self._items.append((units, known))
        return known

    def _of_each(self, metric: Metric, index: int | None) -> list[Influence]:
        return [run._influence(metric, index, self.model) for run in self.analyses]

    def influence(self, metric: Metric, index: int | None) -> Influence:
        if isinstance(metric, ClassRatio):
            values = np.array([run.class_values(metric)[index] for run in self.labels.runs])
            return replace(self.labels.influence(metric, index), runs=values)
        if (metric, index) not in self._influences:
            self._influences[metric, index] = self._mean(self._of_each(metric, index))
        return self._influences[metric, index]

    def _mean(self, each: list[Influence]) -> Influence:
        first, values = each[0], np.array([own.value for own in each])

        @cache
        def parts() -> Parts:
            by_part = zip(*(own.parts() for own in each), strict=True)
            return [(self._drawn(part[0][0]), np.mean([x for _, x in part], axis=0)) for part in by_part]

        down, up = np.mean([own.slack for own in each], axis=0).tolist()
        shared_down, shared_up = np.mean([own.shared_slack or own.slack for own in each], axis=0).tolist()
        floors = [own.floor for own in each if own.floor is not None]
        return Influence(
            float(values.mean()),
            self._drawn(first.units),
            first.bounds,
            sum(own.step for own in each) / len(each),
            parts,
            floor=sum(floors) / len(floors) if floors else None,
            chosen_bias=cache(lambda: sum(own.chosen_bias() for own in each) / len(each)),
            slack=(down, up),
            shared_slack=(shared_down, shared_up),
            summed_errors=sum(own.summed_errors for own in each) / len(each),
            short_tail=all(own.short_tail for own in each),
            symmetric=first.symmetric,
            pairwise=first.pairwise,
            runs=values,
        )

    def disagreement(self, metric: Metric, index: int | None) -> float:
        """The part of the mean's variance that comes from the runs getting different rows wrong."""
        mean, count = self.influence(metric, index).parts(), len(self.analyses)
        total = 0.0
        for own in self._of_each(metric, index):
            both = zip(mean, own.parts(), strict=True)
            total += moments_of([(units, changes - shared) for (units, shared), (_, changes) in both])[1]
        return total / count / (count - 1)

    def wrong_shares(self, index: int | None) -> Array:
        """For each item, the share of the runs that get it wrong; with `index`, wrong about that class."""
        cells = self._cells_by_item
        wrong = ~cells.right if index is None else cells.wrong_about(index)
        return np.bincount(cells.table.keys["cluster"], cells.table.count * wrong) / len(self.names)

    @cached_property
    def _cells_by_item(self) -> Cells:
        return Cells(replace(self.sample, state=keyed_by_item(self.sample.state, self.model), counted={}), self.model)


class RunsAnalysis(Analysis):
    """Every value is the mean of the runs' own. Two models' runs are independent, and their items are paired."""

    def __init__(self, sample: Sample) -> None:
        if sample.options.interval == "bootstrap":
            raise InputError(
                f"Resampling a few runs understates how much they differ, so {option('interval', 'bootstrap')} does "
                f"not go with {option('run')}. Use the default interval."
            )
        super().__init__(sample)
        self.runs = {model: ModelRuns(sample, model) for model in sample.models}

    def reuse(self, *sides: Analysis) -> None:
        """Takes over each model's own analysis, so that a baseline's runs are worked out once for all its rivals."""
        self.runs |= {
            model: own for side in sides if isinstance(side, RunsAnalysis) for model, own in side.runs.items()
        }

    @cached_property
    def labels(self) -> dict[int, LabelEvidence]:
        return {model: own.labels for model, own in self.runs.items()}

    @cached_property
    def scores(self) -> dict[int, ScoreEvidence]:
        raise needs_one_run("A curve")

    def _influence(self, metric: Metric, index: int | None, model: int) -> Influence:
        return self.runs[model].influence(metric, index)

    def estimate(self, metric: Metric, index: int | None = None, level: float | None = None) -> Estimate:
        found = super().estimate(metric, index, level)
        if not math.isnan(found.value) or (metric.needs == "labels" and not self.sample.predicts):
            return found
        for own in self.runs.values():
            values = own.influence(metric, index).runs
            assert values is not None
            if 0 < (undefined := np.isnan(values)).sum() < len(values):
                return revised(found, reason=f"in the run {quoted(own.names[undefined.argmax()])}, {found.reason}")
        return found

    @cached_property
    def discordant(self) -> tuple[float, float]:
        """The mean over every pairing of a run of one model with a run of the other."""
        before, now = (own.wrong_shares(None) for own in self.runs.values())
        return _items(now @ (1 - before)), _items(before @ (1 - now))

    def broken_in(self, index: int) -> float:
        before, now = (own.wrong_shares(index) for own in self.runs.values())
        return _items(now @ (1 - before))

    def noise(self, metric: Metric, index: int | None) -> RunNoise:
        """Where the variance of an estimate comes from. It must have a value."""
        influences = [own.influence(metric, index) for own in self.runs.values()]
        rows = self._contrast(metric, index).variance if len(influences) > 1 else influences[0].moments[1]
        units, step = influences[0].units, max(own.step for own in influences)
        values = tuple(own.runs for own in influences if own.runs is not None)
        disagreements = tuple(own.disagreement(metric, index) for own in self.runs.values())
        return RunNoise(rows, step * units.step_factor, units.freedom, values, disagreements)

    def rows_needed(self, metric: Metric, index: int | None, rows: int, shrink: float, level: float) -> int | None:
        return self.noise(metric, index).rows_needed(rows, shrink, level)


def _items(mean: Array) -> float:
    """Rounded, so that a whole number of items meets a rule that names it."""
    return round(float(mean), 6)
