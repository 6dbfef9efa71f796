"""Metrics as lines with interval bands, against epochs or training rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from offdiag.errors import InputError, quoted, suggestion
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.style import COLOURS, DASHES, line_style, plain_numbers, short, short_by_name
from offdiag.results import Estimate
from offdiag.results.facts import percent
from offdiag.results.history import is_training
from offdiag.results.readings import as_named_in

MOST_MARKED = 30


@dataclass(frozen=True)
class Line:
    metric: str
    split: str
    x: Sequence[float]
    y: Sequence[Estimate]
    run: str | None = None
    # The position in `x` of a point to ring.
    best: int | None = None


def chosen_lines(lines: Sequence[Line], metric: str | None, losses: Collection[str]) -> list[Line]:
    """Those of one metric; by default also of the next ones that share its scale, while they stay legible."""
    names = list(dict.fromkeys(line.metric for line in lines))
    metric = metric and as_named_in(names, metric)
    if metric is not None and metric not in names:
        raise InputError(f"There is no metric {quoted(metric)} to plot. {suggestion(metric, names)}")
    first = metric or names[0]
    shown = [first]
    if metric is None and first not in losses and len({line.run for line in lines}) == 1:
        bounded = [name for name in names if all(not abs(y.value) > 1 for x in lines if x.metric == name for y in x.y)]
        fitting = len(COLOURS) // len({line.split for line in lines})
        shown = [name for name in bounded if name not in losses][: max(1, fitting)] if first in bounded else shown
    return [line for line in lines if line.metric in shown]


def draw_lines(canvas: Canvas, lines: Sequence[Line], title: str, across: str, levels: Collection[float]) -> None:
    ax = canvas.axes()
    metrics = list(dict.fromkeys(line.metric for line in lines))
    groups = list(dict.fromkeys((line.run, line.metric) for line in lines))
    # Training comes last, so that the solid line is the one that counts.
    splits = sorted({line.split for line in lines}, key=lambda name: (is_training(name), name))
    brief = short_by_name((part for line in lines for part in (line.run, line.metric, line.split) if part), 24)
    entries = []
    for line in lines:
        group, split = groups.index((line.run, line.metric)), splits.index(line.split)
        style = line_style(split if len(groups) == 1 else group)
        style |= {"linestyle": DASHES[split % len(DASHES)]} if len(splits) > 1 else {}
        values, lows, highs = zip(*((y.value, y.low, y.high) for y in line.y), strict=True)
        ax.plot(line.x, values, marker="o" if len(line.x) <= MOST_MARKED else "", markersize=3, **style)
        if len(line.x) > 1:
            ax.fill_between(line.x, lows, highs, color=style["color"], alpha=0.15, linewidth=0)
        else:
            ax.vlines(line.x, lows, highs, color=style["color"], alpha=0.4)
        if line.best is not None:
            ring = {"facecolors": "none", "edgecolors": style["color"], "linewidths": 1.4}
            ax.scatter(line.x[line.best], values[line.best], 90, zorder=3, **ring)
        name = [line.run, line.metric if len(metrics) > 1 else None, line.split]
        entries.append((", ".join(brief[part] for part in name if part), Line2D([], [], **style)))
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    ax.set(xlabel=across, ylabel=short(metrics[0]) if len(metrics) == 1 else "value")
    banded = any(y.method for line in lines for y in line.y)
    canvas.heading(
        title,
        f"Bands hold {' or '.join(map(percent, sorted(levels)))} intervals." if banded else None,
        "A ring marks the best epoch." if any(line.best is not None for line in lines) else None,
    )
    canvas.legend(entries)
