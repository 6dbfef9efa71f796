"""The page's tables. An estimate's cell holds its value, its interval, and a small picture of both."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup, selection
from offdiag.render.blocks import Grid
from offdiag.render.numbers import amount, digits_for, p_value, with_interval
from offdiag.render.text import printable, shortened
from offdiag.results.comparison import Difference
from offdiag.results.report import Report
from offdiag.results.slices import slice_name

NAME_WIDTH = 120
# Up to this many lines keep their own order. More come worst first.
MOST_IN_ORDER = 30
MOST_SLICES = 300
TONES = {
    "pass": "good",
    "better": "good",
    "inconclusive": "unsure",
    "too close to call": "unsure",
    "fail": "bad",
    "worse": "bad",
}


class Cell(NamedTuple):
    text: str
    # An estimate's interval, or a warning beside a name.
    aside: str = ""
    # Where the low end, the value and the high end lie on the bar, from 0 to 100.
    bar: tuple[float, ...] = ()
    # Why the value is undefined, or its interval not reliable.
    hint: str = ""
    tone: str = ""


@dataclass(frozen=True)
class Table:
    title: str | None
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    # For each column: "name", "text", "number", "estimate" or "difference".
    kinds: Sequence[str]
    # What the rows are, if they can be sorted and searched.
    noun: str | None = None
    footer: Sequence[Sequence[Cell]] = ()
    remark: str = ""
    headed: bool = True


def shown(text: str, most: int = NAME_WIDTH) -> str:
    """A user's text, of bounded length and with its control characters spelt out."""
    return shortened(printable(text if len(text) <= 2 * most else text[:most] + text[-most:]), most)


def badge(word: str) -> Cell:
    return Cell(word, tone=TONES.get(word, ""))


def figure(estimate: Estimate, span: tuple[float, float] | None, digits: int | None = None) -> Cell:
    """`span` is the range that the bar stands for, if there is to be one."""
    digits = digits or digits_for([estimate])
    value, _, interval = with_interval(estimate, digits, signed=estimate.p_value is not None).partition(" ")
    bar: tuple[float, ...] = ()
    if span and estimate.method and span[0] <= estimate.value <= span[1]:
        places = ((x - span[0]) / (span[1] - span[0]) for x in (estimate.low, estimate.value, estimate.high))
        bar = tuple(round(100 * min(1.0, max(0.0, place)), 1) for place in places)
    return Cell(value, interval, bar, printable(estimate.reason or ""))


def own_span(metric: str) -> tuple[float, float] | None:
    return (0, 1) if lookup(metric).high == 1 else None


def _column(metric: str, estimates: Sequence[Estimate]) -> list[Cell]:
    """Differences share one scale, with zero in its middle. One value that needs more digits has them alone."""
    span, needed = own_span(metric), [digits_for([estimate]) for estimate in estimates]
    usual = median_high(needed)
    if any(estimate.p_value is not None for estimate in estimates):
        span = _about_zero(estimates)
    return [figure(x, span, max(usual, digits)) for x, digits in zip(estimates, needed, strict=True)]


def _about_zero(estimates: Iterable[Estimate]) -> tuple[float, float]:
    ends = (abs(end) for estimate in estimates for end in (estimate.low, estimate.high))
    reach = max(filter(math.isfinite, ends), default=0) or 1
    return -reach, reach


def from_grid(grid: Grid) -> Table:
    kinds = ["text" if at in grid.text_columns else "number" for at in range(len(grid.header))]
    # Only these columns hold the product's own words. A class may be called "pass" too.
    judged = [at == 0 and name == "outcome" for at, name in enumerate(grid.header)]
    rows = [[badge(x) if own else Cell(x) for x, own in zip(row, judged, strict=True)] for row in grid.rows]
    return Table(grid.title, grid.header, rows, kinds, headed=grid.headed)


def worst_first(metric: str, values: Array, most: int) -> list[int]:
    """The positions of up to `most` values, in their own order if they are few."""
    if len(values) <= min(most, MOST_IN_ORDER):
        return list(range(len(values)))
    badness = -values if lookup(metric).higher_is_better else values
    return list(largest(np.where(np.isnan(badness), -np.inf, badness), most).tolist())


def _order_remark(listed: int, total: int, metric: str) -> str:
    if listed < total:
        return f"The {listed:,} worst of {total:,} by {metric}. --all, or all_classes=True, lists them all."
    return f"Worst first, by {metric}." if total > MOST_IN_ORDER else ""


def _class_columns(report: Report, chosen: list[int]) -> tuple[list[str], list[list[Cell]]]:
    names = [Cell(shown(report._sample.classes.name(at))) for at in chosen]
    sizes = [Cell(amount(size)) for size in report.support[chosen].tolist()]
    weighted = report._analysis.cells.table.weighted
    return ["label" if report.task == "multilabel" else "class", "weight" if weighted else "rows"], [names, sizes]


