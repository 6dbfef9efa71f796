"""What is searched for a change over the periods: one metric, or else how well each true class is recognised."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.change_points import Series
from offdiag.intervals.units import Parts
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import ClassRatio, Metric
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table, stacked
from offdiag.tally.tasks import FALSE_ALARM, HIT


def by_period(sample: Sample, column: str, places: Array) -> Sample:
    """The rows that have a period, keyed by its place. Clusters become plain keys, so influence is by entry."""

    def keyed(table: Table) -> Table:
        keys = {"group" if name == "cluster" else name: codes for name, codes in table.keys.items()}
        return Table(keys | {"period": places[keys[column]]}, table.values).take(keys[column] >= 0)

    state = replace(sample.state, tables={name: keyed(table) for name, table in sample.state.tables.items()})
    return Sample(state, sample.classes, replace(sample.options, interval="auto"), sample.models)


def of_metric(analysis: Analysis, metric: Metric, indexes: Sequence[int | None]) -> Iterator[Series | None]:
    """Each row's influence on the metric, for each of these classes."""
    [model] = analysis.sample.models
    if not isinstance(metric, ClassRatio):
        yield from (_of_parts(analysis._influence(metric, index, model).parts()) for index in indexes)
        return
    units, changes = analysis.labels[model].units, analysis.labels[model].class_changes(metric)
    for index in indexes:
        own = changes.label == index
        excess = np.bincount(changes.unit[own], changes.excess[own], len(units.table))
        yield _of_parts([(units, changes.slope[index] * units.removed + excess)])


def _of_parts(parts: Parts) -> Series | None:
    """The rows that have no influence, as negatives have none on recall, are left out."""
    if not parts:
        return None
    table = stacked([units.table for units, _ in parts])
    values = np.nan_to_num(np.concatenate([-changes / units.row_weight for units, changes in parts]))
    spreads = np.sqrt([units.rows @ changes**2 for units, changes in parts])
    if not (matters := np.abs(values) > 1e-9 * np.abs(values).max()).any():
        return None
    strata = table.keys.get("truth", table.keys.get("hit", np.zeros(len(table), int)))
    if not (mix_counts := parts[0][0].strata is None):
        # Under `prevalence` each class has a fixed total, so a missed positive takes from precision too.
        matters = np.isin(strata, strata[matters])
    inflation = float(spreads.sum() ** 2 / (spreads @ spreads)) if len(parts) > 1 else 1.0
    return Series(table.take(matters), values[matters], strata[matters], mix_counts, inflation)


def of_all_classes(cells: Cells) -> Series:
    """Whether each row is right, against the other rows of its true class."""
    return Series(cells.sample.raw("cells"), cells.right * 1.0, cells.truth)


def of_each_class(cells: Cells) -> Iterator[tuple[str, int, Series]]:
    """Each class's recall. Where labels are decided one by one, a false alarm is no miss, so specificity too."""
    table, touches, classes = cells.sample.raw("cells"), cells.touches, cells.sample.classes

    def series(entries: Array, right: Array) -> Series:
        return Series(table.take(entries), right * 1.0, np.zeros(len(right), int))

    order = np.argsort(touches.label, kind="stable")
    for own in np.split(order, run_starts(touches.label[order])[1:]) if len(order) else ():
        index, entries, outcomes = int(touches.label[own[0]]), touches.cell[own], touches.outcome[own]
        if index >= classes.real or not classes.included[index]:
            continue
        true = outcomes != FALSE_ALARM
        yield "recall", index, series(entries[true], outcomes[true] == HIT)
        if cells.sample.task.decides_each_label:
            negatives = np.delete(np.arange(len(table)), entries[true])
            if cells.unknown is not None:
                negatives = negatives[~cells.unknown.holds(index)[negatives]]
            yield "specificity", index, series(negatives, ~np.isin(negatives, entries[~true]))
