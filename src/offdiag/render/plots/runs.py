"""Each run's value, beside the mean and its interval."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from offdiag.errors import InputError, option
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import GREY, short_names
from offdiag.results.comparison import Comparison
from offdiag.results.facts import Facts
from offdiag.results.report import Report
from offdiag.results.runs import Runs

# How far above its row's line a run is marked.
LIFT = 0.24
# More would lie too far apart on one axis for the runs to be told apart.
METRICS_SHOWN = 3


def of_report(report: Report, canvas: Canvas, *, metrics: Any = None) -> None:
    runs = _runs_of(report)
    names = choices.several("metrics", runs.metrics[:METRICS_SHOWN] if metrics is None else metrics)
    _draw(canvas, {choices.with_direction(name): (report, name) for name in names}, "Value", f"The {len(runs)} runs")


def of_comparison(comparison: Comparison, canvas: Canvas, *, metric: str | None = None, models: Any = None) -> None:
    rivals = choices.several("models", comparison.differences if models is None else models)
    differences = [comparison[name] for name in dict.fromkeys(rivals)]
    metric = metric or differences[0].metric
    reports = {comparison.baseline: differences[0].baseline_report} | {own.name: own.report for own in differences}
    rows = {name: (report, metric) for name, report in zip(short_names(reports), reports.values(), strict=True)}
    _draw(canvas, rows, choices.with_direction(metric), "Each model's runs")


def _runs_of(report: Report) -> Runs:
    if report.runs is None:
        raise InputError(f"This plot needs several runs. Pass {option('run')}.")
    return report.runs


def _draw(canvas: Canvas, rows: Mapping[str, tuple[Report, str]], axis: str, title: str) -> None:
    """Each row is one metric of one report."""
    each_run = [list(_runs_of(report).values(metric).values()) for report, metric in rows.values()]
    series = {"": [report[metric] for report, metric in rows.values()]}
    dot_rows(canvas, list(rows), series)
    for row, values in enumerate(each_run):
        canvas.ax.plot(values, [row - LIFT] * len(values), "|", color=GREY, markersize=5.5)
    canvas.ax.set_xlabel(axis)
    first, _ = next(iter(rows.values()))
    marks = "Each tick is a run, and the dot is their mean."
    canvas.heading(title, choices.rows_note(Facts(first)), marks, interval_note(first.level, series))
