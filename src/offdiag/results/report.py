"""One model's report."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from offdiag.arrays import Array, Label, sum_by
from offdiag.errors import InputError, listed
from offdiag.inputs.batch import Batch
from offdiag.inputs.options import Options, Task
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.metrics import lookup, selection
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.confusion import Confusion
from offdiag.results.lookup import answer, split_key
from offdiag.results.notes import input_notes, model_notes
from offdiag.results.readings import flat, readings
from offdiag.results.slices import SliceResults, slice_name, worse_than_rest
from offdiag.tally.classes import Classes, classes_of
from offdiag.tally.sample import Sample
from offdiag.tally.state import State

if TYPE_CHECKING:
    from offdiag.results.curves import Curve

RowSource = Callable[[], Iterable[Batch]]
CURVES = ("roc", "pr", "threshold", "reliability", "coverage")


def checked_classes(state: State, options: Options, models: tuple[int, ...]) -> Classes:
    """The classes, after checking every option that could not be checked until all rows were in."""
    sample = Sample(state, classes_of(state, options), options, models)
    for name in options.metrics or ():
        selection.supported(name, sample)
    if options.prevalence or options.class_weight or options.costs:
        lines = Analysis(sample).cells
        absent = lines.counts.support == 0
        if options.prevalence and (lacking := absent & (sample.mix(~absent) > 0)).any():
            raise InputError(
                f"prevalence gives a share to {listed(sample.classes.labels[lacking])}, but no row has it."
            )
        if options.costs:
            _ = lines.prices
    return sample.classes


class Report(Result):
    """How good one model is, and where it goes wrong. `od.evaluate` and `Tally.report` make these."""

    view = "report"

    def __init__(
        self,
        state: State,
        options: Options,
        *,
        notes: Sequence[str] = (),
        origin: str | None = None,
        source: RowSource | None = None,
        model: int = 0,
        classes: Classes | None = None,
    ) -> None:
        """`source` reads the rows again, for `rows`. `classes` are the whole's, for a part of one."""
        self._sample = Sample(state, classes or checked_classes(state, options, (model,)), options, (model,))
        self._analysis = Analysis(self._sample)
        self.origin, self._source, self._given_notes = origin, source, tuple(notes)

    def __reduce__(self) -> tuple[Any, ...]:
        sample = self._sample
        rebuild = partial(
            Report,
            notes=self._given_notes,
            origin=self.origin,
            model=sample.models[0],
            classes=sample.classes,
        )
        return rebuild, (sample.state, sample.options)

    def __getitem__(self, key: str | tuple[str, Any]) -> Estimate:
        """`report["f1_macro"]`, or `report["recall", "cat"]` for one class."""
        return answer(self._analysis, *split_key(key))

    def estimate(self, metric: str, label: Any = None, *, level: float | None = None) -> Estimate:
        """Like indexing, with an interval at any level."""
        return answer(self._analysis, metric, label, level)

    @property
    def n(self) -> int:
        """The rows counted."""
        return self._sample.state.n

    @property
    def task(self) -> Task:
        return self._sample.classes.task

    @property
    def level(self) -> float:
        return self._sample.options.level

    @property
    def labels(self) -> list[Label]:
        return list(self._sample.classes.labels[: self._sample.classes.real].tolist())

    @property
    def names(self) -> list[str]:
        """What each of `labels` is shown as."""
        return [self._sample.classes.name(at) for at in range(self._sample.classes.real)]

    @property
    def positive(self) -> Label:
        return self._sample.classes.positive_label

    @cached_property
    def support(self) -> Array:
        """The rows that truly have each of `labels`, or their weight."""
        lines, size = self._analysis.cells, self._sample.classes.real
        if lines.table.weighted or self.n < 2**53:
            return lines.counts.support[:size].astype(float if lines.table.weighted else int)
        if lines.multilabel:
            sets = self._sample.label_sets(lines.truth)
            return sum_by(sets.members, lines.table.count[sets.owners()], size)
        return sum_by(lines.truth, lines.table.count, size)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion(self._analysis.cells)

    @cached_property
    def headline(self) -> dict[str, Estimate]:
        """The single numbers that the printed report leads with."""
        return {name: self[name] for name in selection.headline(self._sample)}

    @cached_property
    def slices(self) -> SliceResults[Report]:
        """A report for each slice. `.worse` names those whose accuracy is really below the other rows'."""
        sample = self._sample
        build = partial(Report, options=sample.options, model=sample.models[0], classes=sample.classes)

        def test(parts: list[Report]) -> list[float]:
            testable = sample.predicts
            return worse_than_rest([part._analysis.cells for part in parts]) if testable else [1.0] * len(parts)

        return SliceResults(sample.state, build, test, self.level)

    @property
    def notes(self) -> list[str]:
        notes = [*self._given_notes, *input_notes(self._sample), *model_notes(self._analysis)]
        if self._sample.layout.by and (worse := self.slices.worse):
            notes.append(f"Accuracy is really lower than in the other rows in {listed(map(slice_name, worse))}.")
        return notes

    def curve(self, kind: str, label: Any = None, *, bins: int = 10) -> Curve:
        """A curve as data. "roc", "pr" and "threshold" are for one class, by default the positive.

        "reliability" sets stated probability against outcome, in `bins` bins. "coverage" gives the accuracy
        when only the most confident rows are kept.
        """
        from offdiag.results import curves

        if kind not in CURVES:
            raise InputError(f"There is no curve {kind!r}. The curves are {listed(CURVES)}.")
        overall = kind in ("reliability", "coverage")
        if reason := selection.obstacle(lookup("ece" if overall else "roc_auc"), self._sample):
            raise InputError(f"The {kind} curve {reason}.")
        if overall and label is not None:
            raise InputError(f"The {kind} curve is for all classes together. Drop the label.")
        if overall:
            return (
                curves.coverage_curve(self._analysis)
                if kind == "coverage"
                else curves.reliability_curve(self._analysis, bins)
            )
        if label is None and self.positive is None:
            raise InputError(f"Say which class the curve is for, as in report.curve({kind!r}, {self.labels[0]!r}).")
        return curves.ranking_curve(
            self._analysis, kind, self._sample.classes.find(self.positive if label is None else label)
        )

    def rows(self, true: Any = None, pred: Any = None, *, limit: int | None = 20) -> list[Record]:
        """The rows behind a cell, most confident mistakes first. With no cell named, those behind all errors."""
        from offdiag.results.rows import rows_behind

        return rows_behind(self, true, pred, limit)

    def _class_estimates(self) -> dict[str, list[Estimate]]:
        ranking = [] if selection.obstacle(lookup("roc_auc"), self._sample) else ["roc_auc", "average_precision"]
        names = dict.fromkeys([*selection.TABLE_METRICS, *selection.table_metrics(self._sample), *ranking])
        return {name: self._analysis.class_estimates(lookup(name), range(self._sample.classes.real)) for name in names}

    def _recorded(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self[name].to_dict() for name in names}

    def to_dict(self) -> dict[str, Any]:
        by_class = self._class_estimates()
        return {
            "schema": SCHEMA,
            "task": self.task,
            "n": self.n,
            "level": self.level,
            "positive": self.positive,
            "origin": self.origin,
            "metrics": self._recorded(selection.recorded(self._sample)),
            "classes": [
                {"label": label, "name": name, "support": support}
                | {metric: estimates[at].to_dict() for metric, estimates in by_class.items()}
                for at, (label, name, support) in enumerate(
                    zip(self.labels, self.names, self.support.tolist(), strict=True)
                )
            ],
            "confusion": {
                "labels": self.confusion.labels,
                "cells": [list(cell) for cell in self.confusion.cells()],
            },
            "slices": [
                {
                    "slice": slice_name(key),
                    "by": dict(zip(self.slices.columns, key if isinstance(key, tuple) else (key,), strict=True)),
                }
                | {
                    "n": part.n,
                    "worse": key in self.slices.worse,
                    "metrics": part._recorded(selection.recorded(self._sample)),
                }
                for key, part in self.slices.items()
            ],
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        def record(
            metric: str, estimate: Estimate, rows: float, name: str | None = None, part: str | None = None
        ) -> Record:
            numbers = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
            return {"metric": metric, "class": name, "slice": part, **numbers, "support": rows}

        overall, by_class = selection.recorded(self._sample), self._class_estimates()
        records = [record(name, self[name], self.n) for name in overall]
        for at, (name, support) in enumerate(zip(self.names, self.support.tolist(), strict=True)):
            records += [record(metric, estimates[at], support, name) for metric, estimates in by_class.items()]
        for key, part in self.slices.items():
            records += [record(name, part[name], part.n, part=slice_name(key)) for name in overall]
        return records

    def flatten(self, prefix: str = "", *, intervals: bool = False) -> dict[str, float]:
        """The chosen metrics as {name: float}, for experiment trackers. Undefined values are left out."""
        numbers = flat({"": readings(self)}, intervals=intervals)
        return {prefix + name: number for name, number in numbers.items() if not math.isnan(number)}
