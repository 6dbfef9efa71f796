"""Metrics against the threshold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.metrics import lookup, selection
from offdiag.metrics.operating import YOUDEN, Points, TwoByTwo
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.style import line_style
from offdiag.render.plots.thinning import thinned
from offdiag.results.curves import ranking_curve
from offdiag.results.report import Report

MOST_METRICS = 6


def sweep_lines(report: Report, canvas: Canvas, index: int, metrics: Sequence[str], turn: int = 0) -> list[Line2D]:
    """A line for each metric, of one class against the rest. `turn` counts the lines already there."""
    curve = ranking_curve(report._analysis, "threshold", index)
    points = Points(curve["tp"], curve["fp"], curve["tp"][-1], curve["fp"][-1])
    lines = []
    for at, metric in enumerate(metrics, turn):
        # Thresholds fall, and a value holds down to the next score.
        x, y = thinned(curve["threshold"], _values(report, index, metric, points))
        lines += canvas.ax.plot(x, y, ds="steps-post", marker="o" * (len(x) <= 30), markersize=3.5, **line_style(at))
    model = report._sample.layout.models[report._sample.models[0]]
    if model.kind == "proba":
        canvas.ax.set(xlabel="Threshold on the probability", xlim=(-0.015, 1.015))
    else:
        canvas.ax.set_xlabel(f"Threshold on the {'log-odds' if model.kind == 'logits' else 'score'}")
    return lines


def _values(report: Report, index: int, name: str, points: Points) -> Array:
    metric = None if name == YOUDEN else lookup(name)
    if metric and metric.option:
        selection.supported(name, report._sample)
    if report.task == "multilabel" or (index == report._sample.classes.positive and points.negatives):
        return TwoByTwo.of(report._analysis.cells).values(name, points)
    if metric and (metric.option or metric.class_average):
        raise InputError(f"{name} has no value for one class against the rest. Name a metric such as f1 or mcc.")
    return TwoByTwo(None, np.ones(2), np.ones(2)).values(name, points)
