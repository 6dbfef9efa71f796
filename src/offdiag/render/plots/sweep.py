"""Metrics against the threshold."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.lines import Line2D

from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.style import line_style
from offdiag.render.plots.thinning import thinned
from offdiag.results.facts import Facts
from offdiag.results.report import Report
from offdiag.results.sweeps import metric_sweep

MOST_METRICS = 6


def sweep_lines(report: Report, canvas: Canvas, index: int, metrics: Sequence[str], turn: int = 0) -> list[Line2D]:
    """A line for each metric, of one class against the rest. `turn` counts the lines already there."""
    thresholds, columns = metric_sweep(report, index, metrics)
    lines = []
    for at, values in enumerate(columns, turn):
        # Thresholds fall, and a value holds down to the next score.
        x, y = thinned(thresholds, values)
        lines += canvas.ax.plot(x, y, ds="steps-post", marker="o" * (len(x) <= 30), markersize=3.5, **line_style(at))
    kind = Facts(report).score_kind
    if kind == "proba":
        canvas.ax.set(xlabel="Threshold on the probability", xlim=(-0.015, 1.015))
    else:
        canvas.ax.set_xlabel(f"Threshold on the {'log-odds' if kind == 'logits' else 'score'}")
    return lines
