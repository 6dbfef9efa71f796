"""Runs whose items are single unweighted rows. Items in one cell move a metric alike, so a cell is worked out once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, offsets_of, sorted_distinct
from offdiag.inputs.layout import of_model
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.labels import LabelEvidence
from offdiag.intervals.leave_one_out import ClassChanges, LeaveOneOut
from offdiag.intervals.units import Units
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import ClassRatio, Summed
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table, number_rows

# The runs' changes are added up for about this many predictions at a time.
PREDICTIONS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class ItemEvidence(LabelEvidence):
    """One run's evidence. Its cells have one entry for each item, in the order of the units."""

    @cached_property
    def _matrix(self) -> tuple[Array, Cells]:
        """Each item's cell in the run's plain matrix, and that matrix."""
        cell_of_item, examples = number_rows([self.cells.truth, self.cells.pred])
        keys = {key: codes[examples] for key, codes in self.cells.table.keys.items() if key != "cluster"}
        sample = self.cells.sample.as_counted(Table(keys, {"count": np.bincount(cell_of_item)}))
        return cell_of_item.astype(np.min_scalar_type(len(examples))), Cells(sample, self.cells.model)

    @cached_property
    def _by_cell(self) -> LeaveOneOut:
        cells = self._matrix[1]
        return LeaveOneOut.of(cells, Units(cells.table), self.scale)

    @cached_property
    def class_clusters(self) -> Array:
        return self._matrix[1].counts.support.astype(np.intp)

    def _after(self, metric: Summed) -> Array:
        with np.errstate(all="ignore"):
            return metric.formula(self._by_cell.stack, self._by_cell.total)[self._matrix[0]]  # type: ignore[no-any-return]

    def class_changes(self, metric: ClassRatio) -> ClassChanges:
        return mean_class_changes([self], metric)

    def _changes_by_block(self, metric: ClassRatio, blocks: list[slice]) -> Iterator[ClassChanges]:
        """The changes of each block of items, which repeat those of their cells."""
        with np.errstate(all="ignore"):
            of_cells = self._by_cell.class_changes(metric)
        cell_of_item, matrix = self._matrix
        order = np.argsort(of_cells.unit, kind="stable")
        sizes = np.bincount(of_cells.unit, minlength=len(matrix.table))
        starts = offsets_of(sizes)
        for block in blocks:
            cells = cell_of_item[block]
            item = np.arange(len(cells)).repeat(sizes[cells])
            shifts = starts[cells] - offsets_of(sizes[cells])[:-1]
            touches = order[shifts[item] + np.arange(len(item))]
            yield ClassChanges(item + block.start, of_cells.label[touches], of_cells.excess[touches], of_cells.slope)


def mean_class_changes(runs: Sequence[ItemEvidence], metric: ClassRatio) -> ClassChanges:
    blocks = row_blocks(len(runs[0].units.table), len(runs), PREDICTIONS_AT_ONCE)
    by_block = zip(*(run._changes_by_block(metric, blocks) for run in runs), strict=True)
    means = [ClassChanges.weighted_sum(changes, [1 / len(runs)] * len(runs)) for changes in by_block]
    return ClassChanges(
        np.concatenate([mean.unit for mean in means]),
        np.concatenate([mean.label for mean in means]),
        np.concatenate([mean.excess for mean in means]),
        means[0].slope,
    )


class ItemAnalysis(Analysis):
    """One run's analysis, on units that it shares with the other runs."""

    def __init__(self, sample: Sample, units: Units) -> None:
        super().__init__(sample)
        self._units = units

    @cached_property
    def labels(self) -> dict[int, LabelEvidence]:
        return {model: ItemEvidence(Cells(self.sample, model), self._units) for model in self.sample.models}


def item_analyses(runs: list[Sample]) -> list[Analysis] | None:
    """An analysis for each run, or None unless every cluster is one unweighted row."""
    layout, options = runs[0].layout, runs[0].options
    if not layout.by_item or layout.spans or layout.judged or options.prevalence is not None:
        return None
    name = of_model("cells", runs[0].models[0])
    first = runs[0].state.tables[name]
    items = sorted_distinct(first.keys["cluster"])
    if first.weighted or first.total != len(items):
        return None
    units = Units(Table({"cluster": items}, {"count": first.count}))

    def in_order(cells: Table) -> Table:
        """Every run has the same items, so the runs share that column and the counts."""
        order = cells.keys["cluster"].argsort()
        keys = {key: items if key == "cluster" else codes[order] for key, codes in cells.keys.items()}
        return Table(keys, units.table.values)

    analyses: list[Analysis] = []
    for run in runs:
        state = replace(run.state, tables={**run.state.tables, name: in_order(run.state.tables[name])})
        # Reading the cells regroups them where there are slices or unknown answers, which changes their order.
        cells = in_order(replace(run, state=state, counted={}).raw("cells"))
        analyses.append(ItemAnalysis(replace(run, state=state, counted={"cells": cells}), units))
    return analyses
