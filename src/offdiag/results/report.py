"""One model's report."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from offdiag.arrays import Array, Label, sum_by
from offdiag.errors import InputError, called, listed
from offdiag.inputs.batch import Batch
from offdiag.inputs.hierarchy import Hierarchy
from offdiag.inputs.options import Options
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.lazy import cached_property
from offdiag.metrics import as_saved, lookup, selection
from offdiag.results import worse
from offdiag.results.answers import Answers
from offdiag.results.base import SCHEMA, Record, Result, conclusion_of
from offdiag.results.confusion import Confusion
from offdiag.results.curves import Curve, curve_of
from offdiag.results.gap_table import Section, rate_gaps, size_notes
from offdiag.results.images import Images
from offdiag.results.inside import errors_inside, merged_in, whole_rollup
from offdiag.results.lookup import Measured, obstacle
from offdiag.results.notes import input_notes, model_notes
from offdiag.results.readings import flat, readings
from offdiag.results.rollup import GroupOptions, checked_changes, rolled_up
from offdiag.results.runs import Runs, runs_behind
from offdiag.results.slice_notes import worse_notes
from offdiag.results.slices import SliceResults, each_view, in_passing, periods_in, slice_name, slice_values
from offdiag.results.span_confusion import SpanConfusion
from offdiag.results.span_errors import SpanErrors, span_errors
from offdiag.results.sureness import sureness_notes
from offdiag.results.suspects import Suspects
from offdiag.results.weak_points import WorstClass, worst_class
from offdiag.tally.classes import Classes, Kind, classes_of
from offdiag.tally.rollup import rollup_behind
from offdiag.tally.sample import Sample
from offdiag.tally.state import State

if TYPE_CHECKING:
    from offdiag.results.facts import Facts

RowSource = Callable[[], Iterable[Batch]]


def checked_classes(state: State, options: Options, models: tuple[int, ...]) -> Classes:
    """The classes, after checking every option that could not be checked until all rows were in."""
    sample = Sample(state, classes_of(state, options), options, models)
    for name in options.metrics or ():
        selection.supported(name, sample)
    if options.prevalence or options.class_weight or options.costs:
        cells = Analysis(sample).cells
        absent = cells.counts.support == 0
        if options.prevalence and (lacking := absent & (sample.mix(~absent) > 0)).any():
            raise InputError(
                f"{called('prevalence')} gives a share to {listed(sample.classes.labels[lacking])}, but no row has it."
            )
        if options.costs:
            # Reading the prices checks them.
            _ = cells.prices
    return sample.classes


class Report(Measured, Result):
    """How good one model is, and where it goes wrong. `od.evaluate` and `Tally.report` make these.

    >>> report = od.evaluate(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
    >>> report["accuracy"].value, report["recall", "cat"].value
    (0.75, 0.5)
    >>> "f1_macro" in report, "roc_auc" in report
    (True, False)
    """

    _view = "report"
    # Kept by `facts_of`.
    _facts: Facts | None = None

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
        # `source` reads the rows again. A slice is given the `classes` of the whole.
        super().__init__(Sample(state, classes or checked_classes(state, options, (model,)), options, (model,)))
        self.origin, self._source, self._given_notes = origin, source, tuple(notes)

    def __reduce__(self) -> tuple[Any, ...]:
        sample = self._sample
        rebuild = partial(Report, notes=self._given_notes, origin=self.origin, model=sample.models[0])
        arguments = sample.state, as_saved(sample.options)
        return partial(rebuild, classes=sample.classes), arguments, {"_heading": self._heading}

    def _with_options(self, options: Options) -> Report:
        """The same counts, under other options for what follows from them."""
        sample = self._sample
        kept = {"notes": self._given_notes, "origin": self.origin, "source": self._source, "model": sample.models[0]}
        return Report(sample.state, options, **kept)  # type: ignore[arg-type]

    @property
    def _reading_notes(self) -> list[str]:
        return [*self._given_notes, *input_notes(self._sample)]

    @property
    def task(self) -> Kind:
        """The kind of task: "binary", "multiclass", "multilabel" or "spans"; or "correct", for right or wrong."""
        return self._sample.classes.task

    @property
    def level(self) -> float:
        """The confidence level of the intervals, such as 0.95."""
        return self._sample.options.level

    @property
    def labels(self) -> list[Label]:
        """The classes, in the order of every table."""
        return list(self._sample.classes.labels[: self._sample.classes.real].tolist())

    @property
    def names(self) -> list[str]:
        """What each of `labels` is shown as."""
        return [self._sample.classes.name(at) for at in range(self._sample.classes.real)]

    @property
    def positive(self) -> Label:
        """The positive class of a binary task, or None."""
        return self._sample.classes.positive_label

    @cached_property
    def support(self) -> Array:
        """The rows that truly have each of `labels`, or their weight."""
        cells, size = self._analysis.cells, self._sample.classes.real
        if cells.table.weighted or self.n < 2**53:
            return cells.counts.support[:size].astype(float if cells.table.weighted else int)
        # A float could not hold these counts exactly.
        owners, classes = self._sample.task.members(cells.truth)
        return sum_by(classes, cells.table.count[owners], size)

    @cached_property
    def confusion(self) -> Confusion:
        """The confusion matrix, with the truth in rows."""
        if not self._sample.classes.real:
            raise InputError("A confusion matrix needs the classes, and only right or wrong is known.")
        return (SpanConfusion if self._sample.layout.spans else Confusion)(self._analysis.cells)

    @cached_property
    def spans(self) -> SpanErrors | None:
        """The spans that were found, those with each kind of error, and the tags' scheme. None for other tasks."""
        return span_errors(self._analysis.cells) if self._sample.layout.spans else None

    @cached_property
    def answers(self) -> Answers | None:
        """The answers that were invalid or had their class extracted. None without `unknown` or `extract`."""
        if rollup_behind(self._sample):
            # Only the fine counts still hold the answers as they were written.
            rollup, source = whole_rollup(self._sample), getattr(self._source, "source", None)
            if rollup is None:
                return None
            model = self._sample.models[0]
            return Report(rollup.state, rollup.options, source=source, model=model, classes=rollup.classes).answers
        return Answers(self) if self._sample.options.unknown and self._sample.predicts else None

    @cached_property
    def images(self) -> Images | None:
        """Each image's IoU and Dice, by `.worst()`, and the `.rule` behind them. None unless the rows are masks."""
        return None if obstacle(self, "iou_per_image") or not self._sample.predicts else Images(self._analysis)

    @cached_property
    def runs(self) -> Runs | None:
        """Each run's values, their spread, and whether more runs or more rows would help more. None without `run`."""
        return runs_behind(self)

    @cached_property
    def slices(self) -> SliceResults[Report]:
        """A report for each slice. `.worse` names those that really are worse than the rest; `.gaps` compares them."""
        sample = self._sample
        build = partial(Report, options=sample.options, model=sample.models[0], classes=sample.classes)
        return SliceResults(sample.state, build, self._shortfalls, self.level, whole=self)

    def _shortfalls(self, _: object) -> list[worse.Shortfall] | None:
        sample, parts = self._sample, self.slices._states
        name = worse.followed_metric(sample)
        if not sample.predicts and (name is None or selection.supported(name, sample).needs == "labels"):
            return None
        if name is None:
            return worse.class_by_class(sample, parts)
        if worse.is_plain_accuracy(name, sample):
            return worse.on_accuracy(sample, parts, name)
        return worse.on_metric(self.slices._groups(name))

    @cached_property
    def _worst_class(self) -> WorstClass | None:
        return worst_class(self)

    @cached_property
    def _rate_gaps(self) -> list[Section]:
        columns = self._sample.layout.by
        # Periods have their own tests, which use up the false alarms that the level allows.
        if columns and (periods := periods_in(self.slices)):
            columns = tuple(name for name in columns if name != periods.column)
        return rate_gaps(self.slices.by(*columns)) if columns else []

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out, as sentences."""
        notes = [*self._reading_notes, *model_notes(self._analysis), *sureness_notes(self._analysis)]
        if self._sample.layout.by:
            notes += [*size_notes(self._rate_gaps), *worse_notes(self.slices)]
            notes += [periods.convention] if (periods := periods_in(self.slices)) else []
        return notes

    def rollup(self, mapping: Hierarchy, *, separator: str | None = None, **options: Unpack[GroupOptions]) -> Report:
        """The report over coarser classes, from the counts.

        `mapping` gives each class its group, or each group its classes; or it is a function of the label. Or it is
        a level, such as 1, where the classes are paths such as "animal/dog/pug", parted by `separator`.
        `options`, such as exclude= or positive=, are those of `od.evaluate`, and name the groups.

        >>> report = od.evaluate(["pug", "pug", "husky", "tabby"], ["pug", "husky", "tabby", "tabby"])
        >>> coarse = report.rollup({"dog": ["pug", "husky"], "cat": ["tabby"]})
        >>> coarse["accuracy"].value, coarse.errors_inside.value
        (0.75, 0.5)
        """
        return self._rolled_up(mapping, separator, checked_changes(options))

    def _rolled_up(self, mapping: Hierarchy, separator: str | None, changes: Mapping[str, Any]) -> Report:
        coarse = rolled_up(self._sample, self._source, mapping, separator, changes)
        report = Report(**coarse, notes=self._given_notes, origin=self.origin, model=self._sample.models[0])
        report._heading = self._heading
        return report

    @cached_property
    def errors_inside(self) -> Estimate | None:
        """The share of the errors among the fine classes that stay inside a group. None unless `rollup` made this."""
        return errors_inside(self._sample)

    def curve(self, kind: str, label: Label = None, *, bins: int = 10) -> Curve:
        """A curve as data.

        The `kind` "roc", "pr" or "threshold" is for the class `label` against the rest, by default the positive.
        "reliability" sets stated probability against outcome, in `bins` bins. "coverage" gives the accuracy
        when only the most confident rows are kept.
        """
        return curve_of(self, kind, label, bins)

    def rows(self, true: Label = None, pred: Label = None, *, limit: int | None = 20) -> list[Record]:
        """The rows whose class is `true` and that were predicted as `pred`, the most confident first.

        With one of them or neither, the mistakes that match. At most `limit` rows come back, or with None all.
        Of spans, each record is a true or a predicted span in its sentence, or one of each.

        >>> od.evaluate(["cat", "cat", "dog"], ["cat", "dog", "dog"]).rows("cat")
        [{'row': 1, 'true': 'cat', 'predicted': 'dog'}]
        """
        from offdiag.results.rows import rows_behind

        return rows_behind(self, true, pred, limit)

    def suspects(self, *, true: Label = None, pred: Label = None, limit: int | None = 100) -> Suspects:
        """The rows whose labels are likeliest to be wrong: candidates for a person to check.

        A suspect is a mistake where the model finds another class likelier than the label. The highest ratio of
        the two probabilities comes first. It needs `proba`, `logits` or `confidence`.

        `true` and `pred` narrow the list as in `rows`. At most `limit` rows come back, or with None all.

        >>> first, second = od.evaluate([0, 0, 1, 1], proba=[0.1, 0.9, 0.4, 0.8]).suspects()
        >>> first["row"], first["suggested"], first["given_probability"], first["suggested_probability"]
        (1, 1, 0.1, 0.9)
        """
        from offdiag.results.suspect_search import find_suspects

        return find_suspects(self._sample, self._source, true, pred, limit)

    def _class_estimates(self) -> dict[str, list[Estimate]]:
        ranking = [] if obstacle(self, "roc_auc") else ["roc_auc", "average_precision"]
        names = dict.fromkeys([*selection.TABLE_METRICS, *selection.table_metrics(self._sample), *ranking])
        return {name: self._analysis.class_estimates(lookup(name), range(self._sample.classes.real)) for name in names}

    def to_dict(self) -> dict[str, Any]:
        by_class, periods = self._class_estimates(), periods_in(self.slices)
        classes = [
            {"label": label, "name": name, "support": support}
            | {metric: estimates[at].to_dict() for metric, estimates in by_class.items()}
            for at, (label, name, support) in enumerate(
                zip(self.labels, self.names, self.support.tolist(), strict=True)
            )
        ]
        *alone, crossed = each_view(self.slices)
        return {
            "schema": SCHEMA,
            "summary": conclusion_of(self),
            "task": self.task,
            "n": self.n,
            "level": self.level,
            "positive": self.positive,
            "origin": self.origin,
            "metrics": {name: self[name].to_dict() for name in self},
            "classes": classes,
            "confusion": self._matrix_entries(),
            **({"answers": self.answers.to_dict()} if self.answers else {}),
            **({"spans": self.spans.to_dict()} if self.spans else {}),
            **({"images": self.images.to_dict()} if self.images else {}),
            **({"judge": self.judge.to_dict()} if self.judge else {}),
            **({"rollup": merged.to_dict()} if (merged := merged_in(self)) else {}),
            **({"runs": self.runs.to_dict()} if self.runs else {}),
            "slices": self._slice_entries(crossed),
            "slices_by": {view.columns[0]: self._slice_entries(view) for view in alone},
            "gaps": [section.summary() for section in self._rate_gaps],
            "change": periods.change.to_dict() if periods and periods.change else None,
            "notes": self.notes,
        }

    def _matrix_entries(self) -> dict[str, Any] | None:
        if not self._sample.classes.real:
            return None
        return {"labels": self.confusion.labels, "cells": list(map(list, self.confusion.cells()))}

    def _slice_metrics(self) -> list[str]:
        chosen = [worse.single_number(name, self._sample) for name in self._sample.options.metrics or ()]
        return list(dict.fromkeys([*self, *chosen]))

    def _slice_entries(self, slices: SliceResults[Report]) -> list[dict[str, Any]]:
        names, worse_on = self._slice_metrics(), slices.worse_on
        return [
            {
                "slice": slice_name(key),
                "by": dict(zip(slices.columns, slice_values(key), strict=True)),
                "n": part.n,
                "worse": key in worse_on,
                "worse_on": worse_on.get(key),
                "metrics": {name: part[name].to_dict() for name in names},
            }
            for key, part in in_passing(slices)
        ]

    def to_records(self) -> list[Record]:
        def record(metric: str, x: Estimate, rows: float, name: str | None = None, part: str | None = None) -> Record:
            numbers = {"value": x.value, "low": x.low, "high": x.high}
            return {"metric": metric, "class": name, "slice": part, **numbers, "support": rows}

        overall, sliced, by_class = list(self), self._slice_metrics(), self._class_estimates()
        records = [record(name, self[name], self.n) for name in overall]
        for at, (name, support) in enumerate(zip(self.names, self.support.tolist(), strict=True)):
            records += [record(metric, estimates[at], support, name) for metric, estimates in by_class.items()]
        for key, part in in_passing(self.slices):
            records += [record(name, part[name], part.n, part=slice_name(key)) for name in sliced]
        return records

    def flatten(self, prefix: str = "", *, intervals: bool = False) -> dict[str, float]:
        """The chosen metrics as {name: float}, for experiment trackers. Undefined values are left out.

        `prefix` starts each name. `intervals` adds the limits, under names that end in _low and _high.
        """
        numbers = flat({"": readings(self)}, intervals=intervals)
        return {prefix + name: number for name, number in numbers.items() if not math.isnan(number)}
