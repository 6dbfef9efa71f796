"""Metrics against the epoch."""

from __future__ import annotations

import math
from dataclasses import replace

from offdiag.errors import InputError
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.trends import Line, chosen_lines, draw_lines
from offdiag.results.history import Entry, History, entries_of, held_out


def epochs(history: History, canvas: Canvas, *, metric: str | None = None) -> None:
    if not history:
        raise InputError("The history is empty, so there is nothing to plot.")
    points: dict[tuple[str | None, str, str], list[Entry]] = {}
    for entry in entries_of(history):
        for name in entry.metrics:
            points.setdefault((entry.run, name, entry.split), []).append(entry)
    lines = [
        Line(name, split, [entry.epoch for entry in own], [entry.metrics[name] for entry in own], run)
        for (run, name, split), own in points.items()
    ]
    lines = chosen_lines(lines, metric, {name for entry in entries_of(history) for name in entry.losses})
    levels = {entry.level for entry in entries_of(history)}
    draw_lines(canvas, [_ringed(line, history) for line in lines], "Training history", "epoch", levels)


def _ringed(line: Line, history: History) -> Line:
    if line.split not in held_out(history, line.run) or all(math.isnan(y.value) for y in line.y):
        return line
    return replace(line, best=line.x.index(history.best(line.metric, split=line.split, run=line.run).epoch))


KINDS = {"history": epochs}
