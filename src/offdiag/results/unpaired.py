"""Results on different rows, such as last week's and this week's, set against each other."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from offdiag.arrays import Label
from offdiag.errors import InputError, called, listed, option, quoted, suggestion
from offdiag.inputs.bin_rules import rules_by_column
from offdiag.inputs.spelling import loosely
from offdiag.intervals.estimate import Estimate, revised
from offdiag.intervals.significance import holm
from offdiag.intervals.unpaired import UnpairedAnalysis
from offdiag.lazy import cached_property
from offdiag.metrics import lookup, selection
from offdiag.metrics.masks import Overlap
from offdiag.results.base import SCHEMA, Record, Result
from offdiag.results.class_mix import at_same_mix, changed_shares, true_classes
from offdiag.results.difference import Call, real_call
from offdiag.results.lookup import Measured, answer
from offdiag.results.report import Report
from offdiag.results.slices import slice_name, slice_values
from offdiag.tally.verdicts import needs_every_label

Cause = Literal["model", "mix"]
# These say what a metric means, so they must be the same on all sides.
_DEFINING = ("ignore", "exclude", "missing", "unknown", "class_weight", "prevalence", "costs", "strict")


class UnpairedDifference(Measured):
    """The result `name` minus the baseline, on other rows. Index it as a report; each estimate has a `p_value`.

    `report` and `baseline_report` hold the two sides' own numbers.
    """

    _analysis: UnpairedAnalysis

    def __init__(self, comparison: UnpairedComparison, name: str, baseline: Report, report: Report) -> None:
        super().__init__(report._sample)
        self._analysis = UnpairedAnalysis(baseline._sample, report._sample)
        self.name, self.baseline_report, self.report, self._comparison = name, baseline, report, comparison

    @property
    def _alpha(self) -> float:
        """This side's part of the chance of a false alarm."""
        return (1 - self._comparison.level) / len(self._comparison.differences)

    def estimate(self, metric: str, label: Label = None, *, level: float | None = None) -> Estimate:
        """The difference in `metric`, for the class `label` if given. `level`, such as 0.99, is the interval's.

        The p-value allows for the number of results that are set against the baseline.
        """
        selection.supported(metric, self.baseline_report._sample)
        return self._corrected(super().estimate(metric, label, level=level))

    def _corrected(self, estimate: Estimate) -> Estimate:
        p_value = math.nan if estimate.p_value is None else estimate.p_value
        return revised(estimate, p_value=holm([p_value], len(self._comparison.differences))[0])

    def __iter__(self) -> Iterator[str]:
        """The names of the metrics in the JSON. Others can be asked for too."""
        return (name for name in super().__iter__() if name in self.baseline_report)

    @cached_property
    def headline(self) -> dict[str, Estimate]:
        """The single numbers that both sides lead with."""
        shared = [name for name in selection.headline(self._sample) if name in self.baseline_report]
        chosen = [name if name in shared else f"{name}_macro" for name in (self._sample.options.metrics or ())[:1]]
        return {name: self[name] for name in dict.fromkeys([*chosen, *shared])}

    @cached_property
    def metric(self) -> str:
        """The metric that the verdict rests on: the first of `metrics`, or else the usual one for the task."""
        if not self.headline:
            raise InputError(f"{self.name!r} and the baseline have no metric in common. Pass {option('threshold')}.")
        return next(iter(self.headline))

    def call(self, metric: str | None = None) -> Call:
        """Whether the number really got "better" or "worse", for whatever cause; of another `metric` if given."""
        return self._call(metric or self.metric, self[metric or self.metric], 1 - self._comparison.level)

    @staticmethod
    def _call(metric: str, estimate: Estimate, alpha: float) -> Call:
        if estimate.p_value is None or not estimate.p_value < alpha:
            return "too close to call"
        return real_call(metric, estimate.value)

    @cached_property
    def _same_mix(self) -> UnpairedAnalysis | None:
        return at_same_mix(self._analysis)

    def at_same_mix(self, metric: str, label: Label = None) -> Estimate:
        """The difference in `metric` that is left if these rows are weighted to the baseline's mix of true classes.

        `label` names a class. Classes that only one side has are left out.
        """
        self.estimate(metric, label)
        binned = any(side._sample.options.bins is not None for side in (self.baseline_report, self.report))
        if isinstance(asked := lookup(metric), Overlap) and asked.per_image:
            return Estimate(math.nan, reason="it takes each image as it is, with its own mix of classes")
        if self._same_mix is None or (binned and lookup(metric).needs != "labels"):
            reason = (
                "it needs exact scores" if self._same_mix else "it needs one true class a row, shared by both sides"
            )
            return Estimate(math.nan, reason=reason, p_value=math.nan)
        return self._corrected(answer(self._same_mix, metric, label))

    @cached_property
    def changed_shares(self) -> dict[Label, tuple[float, float]]:
        """The true classes whose share of the rows really changed, each with its share before and now."""
        tested = self._sample.options.interval and not self._sample.options.prevalence
        # A sentence has no one class, so spans have no such shares.
        return changed_shares(self._analysis, self._alpha) if tested and self.report.task != "spans" else {}

    @cached_property
    def _class_changes(self) -> dict[tuple[str, Label], Estimate]:
        """The real changes in the metrics of one class that no mix can move, worst first."""
        sample = self._sample
        metrics = ["recall", "specificity"] if sample.task.decides_each_label else ["recall"]
        metrics = metrics if sample.predicts and self.baseline_report._sample.predicts else []
        indexes = sample.classes.included[: sample.classes.real].nonzero()[0].tolist()
        if not metrics or not indexes or not sample.options.interval:
            return {}
        strict = self._analysis.at_level(1 - self._alpha / 2 / (len(metrics) * len(indexes)))
        found = [
            (name, index)
            for name in metrics
            for index, change in zip(indexes, strict.class_estimates(lookup(name), indexes), strict=True)
            if change.low > 0 or change.high < 0
        ]
        changes = {(name, sample.classes.label(at)): self._analysis.estimate(lookup(name), at) for name, at in found}
        return dict(sorted(changes.items(), key=lambda item: item[1].value))

    def worse_classes(self) -> list[Label]:
        """The classes whose recall really fell, or if multilabel whose specificity did. Largest loss first."""
        return list(dict.fromkeys(label for (_, label), change in self._class_changes.items() if change.value < 0))

    @cached_property
    def model_call(self) -> Call:
        """The verdict on the model alone: "worse" if it is so at the same mix of classes, or on any one class."""
        # The two kinds of evidence share the chance of a false alarm.
        overall = self._call(self.metric, self.at_same_mix(self.metric), (1 - self._comparison.level) / 2)
        if overall != "too close to call":
            return overall
        return "worse" if self.worse_classes() else "better" if self._class_changes else overall

    @property
    def cause(self) -> Cause | None:
        """ "model" if the model really changed, "mix" if the mix of classes explains a real change, or else None."""
        if self.model_call != "too close to call":
            return "model"
        if self.call() == "too close to call" or not self.changed_shares:
            return None
        left, whole = self.at_same_mix(self.metric).value, self[self.metric].value
        return "mix" if left / whole < 0.5 else None

    @cached_property
    def slices(self) -> dict[Any, UnpairedDifference]:
        """The difference in each slice that both sides have."""
        before, after = self.baseline_report.slices, self.report.slices
        return {
            key: UnpairedDifference(self._comparison, self.name, before[earlier], after[key])
            for key, earlier in self._shared_slices.items()
        }

    def worse_slices(self) -> dict[Any, Estimate]:
        """The slices that really got worse, allowing for their number, each with its change. Largest loss first.

        The change is in the first metric, at the same mix of classes where the slice has one.
        """
        return dict(self._worse_slices)

    @cached_property
    def _worse_slices(self) -> list[tuple[Any, Estimate]]:
        metric, worse = self.metric, []
        for key, part in self.slices.items():
            change = part[metric] if part._same_mix is None else part.at_same_mix(metric)
            alpha = (1 - self._comparison.level) / len(self.slices)
            if change.reliable and self._call(metric, change, alpha) == "worse":
                worse.append((key, change))
        return sorted(worse, key=lambda item: -abs(item[1].value))

    @cached_property
    def _shared_slices(self) -> dict[Any, Any]:
        """From this side's keys to the baseline's. One side may hold 7 where the other holds "7"."""
        before, after = self.baseline_report.slices, self.report.slices
        if before.columns != after.columns:
            return {}
        earlier = {_as_text(key): key for key in before}
        return {
            key: key if key in before else earlier[_as_text(key)]
            for key in after
            if key in before or _as_text(key) in earlier
        }

    def __repr__(self) -> str:
        return f"UnpairedDifference({self.name} minus {self._comparison.baseline}: {self.metric} {self[self.metric]})"


