"""The tables of metrics, classes and slices that text, pages and plots share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from offdiag.arrays import Label
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup, main_name, selection
from offdiag.results.difference import Difference
from offdiag.results.facts import own_model
from offdiag.results.gap_table import Section
from offdiag.results.lookup import Measured, obstacle
from offdiag.results.matrix import outcomes
from offdiag.results.report import Report
from offdiag.results.slices import SliceResults, each_view, shortfalls, slice_name
from offdiag.results.sweeps import cut_in_force
from offdiag.results.worse import followed_metric, single_number


@dataclass(frozen=True)
class MetricTable:
    """A row for each of some classes or slices."""

    names: list[str]
    # Each one's number of rows, or their weight, if `weighted`.
    sizes: list[float]
    weighted: bool
    # By metric. A table of changes has the one column "difference", and in `sides` each model's own estimates.
    estimates: dict[str, list[Estimate]]
    sides: dict[str, list[Estimate]] = field(default_factory=dict)
    # Further columns, of plain counts.
    counts: dict[str, list[float]] = field(default_factory=dict)
    # The kinds of average, such as "macro". Each adds one estimate to the end of every column of `estimates`.
    averages: Sequence[str] = ()
    # For slices, the words that mark each one that really is worse, such as "worse on class 1"; else "".
    worse: Sequence[str] = ()
    # What the sizes count, unless they are weights.
    counted: str = "rows"
    # Each label's threshold, where they were given one by one.
    thresholds: Sequence[float] = ()

    @property
    def unit(self) -> str:
        return "weight" if self.weighted else self.counted


def leading_metrics(result: Measured) -> list[str]:
    """The single numbers to show unless told."""
    return selection.headline(result._sample) or [f"{name}_macro" for name in class_metrics(result)]


def class_metrics(result: Measured, *, wide: bool = False) -> list[str]:
    """The columns of the table of classes. The last of the narrow table's says which classes are worst."""
    names = selection.table_metrics(result._sample)
    if wide and result._sample.options.metrics is None and not obstacle(result, "roc_auc"):
        return list(dict.fromkeys([*names, "roc_auc"]))
    return names


def slice_metrics(slices: SliceResults[Any], *, wide: bool = False) -> list[str]:
    """The columns of the table of slices. The first says which slices are worst."""
    part = next(iter(slices.values()))
    chosen = [single_number(name, part._sample) for name in part._sample.options.metrics or ()]
    if isinstance(part, Difference):
        return list(dict.fromkeys([part.metric, *chosen]))
    if chosen:
        return list(dict.fromkeys(chosen))
    names = leading_metrics(part)
    if "iou_pooled" in names:
        return ["accuracy", "iou_pooled", "dice_per_image"]
    if wide:
        names = [name for name in names if name.startswith(("accuracy", "f1", "roc_auc", "average_precision"))]
    elif part._sample.predicts and not part._sample.layout.spans:
        f1 = [name for name in names if name.startswith("f1")][:1]
        names = ["accuracy", *f1, *(name for name in names if name.startswith("roc_auc"))]
    return names[: 4 if wide else 3]


def class_table(report: Report, positions: list[int], metrics: Sequence[str], **more: Any) -> MetricTable:
    """`more` holds further fields of the table."""
    estimates = {name: report._analysis.class_estimates(lookup(name), positions) for name in metrics}
    names, sizes = list(map(report._sample.classes.name, positions)), report.support.take(positions).tolist()
    # A judge's correction gives fractions of rows, which are no weights to the reader.
    weighted = report._sample.layout.weighted if report._sample.corrected else report._sample.cells.weighted
    return MetricTable(names, sizes, weighted, estimates, counted="spans" if report.task == "spans" else "rows", **more)


