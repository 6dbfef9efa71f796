"""One metric along a column that `by_bins` has cut: over time with any change marked, or from bin to bin."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from offdiag.errors import InputError, option
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import interval_note
from offdiag.render.plots.style import BLUE, GREY, RED, plain_numbers, short
from offdiag.results.change import Change
from offdiag.results.periods import Bins, Periods, Watched
from offdiag.results.report import Report
from offdiag.results.slices import bins_in

MOST_MARKED = 120
# The characters of tick labels that fit along the axis.
ROOM = 80


def periods(report: Report, canvas: Canvas, *, metric: str | None = None, label: Any = None) -> None:
    bins = bins_in(report.slices)
    if bins is None or not bins.keys:
        raise InputError(
            f"The periods plot needs rows in periods or bins. Pass {option('by')} and {option('by_bins')}."
        )
    watched = bins.watched
    if metric is not None or label is not None:
        watched = Watched(metric or watched.metric, label)
    estimates, places = bins.estimates(watched), np.array(list(bins.keys))
    ax = canvas.axes(7.2, 3.4, grid="y")
    _line(ax, places, np.array([(x.value, x.low, x.high) for x in estimates]))
    _ticks(ax, bins)
    plain_numbers(ax.yaxis)
    ax.set(xlabel=bins.period or short(bins.column), ylabel=choices.with_direction(watched.metric))
    conclusion = None
    if isinstance(bins, Periods):
        conclusion = bins.conclusion
        for change in bins.changes:
            # Each value is a mean that runs on past any later change.
            _mark(ax, bins, change, with_values=watched == bins.watched and len(bins.changes) == 1)
    title = f"{short(bins.name(watched), 60)} by {bins.period or short(bins.column)}"
    note = interval_note(report.level, {"": estimates})
    canvas.heading(
        title, conclusion, note and note.replace("Lines are", "Bands hold") if len(places) > MOST_MARKED else note
    )


def _line(ax: Axes, places: Any, numbers: Any) -> None:
    """A NaN between two places that are not neighbours breaks the line there."""
    gaps = (np.diff(places) > 1).nonzero()[0] + 1
    across, (values, lows, highs) = np.insert(places * 1.0, gaps, np.nan), np.insert(numbers, gaps, np.nan, axis=0).T
    absent = np.isnan(np.pad(values, 1, constant_values=np.nan))
    # Neither a line nor a band would show a point that has no neighbour.
    alone = absent[:-2] & absent[2:] | (len(places) <= MOST_MARKED)
    ax.plot(across, values, color=BLUE, linewidth=1.2, marker="o", markersize=3, markevery=alone.tolist())
    ax.vlines(across[alone], lows[alone], highs[alone], color=BLUE, alpha=0.35, linewidth=1.2)
    if len(places) > MOST_MARKED:
        ax.fill_between(across, lows, highs, color=BLUE, alpha=0.15, linewidth=0)


def _ticks(ax: Axes, bins: Bins) -> None:
    first, last = min(bins.keys), max(bins.keys)
    fitting = max(2, ROOM // (max(map(len, bins.keys.values())) + 3))
    places = range(first, last + 1, math.ceil((last + 1 - first) / fitting))
    ax.set_xticks(list(places), list(map(bins.key_at, places)))
    ax.set_xlim(first - 0.5 - (last - first) / 80, last + 0.5 + (last - first) / 80)


def _mark(ax: Axes, bins: Bins, change: Change, *, with_values: bool) -> None:
    place_of, colour = {key: place for place, key in bins.keys.items()}, RED if change.worse else GREY
    first, last = min(bins.keys) - 0.5, max(bins.keys) + 0.5
    start, end = place_of[change.start] - 0.5, last if change.end is None else place_of[change.end] + 0.5
    ax.axvspan(start, end, color=colour, alpha=0.1, linewidth=0)
    ax.axvline(start, color=colour, linewidth=1)
    levels = (change.before, first, start, GREY), (change.after, start, end, colour), (change.since, end, last, GREY)
    for estimate, left, right, own in levels if with_values else ():
        if estimate is not None:
            ax.hlines(estimate.value, left, right, color=own, linewidth=1.2, linestyles="dashed", zorder=3)
