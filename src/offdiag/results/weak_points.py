"""A report's worst class and costliest confusion."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from offdiag.arrays import Array, for_kernel
from offdiag.intervals.estimate import Estimate
from offdiag.kernels import kernel
from offdiag.metrics import lookup, selection
from offdiag.metrics.kinds import Metric
from offdiag.results.confusion import ABSENT, Confusion
from offdiag.results.lookup import Measured
from offdiag.results.span_confusion import SpanConfusion, sample_behind

if TYPE_CHECKING:
    from offdiag.results.report import Report

# How many standard errors of doubt a class is given when the classes are ranked.
BENEFIT_OF_DOUBT = 2


class WorstClass(NamedTuple):
    position: int
    metric: str
    estimate: Estimate
    # The classes that it was picked from, and how many of the others score as low or lower.
    among: int
    as_low: int
    # The upper end of an interval that is wide enough to hold for all those classes at once. NaN without intervals.
    at_best: float
    may_be_chance: bool


class CostliestConfusion(NamedTuple):
    """By positions in the matrix, which may be ABSENT."""

    true: int
    pred: int
    amount: float
    # Of all errors, or of their cost if they are `priced`.
    share: float
    all_errors: float
    priced: bool
    # Whether an error that costs more was passed over, because it names an excluded or ignored class.
    passes_over: bool


def worst_of(report: Report) -> WorstClass | None:
    return report._worst_class


def class_marks(report: Report, positions: list[int]) -> list[str]:
    """What a table writes beside each of these classes."""
    if (worst := worst_of(report)) is None:
        return [""] * len(positions)
    mark = "worst?" if worst.may_be_chance else "worst"
    return [mark if at == worst.position else "" for at in positions]


def worst_class(report: Measured) -> WorstClass | None:
    """The class that is most surely bad, so that one wrong row of two does not outrank 300 of 400.

    None if no class stands below another.
    """
    sample, analysis = report._sample, report._analysis
    name, size = _ranking_metric(report), sample.classes.real
    if name is None:
        return None
    metric = lookup(name)
    values, rows = analysis.class_values(metric), analysis.cells.row_counts.support[:size]
    found = kernel.surely_worst(for_kernel(values), rows, sample.classes.included[:size], BENEFIT_OF_DOUBT)
    if found is None:
        return None
    position, among, as_low, lows = found
    typical = lows.argsort(kind="stable").item((among - 1) // 2)
    estimate, usual = analysis.class_estimates(metric, [position, typical])
    widened = analysis.estimate(metric, position, 1 - (1 - sample.options.level) / among)
    may_be_chance = sample.options.interval is not None and not widened.high < usual.low
    return WorstClass(position, name, estimate, among, as_low, widened.high, may_be_chance)


def _ranking_metric(report: Measured) -> str | None:
    """One of the columns in the table of classes, on which 0 is worst and 1 is best."""
    sample = report._sample
    if not sample.predicts and sample.classes.task == "binary":
        # Scores rank one class against the other, so neither is the worse.
        return None
    masks = sample.layout.image_key is not None
    if masks and sample.classes.positive_label is not None:
        # Only the foreground counts.
        return None
    usable = [name for name in selection.table_metrics(sample) if _ranks_classes(lookup(name), sample.predicts)]
    # Among pixels, a small class can be found in full and still be drawn many times too large.
    for name in ("iou", "jaccard", "recall") if masks else ("recall",):
        if name in usable:
            return name
    return usable[0] if usable else None


def _ranks_classes(metric: Metric, predicts: bool) -> bool:
    is_score = (metric.low, metric.high) == (0, 1) and metric.has_direction and metric.higher_is_better
    return is_score and (predicts or metric.needs != "labels")


def costliest_confusion(confusion: Confusion) -> CostliestConfusion | None:
    """Every error costs 1, unless `costs` prices it. None if no error among the included classes costs anything."""
    true, pred, amounts = confusion._entries
    priced, spans = bool(confusion._sample.options.costs), isinstance(confusion, SpanConfusion)
    if priced or spans:
        wrong = true != pred
        if spans:
            # A wrong boundary falls in two cells, and counts here under its true type.
            wrong &= true != len(confusion._classes) - 2
        true, pred, amounts = true[wrong], pred[wrong], amounts[wrong]
    costs = amounts * _prices(confusion, true, pred) if priced else amounts
    classes = sample_behind(confusion).classes
    at, highest, total = kernel.costliest_error(
        for_kernel(true), for_kernel(pred), for_kernel(costs), classes.included[: classes.real]
    )
    if at < 0:
        return None
    cost, all_errors = costs.item(at), amounts.sum().item() if priced else total
    return CostliestConfusion(
        true.item(at), pred.item(at), amounts.item(at), cost / total, all_errors, priced, passes_over=highest > cost
    )


def _prices(confusion: Confusion, true: Array, pred: Array) -> Array:
    prices = confusion._cells.prices
    if confusion._sample.task.decides_each_label:
        return np.where(true == ABSENT, prices["fp"], prices["fn"])
    return np.array([prices.get(cell, 1.0) for cell in zip(true.tolist(), pred.tolist(), strict=True)])
