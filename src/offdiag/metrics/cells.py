"""One model's confusion matrix, as the list of its non-empty cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, listed
from offdiag.lazy import cached_property
from offdiag.metrics.counts import Counts
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

HIT, MISS, FALSE_ALARM = range(3)


@dataclass(frozen=True)
class Touches:
    """Every class that a line bears on: the line, the class, and whether as a HIT, a MISS or a FALSE_ALARM."""

    line: Array
    label: Array
    outcome: Array


@dataclass(frozen=True)
class Cells:
    """A line is a cell of the matrix or, if multilabel, a distinct pair of true and predicted label sets."""

    sample: Sample
    model: int

    @property
    def table(self) -> Table:
        return self.sample.cells

    @property
    def truth(self) -> Array:
        return self.table.keys["truth"]

    @property
    def pred(self) -> Array:
        return self.sample.pred(self.model)

    @property
    def multilabel(self) -> bool:
        return self.sample.layout.multilabel

    @cached_property
    def right(self) -> Array:
        result: Array = self.truth == self.pred
        return result

    @cached_property
    def touches(self) -> Touches:
        if self.multilabel:
            true_sets, pred_sets = self.sample.label_sets(self.truth), self.sample.label_sets(self.pred)
            true_lines, pred_lines = true_sets.owners(), pred_sets.owners()
            true_keys = true_lines.astype(np.int64) << 32 | true_sets.members
            pred_keys = np.append(pred_lines.astype(np.int64) << 32 | pred_sets.members, -1)
            nearest = pred_keys[:-1].searchsorted(true_keys)
            hit = pred_keys[nearest] == true_keys
            alarm = np.ones(len(pred_lines), bool)
            alarm[nearest[hit]] = False
            lines, labels = (true_lines, pred_lines[alarm]), (true_sets.members, pred_sets.members[alarm])
        else:
            hit, wrong = self.right, (~self.right).nonzero()[0]
            lines, labels = (np.arange(len(hit)), wrong), (self.truth, self.pred[wrong])
        outcomes = (~hit).view(np.int8), np.full(len(lines[1]), FALSE_ALARM, np.int8)
        return Touches(np.concatenate(lines), np.concatenate(labels), np.concatenate(outcomes))

    @cached_property
    def counts(self) -> Counts:
        return self._margins(self.table.mass)

    @cached_property
    def squares(self) -> Counts:
        return self._margins(self.table.square) if self.table.weighted else self.counts

    @cached_property
    def row_counts(self) -> Counts:
        """The counts without any weights."""
        return self._margins(self.table.count.astype(float)) if self.table.weighted else self.counts

    def _margins(self, amounts: Array) -> Counts:
        classes, size = self.sample.classes, len(self.sample.classes)
        if self.multilabel:
            touches = self.touches
            slots = touches.outcome.astype(np.intp) * size + touches.label
            tp, fn, fp = np.bincount(slots, amounts[touches.line], 3 * size).astype(float).reshape(3, size)
            support, predicted, n = tp + fn, tp + fp, amounts.sum()
        else:
            hits = self.right.nonzero()[0]
            tp = np.bincount(self.truth[hits], amounts[hits], size).astype(float, copy=False)
            support, predicted = np.bincount(self.truth, amounts, size), np.bincount(self.pred, amounts, size)
            n = support.sum()
        weights = self.sample.options.class_weight
        importance = 1.0 if weights is None else classes.spread("class_weight", weights, 1.0, classes.included)
        noise = 1e-12 * n if self.table.weighted else 0.0
        return Counts(tp, support, predicted, n, classes.included.astype(float), importance, noise)

    def within_rows(self, included: Array) -> Counts:
        """For each multilabel line, the counts over its own labels, taking only the included ones."""
        touches, size = self.touches, len(self.table)
        slots = touches.outcome.astype(np.intp) * size + touches.line
        tp, fn, fp = np.bincount(slots[included[touches.label]], minlength=3 * size).astype(float).reshape(3, size)
        return Counts(tp, tp + fn, tp + fp, float(included.sum()))

    @cached_property
    def prices(self) -> dict[tuple[int, int] | str, float]:
        """`costs`, keyed by the positions of the true and predicted class; or by "fp" and "fn" if multilabel."""
        classes, given = self.sample.classes, dict(self.sample.options.costs or ())
        if "fp" in given and self.multilabel:
            return {"fp": given["fp"], "fn": given["fn"]}
        if "fp" in given:
            if classes.positive_label is None:
                raise InputError("costs with 'fp' and 'fn' suit a binary task with a positive class. Pass positive=.")
            every = range(len(classes))
            return {(t, p): given["fn" if t == classes.positive else "fp"] for t in every for p in every if t != p}
        if self.multilabel:
            raise InputError("In a multilabel task, costs takes the form {'fp': 1, 'fn': 5}.")
        at, size = classes.position, int(classes.included.sum())
        prices = {(at[cell[0]], at[cell[1]]): cost for cell, cost in given.items() if cell[0] in at and cell[1] in at}
        strays = {label for cell in given for label in cell} - {*at, *self.sample.options.ignore}
        # An unknown class is a misspelling, unless every error among the known ones has its price.
        if strays and sum(t != p and classes.included[[t, p]].all() for t, p in prices) < size * (size - 1):
            raise InputError(f"costs names {listed(strays)}, which is no class here. Correct it, or pass labels=.")
        return dict(prices.items())
