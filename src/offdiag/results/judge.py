"""What a cheap judge did for a result: how it errs, what it would have claimed alone, and what it was worth."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from offdiag.arrays import Array, Label, sum_by
from offdiag.inputs.spelling import natural_key
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import selection
from offdiag.results.base import Displayed
from offdiag.results.lookup import answer
from offdiag.tally.classes import Classes
from offdiag.tally.sample import Sample
from offdiag.tally.strata import NO_CLASS, Strata
from offdiag.tally.table import Table

if TYPE_CHECKING:
    from offdiag.results.lookup import Measured

ASSUMPTION = "It assumes that the labelled rows were drawn at random, or at random within each verdict."
_HALVINGS = 12


class Judge(Displayed):
    """The judge behind a result that is corrected for its errors.

    `labelled` of the `n` rows have a true label. `matrix` counts those, with a row for each of `labels` and a
    column for each of `verdicts`, and `names` are what the classes are shown as. `verdict_rows` counts each verdict's
    rows, and `verdict_labels` its labelled rows.

    `alone` has what would have been claimed with the judge's verdicts for the truth, and `corrected` has the same
    numbers as the result gives them. The interval of the number `worth_on` is as narrow as `worth` true labels
    would make it without a judge. `worth` is None where there is no interval.

    >>> human = ["a", "a", "b", "b"] * 10 + [None] * 360
    >>> judge = od.evaluate(human, ["a", "b"] * 200, judge=["a", "a", "a", "b"] * 100).judge
    >>> judge.labelled, judge.matrix.tolist(), judge.alone["accuracy"], round(judge.corrected["accuracy"], 2)
    (40, [[20, 0], [10, 10]], 0.75, 0.5)
    """

    _view = "judge"
    assumption = ASSUMPTION

    def __init__(
        self,
        strata: Strata,
        verdicts: Array,
        classes: Classes,
        corrected: Mapping[str, Estimate],
        alone: Mapping[str, float],
        worth: tuple[str, int | None],
    ) -> None:
        self.corrected, self.alone, (self.worth_on, self.worth) = dict(corrected), dict(alone), worth
        self.n, self.labelled = strata.table.total, strata.labelled.total
        self.labels: list[Label] = classes.labels[: classes.real].tolist()
        self.names = list(map(classes.name, range(classes.real)))
        values, spelt = [*verdicts.tolist(), None], strata.verdict_classes
        codes = sorted(
            np.unique(strata.key("judge")).tolist(),
            key=lambda code: (spelt[code] == NO_CLASS, spelt[code], code < 0, natural_key(values[code])),
        )
        self.verdicts: list[Label] = [values[code] for code in codes]
        column = np.zeros(len(values), np.intp)
        column[codes] = np.arange(len(codes))
        column, self._spelt = column[strata.key("judge")], spelt[codes]
        self.verdict_rows: list[int] = np.bincount(column, strata.everyone.count).astype(int).tolist()
        self.verdict_labels: list[int] = np.bincount(column, strata.labels).astype(int).tolist()
        keys = {"truth": strata.labelled.keys["truth"], "verdict": column[strata.labelled.keys["stratum"]]}
        self._cells = Table(keys, {"count": strata.labelled.count}).grouped()

    @property
    def matrix(self) -> Array:
        """The labelled rows, with the true classes in rows and the verdicts in columns."""
        matrix = np.zeros((len(self.labels), len(self.verdicts)), np.int64)
        matrix[self._cells.keys["truth"], self._cells.keys["verdict"]] = self._cells.count
        return matrix

    @property
    def verdict_hits(self) -> list[int]:
        """For each of `verdicts`, the labelled rows in which it is the true class."""
        true, verdict = self._cells.keys.values()
        return list(sum_by(verdict, self._cells.count * (true == self._spelt[verdict]), len(self.verdicts)).tolist())

    @property
    def agreed(self) -> int:
        """In how many of the labelled rows the verdict is the true class."""
        return sum(self.verdict_hits)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as in the JSON. A cell is a true label, a verdict and a count."""
        cells = zip(*(column.tolist() for column in (*self._cells.keys.values(), self._cells.count)), strict=True)
        verdicts = zip(self.verdicts, self.verdict_rows, self.verdict_labels, strict=True)
        return {
            "labelled": self.labelled,
            "agreed": self.agreed,
            "verdicts": [{"verdict": verdict, "rows": rows, "labelled": labels} for verdict, rows, labels in verdicts],
            "cells": [[self.labels[true], self.verdicts[verdict], count] for true, verdict, count in cells],
            "alone": {name: None if math.isnan(value) else value for name, value in self.alone.items()},
            "worth": self.worth,
            "worth_on": self.worth_on,
            "assumption": self.assumption,
        }


def judge_of(result: Measured) -> Judge | None:
    """None where no judge was given."""
    sample = result._sample
    if not sample.layout.judged:
        return None
    names = selection.headline(sample) or [f"{name}_macro" for name in selection.table_metrics(sample)]
    corrected = {name: result[name] for name in names}

    def width(labels: int) -> float:
        estimate = answer(Analysis(sample.as_counted(_resized(sample.cells, labels))), names[0])
        return estimate.high - estimate.low

    worth = labels_worth(corrected[names[0]], width, sample.strata)
    alone = _claimed(sample, names)
    return Judge(sample.strata, sample.state.vocab["judge"], sample.classes, corrected, alone, (names[0], worth))


def labels_worth(estimate: Estimate, width: Callable[[int], float], strata: Strata) -> int | None:
    """The number of labelled rows that would alone give as narrow an interval. `width` is that of equal rows."""
    if estimate.method is None:
        return None
    rows = strata.table
    if not strata.unlabelled.count.any():
        return rows.total
    # Unequal weights make each row count for less.
    equal_rows = float(rows.mass.sum() ** 2 / rows.square.sum())
    fewest, most = 1.0, equal_rows
    for _ in range(_HALVINGS):
        middle = math.sqrt(fewest * most)
        wider = not width(round(middle)) <= (estimate.high - estimate.low) * (1 - 1e-9)
        fewest, most = (middle, most) if wider else (fewest, middle)
    return round(most * rows.total / equal_rows)


def _resized(cells: Table, rows: int) -> Table:
    """So many whole rows, shared among the cells as evenly as their weights allow."""
    counts = np.diff(np.rint(cells.mass.cumsum() * rows / cells.mass.sum()), prepend=0).astype(np.int64)
    return Table(cells.keys, {"count": counts}).take(counts > 0)


def _claimed(sample: Sample, names: list[str]) -> dict[str, float]:
    """With the verdicts for the truth, in the rows where they name a class."""
    strata = sample.strata
    keys = {"truth": strata.named[:, 0]} | {key: strata.key(key) for key in sample.pred_keys}
    cells = Table(keys, {name: strata.everyone.values[name] for name in ("weight", "square")})
    if not len(cells := cells.take(keys["truth"] != NO_CLASS)):
        return dict.fromkeys(names, math.nan)
    analysis = Analysis(replace(sample.as_counted(cells.grouped()), options=replace(sample.options, interval=None)))
    return {name: answer(analysis, name).value for name in names}


def claimed_shares(strata: Strata) -> Array:
    """Each class's share of all the verdicts. One that names no class may name a class that no true label has shown."""
    named = strata.named[:, 0] != NO_CLASS
    totals = np.bincount(strata.named[named, 0], strata.everyone.mass[named], strata.class_count)
    return totals / strata.everyone.mass.sum() if named.any() else np.full(strata.class_count, np.nan)
