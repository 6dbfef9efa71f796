"""The models, slices and classes that a rule covers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, option, quoted, suggestion, worded
from offdiag.gates.rules import BROKEN, EVERY, ROWS, Rule, unquoted
from offdiag.results.class_mix import true_classes
from offdiag.results.comparison import Difference
from offdiag.results.report import Report
from offdiag.results.slices import holding, slice_name
from offdiag.results.unpaired import UnpairedComparison, UnpairedDifference
from offdiag.results.verdict import Checked
from offdiag.tally.sample import Sample

Measured = Report | Difference | UnpairedDifference


@dataclass(frozen=True)
class Case:
    """One of the things that a rule covers."""

    subject: str
    measured: Measured
    label: Label
    # Its name in a comparison.
    model: str = ""
    # The slice's key, in a tuple since None is a key too. Empty for all the rows.
    place: tuple[Any, ...] = ()

    def position(self, rule: Rule) -> int | None:
        """That of the class which the rule is about. A bare name, such as recall, means the positive class."""
        classes = self.measured._analysis.sample.classes
        if self.label is not None:
            return classes.find(self.label)
        return classes.positive if rule.metric.averages else None


def _require_whole_rows(rule: Rule, whole: Measured) -> None:
    report = whole if isinstance(whole, Report) else whole.report
    splits = "splits_answers" if rule.metric is ROWS else "splits_changes"
    if rule.metric in (ROWS, BROKEN) and getattr(report._source, splits, False):
        raise InputError(
            f"The rule {quoted(rule.text)} counts rows, and partial credit or unequal epochs cut some answers into "
            "several. Set a rule on accuracy or delta(accuracy) instead."
        )


def cases_of(rule: Rule, result: Checked) -> Iterator[Case]:
    models = models_of(rule, result)
    for model, whole in models.items():
        _require_whole_rows(rule, whole)
        for place, measured in slices_of(rule, whole):
            classes = measured._analysis.sample.classes
            # To a count of rows, a slice that lacks a class has 0 of it.
            for index in classes_of(rule, whole if rule.metric is ROWS else measured):
                if index is not None and rule.is_gap and rule.label == EVERY and _in_one_slice(rule, measured, index):
                    continue
                about = [model] if len(models) > 1 else []
                about += [f"slice {slice_name(place[0])}"] if rule.slice == EVERY else []
                about += [f"class {classes.name(index)}"] if index is not None and rule.label == EVERY else []
                label = None if index is None else classes.label(index)
                yield Case(", ".join(filter(None, about)), measured, label, model, place)


def _in_one_slice(rule: Rule, measured: Measured, index: int) -> bool:
    """Whether a class has no gap, since all the slices but one lack it."""
    assert isinstance(measured, Report)
    groups = measured.slices._groups(rule.metric.name, measured._sample.classes.label(index))
    holders = (part._analysis.cells.counts.supported[index] for part in measured.slices.values())
    return len(groups.defined) < 2 <= len(groups.own) and sum(holders) == 1


def models_of(rule: Rule, result: Checked) -> dict[str, Measured]:
    if isinstance(result, UnpairedComparison) and rule.metric is BROKEN:
        raise InputError(f"The rule {quoted(rule.text)} needs both models on the same rows. Use a delta() rule.")
    if not isinstance(result, Report):
        return {name: own if rule.needs_baseline else own.report for name, own in result.differences.items()}
    if rule.needs_baseline:
        remedy = worded("check a comparison, which od.compare makes", "pass --baseline")
        raise InputError(f"The rule {quoted(rule.text)} needs a baseline: {remedy}.")
    return {"": result}


def slices_of(rule: Rule, whole: Measured) -> list[tuple[tuple[Any, ...], Measured]]:
    """Each with its `place`, as a case holds it."""
    if (rule.slice or rule.is_gap) and not whole.slices:
        if isinstance(whole, UnpairedDifference) and (whole.report.slices or whole.baseline_report.slices):
            before, now = (listed(x.slices.columns) or "nothing" for x in (whole.baseline_report, whole.report))
            raise InputError(
                f"The rule {quoted(rule.text)} is about slices, and the two sides share none. "
                f"The baseline is sliced by {before}, and {quoted(whole.name)} by {now}."
            )
        raise InputError(f"The rule {quoted(rule.text)} is about slices, and there are none. Pass {option('by')}.")
    if rule.slice is None:
        return [((), whole)]
    keys = [key for key in whole.slices if rule.slice == EVERY or slice_name(key) == unquoted(rule.slice)]
    if not keys:
        period = None if isinstance(whole, UnpairedDifference) else holding(whole.slices, unquoted(rule.slice))
        hint = period or suggestion(rule.slice, map(slice_name, whole.slices))
        raise InputError(f"There is no slice {quoted(rule.slice)}. {hint}")
    return [((key,), whole.slices[key]) for key in keys]


def classes_of(rule: Rule, measured: Measured) -> list[int | None]:
    if rule.label is None:
        return [None]
    if rule.label == EVERY:
        with_rows: Array = measured._analysis.cells.counts.supported.nonzero()[0]
        if isinstance(measured, UnpairedDifference):
            # A class that is new has no change to be held to.
            before = true_classes(measured.baseline_report._analysis)
            return [at for at in with_rows.tolist() if measured._sample.classes.label(at) in before]
        return [*with_rows.tolist(), *(untested_classes(measured) if rule.metric is ROWS else ())]
    classes, text = measured._analysis.sample.classes, unquoted(rule.label)
    if isinstance(classes.label(0), str) or text in classes.names.values():
        return [classes.find(text)]
    try:
        number = int(text) if text.lstrip("+-").isdecimal() else float({"true": 1, "false": 0}.get(text.lower(), text))
    except ValueError:
        return [classes.find(text)]
    return [classes.find(number)]


def untested_classes(measured: Measured) -> list[int]:
    """The positions of the classes that are declared, and that no row has."""
    analysis = measured._analysis
    classes, declared = analysis.sample.classes, _declared(analysis.sample)
    empty = classes.included & (analysis.cells.row_counts.support == 0)
    return [at for at in empty.nonzero()[0].tolist() if classes.label(at) in declared]


def _declared(sample: Sample) -> set[Label]:
    """The classes that the options, a categorical or the scores name, unlike one that a model only made up."""
    options, scored = sample.options, (model.columns for model in sample.layout.models)
    return {options.positive}.union(options.labels or (), dict(options.names or ()), *sample.state.orders, *scored)