def full_class_table(
    report: Report, positions: list[int], metrics: Sequence[str], marks: Sequence[str] = ()
) -> MetricTable:
    """With the averages, and with each class's errors where no matrix shows them. `marks` go beside the classes."""
    sample = report._sample
    averages = ["macro", "weighted"] if report.positive is None else []
    if sample.options.exclude or not sample.task.micro_is_accuracy:
        averages.append("micro")
    if sample.options.class_weight:
        averages.append("custom")
    worse, thresholds = [*marks, *[""] * len(averages)] if marks else (), _thresholds(report, positions)
    table = class_table(report, positions, metrics, averages=averages, worse=worse, thresholds=thresholds)
    for name, column in table.estimates.items():
        column += [report.estimate(f"{name}_{how}") for how in averages]
    if sample.predicts and sample.task.decides_each_label:
        _, table.counts["missed"], table.counts["false alarms"] = outcomes(report.confusion, positions).tolist()
    return table


def _thresholds(report: Report, positions: list[int]) -> list[float]:
    sample = report._sample
    given = sample.options.for_model(own_model(sample).name).threshold
    if not (sample.task.decides_each_label and isinstance(given, tuple)):
        return []
    cuts = (cut_in_force(report, at) for at in positions)
    return [math.nan if cut is None else cut for cut in cuts]


def class_change_table(difference: Difference, positions: list[int], metric: str) -> MetricTable:
    def column(result: Measured) -> list[Estimate]:
        return result._analysis.class_estimates(lookup(metric), positions)

    sides = {name: column(report) for name, report in sides_of(difference).items()}
    table = class_table(difference.report, positions, [])
    return replace(table, estimates={"difference": column(difference)}, sides=sides)


def slice_table(slices: SliceResults[Any], keys: list[Any], metrics: Sequence[str], label: Label = None) -> MetricTable:
    """Of a report's slices, or of a difference's in one metric."""
    parts = [slices[key] for key in keys]
    estimates = {name: [part.estimate(name, label) for part in parts] for name in metrics}
    sides = {}
    if isinstance(parts[0], Difference):
        (metric,) = metrics
        estimates = {"difference": estimates[metric]}
        sides = {name: [sides_of(part)[name][metric] for part in parts] for name in sides_of(parts[0])}
    marks = worse_marks(slices) if not sides or metrics[0] == parts[0].metric else {}
    sizes, worse = [part.n for part in parts], [marks.get(key, "") for key in keys]
    return MetricTable(
        list(map(slice_name, keys)),
        sizes,
        False,
        estimates,
        sides,
        worse=worse,
        counted=f"{parts[0]._sample.task.row_noun}s",
    )


def worse_marks(slices: SliceResults[Any]) -> dict[Any, str]:
    found = shortfalls(slices).items()
    return {key: "worse" if x.of_class is None else f"worse on class {x.of_class}" for key, x in found}


def slice_tables(slices: SliceResults[Any], *, wide: bool = False) -> list[tuple[SliceResults[Any], list[str]]]:
    """The slices and the metrics of each table to show: by each column alone, then crossed.

    A table of differences holds one metric, so there is one for each.
    """
    metrics = slice_metrics(slices, wide=wide)
    sets = [[name] for name in metrics] if isinstance(next(iter(slices.values())), Difference) else [metrics]
    return [(view, names) for view in each_view(slices) for names in sets]


def gap_sections(report: Report) -> list[Section]:
    """The gaps in recall, fpr and selection rate, if the report is binary and has slices."""
    return report._rate_gaps


def chosen_metric(report: Report) -> str | None:
    """The one of `metrics` that `slices.worse` follows."""
    return followed_metric(report._sample)


def marks_for(report: Report, metric: str, label: Label) -> dict[Any, str]:
    """The marks of the slices that are really worse, if the test behind them speaks of this metric."""
    tested = label is None and main_name(metric) == main_name(chosen_metric(report) or "accuracy")
    return worse_marks(report.slices) if tested else {}


def headline_changes(difference: Difference) -> dict[str, Estimate]:
    """The differences that a comparison leads with. They are never empty."""
    return difference.headline or {difference.metric: difference[difference.metric]}


def sides_of(difference: Difference) -> dict[str, Report]:
    """The baseline's report and the other model's, by name."""
    return {difference._comparison.baseline: difference.baseline_report, difference.name: difference.report}
