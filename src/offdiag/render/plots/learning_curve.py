"""Metrics against the number of training rows."""

from __future__ import annotations

from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.trends import Line, chosen_lines, draw_lines
from offdiag.results.learning_curve import LearningCurve, own_name
from offdiag.results.readings import is_loss


def sizes(curve: LearningCurve, canvas: Canvas, *, metric: str | None = None) -> None:
    lines = [Line(name, split, curve.sizes, y) for split, own in curve.splits.items() for name, y in own.items()]
    lines = chosen_lines(lines, metric and own_name(curve, metric), set(filter(is_loss, curve.validation)))
    draw_lines(canvas, lines, "Learning curve", "training rows", [curve.level])


KINDS = {"learning_curve": sizes}
