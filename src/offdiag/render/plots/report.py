"""The plots of one model's report."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from offdiag.errors import InputError
from offdiag.metrics import lookup, selection
from offdiag.render.plots import choices, curves, errors
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import short
from offdiag.render.plots.sweep import MOST_METRICS, sweep_lines
from offdiag.results.report import Report


def default_kind(report: Report) -> str:
    if not report._sample.predicts:
        return "roc"
    return "outcomes" if report.task == "multilabel" else "confusion"


def headline(report: Report, canvas: Canvas, *, metrics: Any = None) -> None:
    names = choices.several("metrics", choices.leading(report._sample) if metrics is None else metrics)
    series = {"": [report[name] for name in names]}
    dot_rows(canvas, list(map(choices.with_direction, names)), series)
    canvas.ax.set_xlabel("Value")
    canvas.heading("Metrics", choices.rows_note(report), interval_note(report.level, series))


def classes(
    report: Report, canvas: Canvas, *, metrics: Any = None, most: int | None = None, labels: Any = None
) -> None:
    found = choices.class_metrics(
        selection.table_metrics(report._sample) if metrics is None else metrics, report._sample
    )
    size, note = report._sample.classes.real, None
    if labels is not None:
        chosen = choices.named_classes(report, labels, most)
    elif size <= (most := choices.count("most", choices.ROWS_SHOWN if most is None else most)):
        chosen = list(range(size))
    else:
        chosen = choices.worst_classes(report, found[-1], most)
        note = f"The {len(chosen)} worst of {choices.of_all(report)} by {found[-1].name}."
    series = {metric.name: [report._analysis.estimate(metric, at) for at in chosen] for metric in found}
    dot_rows(canvas, choices.names_with_support(report, chosen), series)
    canvas.ax.set_xlabel("Value" if len(series) > 1 else choices.with_direction(found[0].name))
    canvas.heading(
        f"Metrics of each {choices.noun(report)}",
        choices.rows_note(report),
        note,
        interval_note(report.level, series),
    )


def slices(
    report: Report, canvas: Canvas, *, metric: str | None = None, label: Any = None, most: int = choices.ROWS_SHOWN
) -> None:
    metric = choices.leading(report._sample)[0] if metric is None else metric
    whole, parts = report.estimate(metric, label), report.slices
    estimates = {key: part.estimate(metric, label) for key, part in parts.items()}
    # The test behind `worse` is of accuracy, and says nothing of another metric.
    worse = parts.worse if metric == "accuracy" else {}
    keys = choices.worst_slices(estimates, metric, worse, choices.count("most", most))
    names = choices.slice_names({key: parts[key].n for key in keys})
    series = {"": [estimates[key] for key in keys]}
    dot_rows(canvas, names, series, remarks={("", row): "worse" for row, key in enumerate(keys) if key in worse})
    canvas.ax.axvline(whole.value, **curves.GUIDE)
    of_class = "" if label is None else f" of {short(report._sample.classes.name(report._sample.classes.find(label)))}"
    canvas.ax.set_xlabel(choices.with_direction(metric))
    canvas.heading(
        f"{metric}{of_class} by {short(', '.join(parts.columns))}",
        f"The {len(keys)} worst of {len(parts):,}." if len(keys) < len(parts) else None,
        f"The dashed line is for all rows, {whole.value:.3f}." if whole.value == whole.value else None,
        interval_note(report.level, series),
        "Worse: lower than the other rows by more than noise." if worse else None,
    )


def roc(report: Report, canvas: Canvas, *, labels: Any = None, most: int | None = None) -> None:
    curves.ranking("roc", {"": report}, canvas, *curves.classes_drawn(report, labels, most, "roc_auc"))


def pr(report: Report, canvas: Canvas, *, labels: Any = None, most: int | None = None) -> None:
    curves.ranking("pr", {"": report}, canvas, *curves.classes_drawn(report, labels, most, "average_precision"))


def reliability(report: Report, canvas: Canvas, *, bins: int = 10) -> None:
    curves.reliability({"": report}, canvas, bins)


def coverage(report: Report, canvas: Canvas) -> None:
    curves.coverage({"": report}, canvas)


def threshold(report: Report, canvas: Canvas, *, metrics: Any = None, label: Any = None) -> None:
    if reason := selection.obstacle(lookup("roc_auc"), report._sample):
        raise InputError(f"The threshold plot {reason}.")
    if metrics is not None or label is not None or report.positive is not None:
        index = choices.one_class(report, label)
        names = choices.several("metrics", selection.TABLE_METRICS if metrics is None else metrics, MOST_METRICS)
        canvas.axes().set_ylabel("Value")
        canvas.legend(zip(names, sweep_lines(report, canvas, index, names), strict=True))
        subject = short(report._sample.classes.name(index))
        canvas.heading(
            "Metrics against the threshold",
            choices.rows_note(report),
            f"Predicting {subject}, against the rest, where its score is at least the threshold.",
        )
        return
    chosen, note = curves.classes_drawn(report, None, None, "average_precision")
    canvas.axes().set_ylabel("f1")
    lines = [sweep_lines(report, canvas, at, ["f1"], turn)[0] for turn, at in enumerate(chosen)]
    canvas.legend(zip(choices.class_names(report, chosen), lines, strict=True))
    canvas.heading("f1 against the threshold", choices.rows_note(report), "Each class against the rest.", note)


KINDS: dict[str, Callable[..., None]] = {
    "confusion": errors.confusion,
    "confusions": errors.confusions,
    "outcomes": errors.outcomes,
    "classes": classes,
    "metrics": headline,
    "slices": slices,
    "roc": roc,
    "pr": pr,
    "reliability": reliability,
    "threshold": threshold,
    "coverage": coverage,
}
