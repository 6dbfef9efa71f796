"""Metrics against the threshold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D

from offdiag.errors import InputError
from offdiag.metrics import lookup
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.style import line_style
from offdiag.render.plots.thinning import thinned
from offdiag.results.curves import ranking_curve
from offdiag.results.report import Report
from offdiag.thresholds.choosing import _goal as goal_for
from offdiag.thresholds.goals import YOUDEN, Goal, Points

MOST_METRICS = 6


def sweep_lines(report: Report, canvas: Canvas, index: int, metrics: Sequence[str], turn: int = 0) -> list[Line2D]:
    """A line for each metric, of one class against the rest. `turn` counts the lines already there."""
    curve = ranking_curve(report.analysis, "threshold", index)
    points = Points(curve["tp"], curve["fp"], curve["tp"][-1], curve["fp"][-1])
    lines = []
    for at, metric in enumerate(metrics, turn):
        # Thresholds fall, and a value holds down to the next score.
        x, y = thinned(curve["threshold"], _goal(report, index, metric).values(metric, points))
        lines += canvas.ax.plot(x, y, ds="steps-post", marker="o" * (len(x) <= 30), markersize=3.5, **line_style(at))
    model = report.sample.layout.models[report.sample.models[0]]
    # Logits that compete within a row are ranked as probabilities.
    if model.kind == "proba" or (model.kind == "logits" and len(model.columns) > 1 and report.task != "multilabel"):
        canvas.ax.set(xlabel="Threshold on the probability", xlim=(-0.015, 1.015))
    else:
        canvas.ax.set_xlabel(f"Threshold on the {'logit' if model.kind == 'logits' else 'score'}")
    return lines


def _goal(report: Report, index: int, name: str) -> Goal:
    """What turns the class's 2x2 matrices into the metric."""
    metric, classes = None if name == YOUDEN else lookup(name), report.sample.classes
    if report.task == "multilabel" or (index == classes.positive and classes.real > 1):
        return goal_for(report, name, None)
    if metric and (metric.option or metric.class_average):
        raise InputError(f"{name} has no value for one class against the rest. Name a metric such as f1 or mcc.")
    return Goal(name, (), None, np.ones(2), np.ones(2))
