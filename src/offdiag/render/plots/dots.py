"""Estimates as dots with their intervals, a row for each name."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from offdiag.render.numbers import digits_for, with_interval
from offdiag.render.plots.canvas import POINTS, Canvas
from offdiag.render.plots.style import COLOURS, FAINT, GREY, MARKERS, SMALL, TEXT
from offdiag.results import Estimate
from offdiag.results.facts import percent

# With more dots than this, writing each one's figures would make the plot too tall.
MOST_WRITTEN = 45
# By name, an estimate for each row; None where that series has none.
Series = Mapping[str, Sequence[Estimate | None]]
# By series and row, a word to follow that dot's figures.
Remarks = Mapping[tuple[str, int], str]


def dot_rows(
    canvas: Canvas, names: Sequence[str], series: Series, *, signed: bool = False, remarks: Remarks | None = None
) -> None:
    """`signed` is for differences."""
    written = len(names) * len(series) <= MOST_WRITTEN or bool(remarks)
    row_points = 12.5 * len(series) + 8 if written else 6 * len(series) + 9
    ax = canvas.axes(5.2, max(1.2, len(names) * row_points / POINTS), grid="x")
    scale = min(1.0, canvas.room[1] / len(names) / row_points)
    step = (12.5 if written else 6) / row_points
    digits = digits_for([x for estimates in series.values() for x in estimates if x is not None])
    handles = []
    # A line with an infinite end would not be drawn at all.
    ends = [end for own in series.values() for x in own if x is not None for end in (x.low, x.value, x.high)]
    finite = [end for end in ends if math.isfinite(end)] or [0.0]
    beyond = 0.1 * (max(finite) - min(finite))
    for at, (name, estimates) in enumerate(series.items()):
        colour = COLOURS[at % len(COLOURS)]
        rows = np.arange(len(names)) + (at - (len(series) - 1) / 2) * step
        values = [math.nan if x is None else x.value for x in estimates]
        marker = MARKERS[at % len(MARKERS)]
        handles += ax.plot(values, rows, marker, color=colour, markersize=4.8 * max(scale, 0.6), zorder=3)
        for row, (y, x) in enumerate(zip(rows.tolist(), estimates, strict=True)):
            if x is None:
                continue
            if x.method:
                span = np.clip([x.low, x.high], min(finite) - beyond, max(finite) + beyond)
                ax.add_line(Line2D(span, [y, y], color=colour, lw=1.5, ls="-" if x.reliable else ":"))
            elif math.isnan(x.value):
                place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center_baseline"}
                ax.text(0.01, y, "undefined", fontsize=6.5, color=colour, **place)
            if written:
                figures = f"{with_interval(x, digits, signed=signed)}  {(remarks or {}).get((name, row), '')}"
                write_beside(canvas, y, figures.rstrip(), SMALL * min(1.0, scale * 1.3))
    if signed:
        ax.axvline(0, color=GREY, linewidth=1)
    if len(series) > 1:
        for row in range(1, len(names)):
            ax.axhline(row - 0.5, color=FAINT, linewidth=0.7)
        canvas.legend(zip(series, handles, strict=True))
    ax.autoscale(axis="x")
    ax.locator_params(axis="x", nbins=max(3, min(8, int(canvas.room[0] / 52))))
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    name_rows(canvas, names)


def write_beside(canvas: Canvas, row: float, text: str, size: float) -> None:
    canvas.ax.text(1.02, row, text, transform=canvas.ax.get_yaxis_transform(), va="center_baseline", fontsize=size)


def name_rows(canvas: Canvas, names: Sequence[str]) -> None:
    """Name rows 0, 1, 2 and so on from the top."""
    ax = canvas.ax
    ax.set_yticks(range(len(names)), names, fontsize=min(TEXT, 0.85 * canvas.room[1] / len(names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)


def interval_note(level: float, series: Series) -> str | None:
    """What the lines mean, if there are any."""
    drawn = [x for estimates in series.values() for x in estimates if x is not None and x.method]
    doubt = "" if all(x.reliable for x in drawn) else "; dotted ones are not reliable"
    return f"Lines are {percent(level)} intervals{doubt}." if drawn else None
