"""One model's confusion matrix, as the list of its non-empty cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array, for_kernel, sum_by
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs.label_sets import LabelSets
from offdiag.inputs.options import costs_of_errors
from offdiag.kernels import kernel
from offdiag.lazy import cached_property
from offdiag.metrics.counts import Counts
from offdiag.metrics.group_counts import MOST_PLACES_A_CELL, GroupCounts
from offdiag.tally.sample import Sample
from offdiag.tally.table import Partition, Table
from offdiag.tally.tasks import HIT, Touches


@dataclass(frozen=True)
class Cells:
    """A cell is a distinct pair of a true and a predicted answer, with the rows that have it."""

    sample: Sample
    model: int
    # How many runs the table adds up. The counts are then their mean.
    runs: int = 1

    @cached_property
    def table(self) -> Table:
        return self.sample.cells

    @cached_property
    def truth(self) -> Array:
        return self.table.keys["truth"]

    @cached_property
    def pred(self) -> Array:
        return self.sample.pred(self.model)

    @cached_property
    def right(self) -> Array:
        result: Array = self.truth == self.pred
        return result

    def wrong_about(self, index: int) -> Array:
        """The mistakes among the cells of one true class; or if multilabel, the cells that get that label wrong."""
        if self.sample.task.has_class_matrix:
            return (self.truth == index) & ~self.right  # type: ignore[no-any-return]
        touches = self.touches
        return np.isin(np.arange(len(self.table)), touches.cell[(touches.label == index) & (touches.outcome != HIT)])

    def mean(self, sums: Array) -> Array:
        """Amounts of the table, as those of one run."""
        return sums if self.runs == 1 else sums / self.runs

    @cached_property
    def touches(self) -> Touches:
        return self.sample.task.touches(self.truth, self.pred)

    @cached_property
    def unknown(self) -> LabelSets | None:
        """Each cell's labels whose truth is not known, if there are any."""
        return self.sample.task.unknown(self.truth)

    def unknown_amounts(self, amounts: Array) -> Array | None:
        """For each class, the sum of the cells' amounts where its truth is not known."""
        if self.unknown is None:
            return None
        return self.mean(sum_by(self.unknown.members, amounts[self.unknown.owners()], len(self.sample.classes)))

    @property
    def known_labels(self) -> Array | None:
        """How many of each cell's labels are known, unless all are."""
        return None if self.unknown is None else len(self.sample.classes) - self.unknown.sizes

    @cached_property
    def counts(self) -> Counts:
        return self._margins(self.table.mass if self.table.weighted else self.table.count)

    @cached_property
    def squares(self) -> Counts:
        return self._margins(self.table.square) if self.table.weighted else self.counts

    @cached_property
    def row_counts(self) -> Counts:
        """The counts without any weights."""
        return self._margins(self.table.count) if self.table.weighted else self.counts

    def _margins(self, amounts: Array) -> Counts:
        classes, size = self.sample.classes, len(self.sample.classes)
        if self.sample.task.has_class_matrix:
            # The sums of the matrix's rows and columns are quicker to find than its touches.
            tp, support, predicted = kernel.margins(
                for_kernel(self.truth), for_kernel(self.pred), for_kernel(amounts), size
            )
            n = np.add.reduce(support)
        else:
            amounts = amounts.astype(float, copy=False)
            tp, fn, fp = _by_outcome(self.touches.outcome, self.touches.label, amounts[self.touches.cell], size)
            support, predicted, n = tp + fn, tp + fp, amounts.sum()
        if self.runs > 1:
            tp, support, predicted, n = map(self.mean, (tp, support, predicted, n))
        weights = self.sample.options.class_weight
        importance = 1.0 if weights is None else classes.spread("class_weight", weights, 1.0, classes.included)
        noise = 1e-12 * n if self.table.weighted else 0.0
        unknown = self.unknown_amounts(amounts)
        return Counts(tp, support, predicted, n, classes.included.astype(float), importance, noise, unknown)

    def within(self, groups: Partition) -> GroupCounts:
        """The counts of each group of cells."""
        if groups not in self._within:
            size, mass = len(self.sample.classes), self.table.mass
            if self.sample.task.has_class_matrix and len(groups) * size <= MOST_PLACES_A_CELL * len(mass):
                self._within[groups] = GroupCounts.of_matrix(groups, self.truth, self.pred, mass, size)
            else:
                self._within[groups] = GroupCounts.of_touches(groups, self.touches, mass, self.unknown)
        return self._within[groups]

    @cached_property
    def _within(self) -> dict[Partition, GroupCounts]:
        return {}

    def within_rows(self, *, excluded_too: bool = False) -> Counts:
        """For each cell, the counts over its own labels."""
        included = self.sample.classes.included | excluded_too
        touches = self.touches
        tp, fn, fp = _by_outcome(touches.outcome, touches.cell, included[touches.label], len(self.table))
        hidden = self.unknown
        unknown = None if hidden is None else np.bincount(hidden.owners(), included[hidden.members], len(hidden))
        return Counts(tp, tp + fn, tp + fp, float(included.sum()), unknown=unknown)

    @cached_property
    def prices(self) -> dict[Any, float]:
        """`costs` by "fp" and "fn" if each label is decided alone; else by the true and predicted positions."""
        classes, given = self.sample.classes, dict(self.sample.options.costs or ())
        if self.sample.task.decides_each_label:
            if "fp" not in given:
                raise InputError(f"In a multilabel task, {called('costs')} takes the form {costs_of_errors()}.")
            return given
        if "fp" in given:
            if classes.positive_label is None:
                raise InputError(
                    f"{called('costs')} with 'fp' and 'fn' suit a binary task with a positive class. "
                    f"Pass {option('positive')}."
                )
            every = range(len(classes))
            return {(t, p): given["fn" if t == classes.positive else "fp"] for t in every for p in every if t != p}
        at, size = classes.position, int(classes.included.sum())
        prices = {(at[cell[0]], at[cell[1]]): cost for cell, cost in given.items() if cell[0] in at and cell[1] in at}
        strays = {label for cell in given for label in cell} - {*at, *self.sample.options.ignore}
        # An unknown class is a misspelling, unless every error among the known ones has its price.
        if strays and sum(t != p and classes.included[[t, p]].all() for t, p in prices) < size * (size - 1):
            raise InputError(
                f"{called('costs')} names {listed(strays)}, which is no class here. "
                f"Correct it, or pass {option('labels')}."
            )
        return prices


def _by_outcome(outcomes: Array, groups: Array, amounts: Array, size: int) -> Array:
    """Each group's amount of hits, of misses and of false alarms."""
    return np.bincount(outcomes.astype(np.intp) * size + groups, amounts, 3 * size).astype(float).reshape(3, size)