class UnpairedComparison(Result):
    """Results on different rows. `od.compare_unpaired` makes these. Index it by a name for that one minus the baseline.

    `baseline` names the first. `reports` has each one's `Report`, and `differences` each other's `UnpairedDifference`.
    """

    _view = "unpaired"

    def __init__(self, reports: Mapping[str, Report]) -> None:
        if len(reports) < 2:
            raise InputError("A comparison needs two or more results, such as {'last': a, 'this': b}.")
        if any(report._sample.corrected for report in reports.values()):
            raise needs_every_label("A comparison on different rows")
        (self.baseline, first), *others = reports.items()
        for name, report in others:
            _check_comparable(self.baseline, first, name, report)
        self.reports = {self.baseline: first} | {name: _shown_like(first, report) for name, report in others}
        self.differences = {name: UnpairedDifference(self, name, first, self.reports[name]) for name, _ in others}

    def __reduce__(self) -> tuple[Any, ...]:
        return UnpairedComparison, (self.reports,)

    def __getitem__(self, name: str) -> UnpairedDifference:
        if name not in self.differences:
            problem = "is the baseline; its own numbers are in .reports" if name == self.baseline else "is no result"
            raise InputError(f"{quoted(name)} {problem}. {suggestion(name, self.differences)}")
        return self.differences[name]

    def __iter__(self) -> Iterator[str]:
        """The names that it can be indexed by, which `in` also tests: all but the baseline."""
        return iter(self.differences)

    @property
    def level(self) -> float:
        """The confidence level of the intervals, such as 0.95."""
        return self.reports[self.baseline].level

    @property
    def notes(self) -> list[str]:
        """What a careful colleague would point out, as sentences."""
        notes = [f"{name}: {note}" for name, report in self.reports.items() for note in report._reading_notes]
        before = true_classes(self.reports[self.baseline]._analysis)
        for name, own in self.differences.items():
            after = true_classes(own.report._analysis)
            for side, alone in ((self.baseline, before.keys() - after.keys()), (name, after.keys() - before.keys())):
                if alone:
                    notes.append(f"Only {side} has rows of {listed(sorted(alone, key=str))}, which moves its averages.")
            ours, theirs = own.report.slices, own.baseline_report.slices
            matched = {*own._shared_slices, *own._shared_slices.values()}
            if bool(ours) != bool(theirs):
                notes.append(
                    f"{self.baseline if ours else name} was counted without {called('by')}, so no slices are "
                    "compared. A tally needs that option when it is made."
                )
            elif lone := [key for key in [*ours, *theirs] if key not in matched]:
                notes.append(f"Slices that {name} and {self.baseline} do not share: {listed(map(slice_name, lone))}.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        def estimates(own: UnpairedDifference) -> dict[str, Any]:
            return {metric: own[metric].to_dict() for metric in own}

        verdicts = {
            name: {
                "metric": own.metric,
                "call": own.call(),
                "model_call": own.model_call,
                "cause": own.cause,
                "worse_classes": own.worse_classes(),
                "worse_slices": list(map(slice_name, own.worse_slices())),
                "changed_shares": [{"label": x, "before": a, "now": b} for x, (a, b) in own.changed_shares.items()],
            }
            for name, own in self.differences.items()
        }
        each = self.differences.items()
        return {
            "schema": SCHEMA,
            "paired": False,
            "baseline": self.baseline,
            "models": {name: report.to_dict() for name, report in self.reports.items()},
            "differences": {name: estimates(own) for name, own in each},
            "at_same_mix": {name: {x: own.at_same_mix(x).to_dict() for x in own.headline} for name, own in each},
            "verdicts": verdicts,
            "slices": {
                name: [{"slice": slice_name(key), "differences": estimates(part)} for key, part in own.slices.items()]
                for name, own in each
            },
            "notes": self.notes,
        }

    def to_records(self) -> list[Record]:
        def record(own: UnpairedDifference, metric: str, part: str | None) -> Record:
            change, left = own[metric], own.at_same_mix(metric)
            sides = {"baseline": own.baseline_report[metric].value, "value": own.report[metric].value}
            numbers = {"difference": change.value, "low": change.low, "high": change.high, "p_value": change.p_value}
            same_mix = {"same_mix": left.value, "same_mix_low": left.low, "same_mix_high": left.high}
            return {"model": own.name, "metric": metric, "slice": part} | sides | numbers | same_mix

        parts = [(own, None) for own in self.differences.values()]
        parts += [(part, slice_name(key)) for own, _ in parts for key, part in own.slices.items()]  # type: ignore[misc]
        return [record(own, metric, name) for own, name in parts for metric in own]


def _as_text(key: Any) -> tuple[str | None, ...]:
    return tuple(None if value is None else str(value) for value in slice_values(key))


def _shown_like(first: Report, report: Report) -> Report:
    """With the first one's metrics, level and kind of interval."""
    ours, theirs = first._sample.options, report._sample.options
    options = replace(theirs, metrics=ours.metrics, level=ours.level, interval=ours.interval)
    return report if options == theirs else report._with_options(options)


def _check_comparable(first_name: str, first: Report, name: str, report: Report) -> None:
    sides = f"{quoted(first_name)} and {quoted(name)}"
    if (first.task == "multilabel") != (report.task == "multilabel"):
        raise InputError(f"{sides} cannot be compared: only one is multilabel. Pass {option('task')} to both.")
    if (first.task == "spans") != (report.task == "spans"):
        raise InputError(f"{sides} cannot be compared: only one is of spans. Pass {option('task', 'spans')} to both.")
    if (first.task == "correct") != (report.task == "correct"):
        raise InputError(f"{sides} cannot be compared: only one has classes. Pass {option('correct')} to both.")
    for what in _DEFINING:
        ours, theirs = (getattr(each._sample.options, what) for each in (first, report))
        if ours != theirs:
            raise InputError(
                f"{sides} cannot be compared: {called(what)} is {quoted(ours)} in one and {quoted(theirs)} in the "
                "other. Use the same for both."
            )
    rules, others = (rules_by_column(x._sample.options.by_bins, x._sample.layout.by) for x in (first, report))
    for column in (column for column in rules if others.get(column, rules[column]) != rules[column]):
        raise InputError(
            f"{sides} cut {quoted(column)} differently, by {quoted(rules[column])} and by {quoted(others[column])}. "
            f"Give {called('by_bins')} the same edges or period for both: quantiles differ with the rows."
        )
    if first.task == report.task == "binary" and first.positive != report.positive:
        raise InputError(f"{sides} have different positive classes. Pass the same {option('positive')} for both.")
    owners = {shown: label for label, shown in first._sample.classes.names.items()}
    for label, class_name in report._sample.classes.names.items():
        if owners.get(class_name, label) != label:
            raise InputError(
                f"{sides} do not number their classes alike: {quoted(class_name)} is {quoted(owners[class_name])} in "
                f"one and {quoted(label)} in the other. Give both the names themselves as labels."
            )
    ours, theirs = set(first.labels) - set(report.labels), set(report.labels) - set(first.labels)
    respelt = {loosely(label) for label in ours} & {loosely(label) for label in theirs}
    if respelt or 0 < len(ours) == len(first.labels):
        shown = [
            listed(sorted((x for x in own if not respelt or loosely(x) in respelt), key=str), 3)
            for own in (ours, theirs)
        ]
        raise InputError(f"{sides} do not spell their classes alike: one has {shown[0]}, and the other {shown[1]}.")
