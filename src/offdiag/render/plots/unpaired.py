"""The plots of a comparison on different rows."""

from __future__ import annotations

import math
from collections.abc import Callable

from offdiag.errors import InputError
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import Series, dot_rows, interval_note
from offdiag.render.plots.style import short_by_name, short_names
from offdiag.results import Estimate
from offdiag.results.unpaired import UnpairedComparison
from offdiag.results.unpaired_tables import class_changes

MOST_CLASSES = 20


def headline(comparison: UnpairedComparison, canvas: Canvas) -> None:
    metrics = list(dict.fromkeys(metric for own in comparison.differences.values() for metric in own.headline))
    series: dict[str, list[Estimate | None]] = {}
    short = short_by_name(comparison.reports)
    for name, own in comparison.differences.items():
        series[short[name]] = [own.headline.get(metric) for metric in metrics]
        left = [own.at_same_mix(metric) if metric in own.headline else None for metric in metrics]
        if any(each is not None and not math.isnan(each.value) for each in left):
            series[f"{short[name]}, at the same mix of classes"] = left
    _draw(comparison, canvas, list(map(choices.with_direction, metrics)), series, "")


def classes(comparison: UnpairedComparison, canvas: Canvas) -> None:
    short = short_by_name(comparison.reports)
    each = {short[name]: class_changes(own, MOST_CLASSES)[0] for name, own in comparison.differences.items()}
    changes = {name: {row.name: row.change for row in rows} for name, rows in each.items()}
    if not (names := list(dict.fromkeys(name for own in changes.values() for name in own))):
        raise InputError("The plot of classes shows their recall, which needs predictions on both sides.")
    series = {name: list(map(own.get, names)) for name, own in changes.items()}
    _draw(comparison, canvas, short_names(names), series, ": recall of each class")


def _draw(comparison: UnpairedComparison, canvas: Canvas, names: list[str], series: Series, subject: str) -> None:
    dot_rows(canvas, names, series, signed=True)
    canvas.ax.set_xlabel("Difference")
    baseline = short_by_name(comparison.reports)[comparison.baseline]
    canvas.heading(f"Change from {baseline}{subject}", interval_note(comparison.level, series))


KINDS: dict[str, Callable[..., None]] = {"headline": headline, "classes": classes}
