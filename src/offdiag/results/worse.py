"""Tests each slice of a report for being worse than the other rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.layout import of_model
from offdiag.intervals.shortfalls import Errors
from offdiag.metrics import lookup, main_name, selection
from offdiag.results.groups import OTHER_ROWS, Groups
from offdiag.tally.runs import each_run
from offdiag.tally.sample import Sample
from offdiag.tally.slices import Slices
from offdiag.tally.table import Table, number_rows, stacked
from offdiag.tally.tasks import FALSE_ALARM, MISS

# A set of labels with fewer rows than this is pooled with the other rare sets of its size.
FEWEST_OF_A_SET = 30


@dataclass(frozen=True)
class Shortfall:
    """The best evidence that a slice is worse, before any correction for the number of slices."""

    p_value: float
    metric: str
    # The name of the class, if the evidence is in one class.
    of_class: str | None = None

    @property
    def subject(self) -> str:
        return self.metric if self.of_class is None else f"{self.metric} of class {self.of_class}"


def single_number(name: str, sample: Sample) -> str:
    """One of `metrics`, or its macro average if it has a value for each class and no class is the positive."""
    return name if name in selection.headline(sample) else f"{name}_macro"


def followed_metric(sample: Sample) -> str | None:
    """The metric that `worse` follows, if any was chosen on which a slice can be worse."""
    chosen = (name for name in sample.options.metrics or () if lookup(name).has_direction)
    usual = "f1_micro" if sample.layout.spans else "accuracy" if sample.corrected else None
    return next((single_number(name, sample) for name in chosen), usual)


def is_plain_accuracy(name: str, sample: Sample) -> bool:
    """Whether an exact test of the errors can stand in for the metric's own."""
    as_counted = sample.options.prevalence is None and not sample.corrected
    return main_name(name) == "accuracy" and lookup(name).built_in and as_counted


def on_metric(groups: Groups) -> list[Shortfall] | None:
    """By each slice's gap to the other rows. None if there are no intervals to go by."""
    if not groups.has_intervals:
        return None
    sign, found = 1 if groups.metric.higher_is_better else -1, []
    for key in groups.own:
        gap = None if groups.is_ordinary(key) else groups.against(key, OTHER_ROWS, groups.level, ratio=False)
        p_value = 1.0
        if gap is not None and gap.value * sign < 0 and (gap.p_value or math.inf) < 1:
            # A gap's p-value already allows for the number of slices, which the caller will do again.
            p_value = (gap.p_value or 0) / len(groups.own)
        found.append(Shortfall(p_value, groups.name))
    return found


def accuracies(whole: Sample, parts: Slices) -> Array:
    """Each slice's, where it `is_plain_accuracy` and there are no runs."""
    rows = _rows(whole, parts)
    slices, right = rows.keys["slice"], ~rows.keys["wrong"]
    return np.bincount(slices, rows.mass * right) / np.bincount(slices, rows.mass)


def on_accuracy(whole: Sample, parts: Slices, name: str) -> list[Shortfall]:
    rows = _rows(whole, parts)
    p_values = _errors(rows, np.zeros(len(rows), np.intp), rows.keys["wrong"]).by_slice()
    return _both_ways(p_values, name)


def _both_ways(one_sided: Array, metric: str) -> list[Shortfall]:
    none = Shortfall(1.0, metric)
    return [Shortfall(2 * p, metric) if p < 0.5 else none for p in one_sided.tolist()]


def class_by_class(whole: Sample, parts: Slices) -> list[Shortfall]:
    """Rows are set only against rows of the same true class, so a slice's mix of classes plays no part.

    Half of the allowed false alarms go to all the classes together, and half are shared among the single classes.
    """
    rows = _rows(whole, parts)
    together = _errors(rows, _kinds(whole, rows), rows.keys["wrong"])
    found = _both_ways(together.by_slice(), "accuracy")
    if whole.task.has_class_matrix and whole.classes.included[rows.keys["truth"]].all():
        # The kinds are the classes that have rows, so the same sums serve.
        each, (slices, kinds) = together, together.pairs
        labels = np.bincount(rows.keys["truth"]).nonzero()[0][kinds]
    else:
        touches = whole.task.touches(rows.keys["truth"], rows.keys["pred"])
        true = (touches.outcome != FALSE_ALARM) & whole.classes.included[touches.label]
        if not true.any():
            return found
        each = _errors(rows.take(touches.cell[true]), touches.label[true], touches.outcome[true] == MISS)
        slices, labels = each.pairs
    p_values = 2 * each.by_pair() * np.bincount(slices, each.testable).clip(1)[slices]
    for at in np.flatnonzero(p_values < 1).tolist():
        if p_values[at] < found[slices[at]].p_value:
            found[slices[at]] = Shortfall(p_values.item(at), "recall", whole.classes.short_name(labels.item(at)))
    return found


def _rows(whole: Sample, parts: Slices) -> Table:
    """Every slice's cells, as they were counted."""
    cells = stacked(list(_cells_by_run(whole, parts))) if whole.layout.has_runs else parts.cells(whole)
    pred = cells.keys[of_model("pred", whole.models[0])]
    keys = {name: codes for name, codes in cells.keys.items() if name in ("truth", "cluster", "run", "slice")}
    return Table(keys | {"pred": pred, "wrong": pred != cells.keys["truth"]}, cells.amounts)


def _cells_by_run(whole: Sample, parts: Slices) -> Iterator[Table]:
    for place, part in enumerate(parts.values()):
        for at, run in enumerate(each_run(part, whole.models[0])):
            cells = replace(whole, state=run, counted={}).raw("cells")
            yield Table(
                {**cells.keys, "run": np.full(len(cells), at), "slice": np.full(len(cells), place)}, cells.values
            )


def _errors(rows: Table, kinds: Array, wrong: Array) -> Errors:
    return Errors(Table({**rows.keys, "kind": kinds, "wrong": wrong}, rows.values))


def _kinds(whole: Sample, rows: Table) -> Array:
    """Numbers the true answers."""
    kinds = number_rows([rows.keys["truth"]])[0]
    if whole.task.has_class_matrix:
        return kinds
    sizes = np.bincount(whole.task.members(rows.keys["truth"])[0], minlength=len(rows))
    if (unknown := whole.task.unknown(rows.keys["truth"])) is not None:
        # A row with fewer known labels is easier to get right.
        sizes = number_rows([sizes, unknown.sizes])[0]
    return number_rows([np.where(np.bincount(kinds, rows.count)[kinds] < FEWEST_OF_A_SET, -1 - sizes, kinds)])[0]
