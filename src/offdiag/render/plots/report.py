"""The plots of one model's report."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from offdiag.errors import InputError
from offdiag.render.plots import choices, curves, errors, runs
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.periods import periods
from offdiag.render.plots.style import short
from offdiag.render.plots.sweep import MOST_METRICS, sweep_lines
from offdiag.results import tables
from offdiag.results.curves import AREAS
from offdiag.results.facts import Facts
from offdiag.results.lookup import obstacle, per_class_metric
from offdiag.results.report import Report
from offdiag.results.slices import periods_in
from offdiag.results.worst import worst_classes


def default_kind(report: Report) -> str:
    facts = Facts(report)
    if facts.sliced and periods_in(report.slices):
        return "periods"
    if not facts.class_count:
        return "slices" if facts.sliced else "metrics"
    if not facts.predicts:
        return "runs" if report.runs else "roc"
    return "confusion" if facts.has_class_matrix else "outcomes"


def headline(report: Report, canvas: Canvas, *, metrics: Any = None) -> None:
    names = choices.several("metrics", tables.leading_metrics(report) if metrics is None else metrics)
    series = {"": [report[name] for name in names]}
    dot_rows(canvas, list(map(choices.with_direction, names)), series)
    canvas.ax.set_xlabel("Value")
    canvas.heading("Metrics", choices.rows_note(Facts(report)), interval_note(report.level, series))


def classes(
    report: Report, canvas: Canvas, *, metrics: Any = None, most: int | None = None, labels: Any = None
) -> None:
    asked = choices.several("metrics", tables.class_metrics(report) if metrics is None else metrics, MOST_METRICS)
    facts, names = Facts(report), [per_class_metric(report, name) for name in asked]
    chosen, picked = choices.classes_shown(facts, labels, most, partial(worst_classes, report, names[-1]))
    table = tables.class_table(report, chosen, names)
    dot_rows(canvas, choices.names_with_sizes(table), table.estimates)
    canvas.ax.set_xlabel("Value" if len(table.estimates) > 1 else choices.with_direction(names[0]))
    canvas.heading(
        f"Metrics of each {facts.noun}",
        choices.rows_note(facts),
        f"The {len(chosen)} worst of {facts.all_classes} by {names[-1]}." if picked else None,
        interval_note(report.level, table.estimates),
    )


def slices(
    report: Report, canvas: Canvas, *, metric: str | None = None, label: Any = None, most: int = choices.ROWS_SHOWN
) -> None:
    metric = (tables.chosen_metric(report) or tables.leading_metrics(report)[0]) if metric is None else metric
    facts, whole, parts = Facts(report), report.estimate(metric, label), report.slices
    worse = tables.marks_for(report, metric, label)
    keys = choices.slices_shown(parts, metric, most, worse, label)
    table = tables.slice_table(parts, keys, [metric], label)
    remarks = {(metric, row): worse[key] for row, key in enumerate(keys) if key in worse}
    dot_rows(canvas, choices.names_with_sizes(table), table.estimates, remarks=remarks)
    canvas.ax.axvline(whole.value, **curves.GUIDE)
    of_class = "" if label is None else f" of {choices.class_name(facts, facts.position_of(label))}"
    canvas.ax.set_xlabel(choices.with_direction(metric))
    canvas.heading(
        f"{metric}{of_class} by {short(', '.join(parts.columns))}",
        f"The {len(keys)} worst of {len(parts):,}." if len(keys) < len(parts) else None,
        f"The dashed line is for all rows, {whole.value:.3f}." if whole.value == whole.value else None,
        interval_note(report.level, table.estimates),
        "Worse: behind the other rows by more than noise." if worse else None,
    )


def _ranking(kind: str, report: Report, canvas: Canvas, *, labels: Any = None, most: int | None = None) -> None:
    curves.ranking(kind, {"": report}, canvas, *curves.classes_drawn(report, labels, most, AREAS[kind]))


def reliability(report: Report, canvas: Canvas, *, bins: int = 10) -> None:
    curves.reliability({"": report}, canvas, bins)


def coverage(report: Report, canvas: Canvas) -> None:
    curves.coverage({"": report}, canvas)


def threshold(report: Report, canvas: Canvas, *, metrics: Any = None, label: Any = None) -> None:
    if reason := obstacle(report, "roc_auc"):
        raise InputError(f"The threshold plot {reason}.")
    facts = Facts(report)
    if metrics is not None or label is not None or report.positive is not None:
        index = choices.one_class(report, label)
        names = choices.several("metrics", ["precision", "recall", "f1"] if metrics is None else metrics, MOST_METRICS)
        canvas.axes().set_ylabel("Value")
        canvas.legend(zip(names, sweep_lines(report, canvas, index, names), strict=True))
        canvas.heading(
            "Metrics against the threshold",
            choices.rows_note(facts),
            f"Predicting {choices.class_name(facts, index)}, against the rest, "
            "where its score is at least the threshold.",
        )
        return
    chosen, note = curves.classes_drawn(report, None, None, "average_precision")
    canvas.axes().set_ylabel("f1")
    lines = [sweep_lines(report, canvas, at, ["f1"], turn)[0] for turn, at in enumerate(chosen)]
    canvas.legend(zip(choices.class_names(facts, chosen), lines, strict=True))
    canvas.heading("f1 against the threshold", choices.rows_note(facts), "Each class against the rest.", note)


KINDS: dict[str, Callable[..., None]] = {
    "confusion": errors.confusion,
    "confusions": errors.confusions,
    "outcomes": errors.outcome_bars,
    "classes": classes,
    "metrics": headline,
    "slices": slices,
    "periods": periods,
    "runs": runs.of_report,
    "roc": partial(_ranking, "roc"),
    "pr": partial(_ranking, "pr"),
    "reliability": reliability,
    "threshold": threshold,
    "coverage": coverage,
}