def class_table(report: Report, most: int) -> Table:
    sample, analysis = report._sample, report._analysis
    metrics = selection.table_metrics(sample)
    key = metrics[-1]
    if sample.options.metrics is None and not selection.obstacle(lookup("roc_auc"), sample):
        metrics = list(dict.fromkeys([*metrics, "roc_auc"]))
    chosen = worst_first(key, analysis.class_values(lookup(key)), most)
    header, columns = _class_columns(report, chosen)
    averages = ["macro", "weighted"] * (report.positive is None)
    averages += ["micro"] * (report.task == "multilabel" or bool(sample.options.exclude))
    averages += ["custom"] * bool(sample.options.class_weight)
    columns[0] += [Cell(f"{how} average") for how in averages]
    columns[1] += [Cell("")] * len(averages)
    for name in metrics:
        metric = lookup(name)
        own = [analysis.estimate(metric, at) for at in chosen]
        means = [report[f"{name}_{how}"] if how in metric.averages else Estimate(math.nan) for how in averages]
        columns.append(_column(name, own + means))
    errors = ["missed", "false alarms"] if report.task == "multilabel" and sample.predicts else []
    if errors:
        matrices = report.confusion.to_numpy()[chosen]
        for counts in (matrices[:, 1, 0], matrices[:, 0, 1]):
            columns.append([Cell(amount(x)) for x in counts.tolist()] + [Cell("")] * len(averages))
    rows = list(zip(*columns, strict=True))
    return Table(
        None,
        header + metrics + errors,
        rows[: len(chosen)],
        ["name", "number", *["estimate"] * len(metrics), *["number"] * len(errors)],
        "labels" if report.task == "multilabel" else "classes",
        rows[len(chosen) :],
        _order_remark(len(chosen), sample.classes.real, key),
    )


def slice_table(report: Report, everything: bool) -> Table:
    slices, metrics = report.slices, list(report.headline)
    if report._sample.options.metrics is None:
        metrics = [name for name in metrics if name.startswith(("accuracy", "f1", "roc_auc", "average_precision"))]
    metrics = metrics[:4] or [f"{name}_macro" for name in selection.table_metrics(report._sample)[:4]]
    keys = _slice_order(metrics[0], {key: part[metrics[0]] for key, part in slices.items()}, slices.worse, everything)
    columns = _slice_columns({key: slices[key].n for key in keys}, slices.worse)
    columns += [_column(name, [slices[key][name] for key in keys]) for name in metrics]
    return Table(
        None,
        [shown(", ".join(slices.columns)), "rows", *metrics],
        list(zip(*columns, strict=True)),
        ["name", "number", *["estimate"] * len(metrics)],
        "slices",
        remark=_order_remark(len(keys), len(slices), metrics[0]),
    )


def _slice_order(
    metric: str, estimates: dict[object, Estimate], worse: Iterable[object], everything: bool
) -> list[object]:
    keys, flagged = list(estimates), set(worse)
    worst = -np.inf if lookup(metric).higher_is_better else np.inf
    values = np.array([estimate.value for estimate in estimates.values()])
    most = len(keys) if everything else MOST_SLICES
    if len(keys) > most:
        # Small slices lie at the extremes by chance, and must not crowd out those that really are worse.
        values[[key in flagged for key in keys]] = worst
    return [keys[at] for at in worst_first(metric, values, most)]


def _slice_columns(sizes: dict[object, int], worse: Iterable[object]) -> list[list[Cell]]:
    flagged = set(worse)
    names = [Cell(shown(slice_name(key)), "worse" * (key in flagged)) for key in sizes]
    return [names, [Cell(amount(size)) for size in sizes.values()]]


def _sides(own: Difference, baseline: str) -> list[str]:
    return [shown(baseline, 40), shown(own.name, 40)]


def difference_table(own: Difference, baseline: str) -> Table:
    headline = own.headline or {own.metric: own[own.metric]}
    digits, rows = digits_for(headline.values()), []
    for name, change in headline.items():
        before, now = (figure(report[name], None, digits) for report in (own.baseline_report, own.report))
        judged = badge(own.call(name) if change.method else "")
        difference = figure(change, _about_zero([change]), digits)
        rows.append([Cell(name), difference, judged, Cell(p_value(change.p_value)), before, now])
    kinds = ["name", "difference", "text", "number", "estimate", "estimate"]
    return Table(None, ["metric", "difference", "verdict", "p", *_sides(own, baseline)], rows, kinds)


def class_change_table(own: Difference, baseline: str, most: int) -> Table:
    sample = own._analysis.sample
    name = selection.table_metrics(sample)[-1]
    metric = lookup(name)
    chosen = worst_first(name, own._analysis.class_values(metric), most)
    header, columns = _class_columns(own.report, chosen)
    for analysis in (own._analysis, own.baseline_report._analysis, own.report._analysis):
        columns.append(_column(name, [analysis.estimate(metric, at) for at in chosen]))
    remark = _order_remark(len(chosen), sample.classes.real, "the difference")
    return Table(
        f"{name} by {header[0]}",
        [*header, "difference", *_sides(own, baseline)],
        list(zip(*columns, strict=True)),
        ["name", "number", "difference", "estimate", "estimate"],
        "labels" if sample.layout.multilabel else "classes",
        remark=remark and f"{remark} Among so many, chance alone gives some large differences.",
    )


def slice_change_table(own: Difference, baseline: str, everything: bool) -> Table:
    slices, metric = own.slices, own.metric
    keys = _slice_order(metric, {key: part[metric] for key, part in slices.items()}, slices.worse, everything)
    parts = [slices[key] for key in keys]
    columns = _slice_columns({key: slices[key].report.n for key in keys}, slices.worse)
    columns.append(_column(metric, [part[metric] for part in parts]))
    columns.append(_column(metric, [part.baseline_report[metric] for part in parts]))
    columns.append(_column(metric, [part.report[metric] for part in parts]))
    return Table(
        f"{metric} by slice",
        [shown(", ".join(slices.columns)), "rows", "difference", *_sides(own, baseline)],
        list(zip(*columns, strict=True)),
        ["name", "number", "difference", "estimate", "estimate"],
        "slices",
        remark=_order_remark(len(keys), len(slices), "the difference"),
    )
