"""What lies behind a miss: the classes most to blame, and which rows to list."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.gates.cases import Case, Measured
from offdiag.gates.rules import BROKEN, ROWS, Rule
from offdiag.metrics import lookup, main_name
from offdiag.results.report import Report
from offdiag.results.span_confusion import BOUNDARY
from offdiag.results.unpaired import UnpairedDifference
from offdiag.results.verdict import Errors, Focus
from offdiag.tally.classes import NO_PREDICTION

BLAMED = 3
# The metrics that only one kind of error makes worse.
_ERRORS_BEHIND: dict[str, Errors] = {
    **dict.fromkeys(["recall", "fnr", "npv"], "missed"),
    **dict.fromkeys(["precision", "specificity", "fpr"], "wrongly given"),
}
# These count the answers of some kind, and not the mistakes.
_NOT_ABOUT_MISTAKES = ("selection_rate", "invalid_rate")


def focus_of(rule: Rule, case: Case) -> Focus | None:
    """The rows that would explain the miss, if any would."""
    sample, at = case.measured._analysis.sample, case.position(rule)
    if rule.metric is ROWS or rule.is_gap or not (rule.stops_worsening and sample.predicts):
        return None
    # On other rows, none is broken. The mistakes in the later ones are listed.
    broken = rule.needs_baseline and not isinstance(case.measured, UnpairedDifference)
    if rule.metric is BROKEN:
        errors: Errors = "missed" if sample.task.has_class_matrix else "either"
    elif (name := main_name(rule.metric.name)).startswith(_NOT_ABOUT_MISTAKES) or (
        rule.metric.needs != "labels" and not rule.delta
    ):
        return None
    else:
        errors = _ERRORS_BEHIND.get(name, "either")
    return Focus(case.model, broken, case.place, at, "either" if at is None else errors)


def blame(rule: Rule, case: Case) -> tuple[str, ...]:
    """For an average, its worst classes. Otherwise, where the errors are, or where they grew."""
    if rule.is_count or rule.is_gap or not rule.has_direction:
        return ()
    analysis, metric, sign = case.measured._analysis, rule.metric, "+" if rule.delta else ""
    classes, predicts = analysis.sample.classes, analysis.sample.predicts
    if not classes.real:
        return ()
    base, how = getattr(metric, "of", None) or (lookup("recall") if metric.class_average else None, None)
    if base is not None and how != "micro" and (predicts or base.needs != "labels"):
        values = analysis.class_values(base)
        counted = analysis.cells.counts.averaged[: classes.real] > 0
        values = np.nan_to_num(values) if base.needs == "labels" else values
        badness = np.where(counted & ~np.isnan(values), -values if base.higher_is_better else values, -np.inf)
        worst = _worst(badness, above=0 if rule.delta else -np.inf)
        return tuple(f"{classes.name(at)} ({base.name} {values[at]:{sign}.3f})" for at in worst)
    if not predicts:
        return ()
    if case.label is not None or metric.averages:
        index = case.position(rule)
        if index is None or metric.needs != "labels":
            return ()
        return tuple(_confusions_of(case.measured, index, _ERRORS_BEHIND.get(main_name(metric.name), "either")))
    if isinstance(case.measured, UnpairedDifference):
        # Counts of errors in other rows do not compare.
        values = np.nan_to_num(analysis.class_values(lookup("recall")))
        return tuple(f"{classes.name(at)} (recall {values[at]:+.3f})" for at in _worst(-values))
    counts = (evidence.cells.counts for evidence in analysis.labels.values())
    *before, now = (analysis.sample.task.errors(k.fn, k.fp) for k in counts)
    errors = now - sum(before)
    return tuple(f"{classes.name(at)} ({errors[at]:{sign},.0f} wrong)" for at in _worst(errors))


def _worst(badness: Array, above: float = 0) -> list[int]:
    return [at for at in largest(badness, BLAMED).tolist() if badness[at] > above]


def _confusions_of(measured: Measured, index: int, errors: Errors) -> Iterator[str]:
    report = measured if isinstance(measured, Report) else measured.report
    (true, pred, amounts), name = report.confusion._entries, report.confusion._classes.name
    missed, given = (true == index) & (pred != index), (pred == index) & (true != index)
    for at in _worst(amounts * {"missed": missed, "wrongly given": given, "either": missed | given}[errors]):
        if name(true[at]) == BOUNDARY or name(pred[at]) == BOUNDARY:
            error = f"{name(index)} {'true' if true[at] == index else 'predicted'} with a wrong boundary"
        elif pred[at] < 0 or (report.spans and name(pred[at]) == NO_PREDICTION):
            error = f"{name(true[at])} missed"
        elif true[at] < 0 or (report.spans and name(true[at]) == NO_PREDICTION):
            error = f"{name(pred[at])} wrongly given"
        else:
            error = f"{name(true[at])} taken for {name(pred[at])}"
        yield f"{error} ({amounts[at]:,.0f})"
