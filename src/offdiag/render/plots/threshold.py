"""The plots of a threshold choice."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from offdiag.errors import InputError, quoted
from offdiag.render.documents.threshold import CORRECTED, aim, assurances
from offdiag.render.numbers import with_interval
from offdiag.render.plots import choices, curves
from offdiag.render.plots import report as report_plots
from offdiag.render.plots.canvas import POINTS, Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import COLOURS, short_names
from offdiag.render.plots.sweep import MOST_METRICS, sweep_lines
from offdiag.results.facts import Facts, percent
from offdiag.results.readings import as_named_in
from offdiag.results.threshold import Cut, ThresholdChoice


def threshold(choice: ThresholdChoice, canvas: Canvas, *, metrics: Any = None, label: Any = None) -> None:
    report, facts = choice.report, Facts(choice.report)
    spread = f", with {percent(report.level)} intervals" if facts.interval else ""
    dots = f"Lines are for these rows. Dots are what to expect on new data{spread}."
    if len(choice.cuts) > 1 and label is None and metrics is None:
        _each_label(choice, canvas, dots)
        return
    index = choices.one_class(report, choice.cuts[0].label if label is None and len(choice.cuts) == 1 else label)
    cut = next((cut for cut in choice.cuts if facts.position_of(cut.label) == index), None)
    if cut is None or not math.isfinite(cut.threshold):
        raise InputError(f"No threshold was chosen for {quoted(label)}.")
    leading = list(dict.fromkeys([choice.goal, *choice.constrained, "precision", "recall"]))
    names = choices.several("metrics", leading[:MOST_METRICS] if metrics is None else metrics, MOST_METRICS)
    names = [as_named_in(cut.expected, name) for name in names]
    canvas.axes().set_ylabel("Value")
    lines = sweep_lines(report, canvas, index, names)
    entries = []
    for at, (name, line) in enumerate(zip(names, lines, strict=True)):
        if name in cut.expected:
            _mark(canvas, cut, name, line, aside=3.5 * ((at + 1) // 2) * (-1) ** at)
        entries.append((f"{name} {with_interval(cut.expected[name])}" if name in cut.expected else name, line))
    chosen = canvas.ax.axvline(cut.threshold, **curves.GUIDE)
    canvas.legend([*entries, ("chosen threshold", chosen)])
    canvas.heading(
        f"Threshold {cut.threshold!r} gives {aim(choice)}",
        f"Predicting {choices.class_name(facts, index)} where its score is at least the threshold.",
        dots,
        *assurances(choice),
    )


def _each_label(choice: ThresholdChoice, canvas: Canvas, dots: str) -> None:
    report, facts = choice.report, Facts(choice.report)
    useful = [cut for cut in choice.cuts if math.isfinite(cut.threshold)]
    if not useful:
        raise InputError("No label has a threshold that does better than chance, so there is none to plot.")
    cuts = useful if len(useful) <= curves.ALL_DRAWN else useful[: len(COLOURS)]
    canvas.axes().set_ylabel(choice.goal)
    positions = [facts.position_of(cut.label) for cut in cuts]
    lines = [sweep_lines(report, canvas, at, [choice.goal], turn)[0] for turn, at in enumerate(positions)]
    for cut, line in zip(cuts, lines, strict=True):
        _mark(canvas, cut, choice.goal, line)
    names = short_names(cut.name for cut in cuts)
    canvas.legend((f"{name}: {cut.threshold!r}", line) for name, cut, line in zip(names, cuts, lines, strict=True))
    part = f"{len(cuts)} of {facts.all_classes}; label= picks another." * (len(cuts) < len(choice.cuts))
    canvas.heading(f"A threshold for each label, for {aim(choice)}", dots, part, *assurances(choice))


def _mark(canvas: Canvas, cut: Cut, metric: str, line: Line2D, aside: float = 0) -> None:
    """The expected value. It lies so many points `aside`, where intervals at one threshold would hide each other."""
    ax, x, colour = canvas.ax, cut.expected[metric], line.get_color()
    marks = ax.plot([cut.threshold] * 2, [x.low, x.high], color=colour, marker="_", markersize=4, lw=1.3, zorder=3)
    marks += ax.plot(cut.threshold, x.value, "o", color=colour, markeredgecolor="white", markersize=7, zorder=4)
    for mark in marks:
        mark.set_transform(ax.transData + ScaledTranslation(aside / POINTS, 0, ax.figure.dpi_scale_trans))


def expected(choice: ThresholdChoice, canvas: Canvas, *, most: int = choices.ROWS_SHOWN) -> None:
    most, note = choices.count("most", most), None
    if len(choice.cuts) == 1:
        cut = choice.cuts[0]
        names = list(cut.expected)[:most]
        series = {
            "on these rows": [cut.measured[name] for name in names],
            "expected on new data": [cut.expected[name] for name in names],
        }
        title = f"At the threshold {cut.threshold!r}"
    else:
        cuts, title = choice.cuts[:most], "Expected on new data, at each label's threshold"
        names = short_names(cut.name for cut in cuts)
        series = {x: [cut.expected[x] for cut in cuts] for x in (choice.goal, "precision", "recall")}
        note = f"The first {most} of {Facts(choice.report).all_classes}." if most < len(choice.cuts) else None
    dot_rows(canvas, names, series)
    canvas.ax.set_xlabel("Value")
    canvas.heading(title, CORRECTED, note, interval_note(choice.report.level, series))


def _of_report(plot: Callable[..., None]) -> Callable[..., None]:
    @wraps(plot)
    def at_threshold(choice: ThresholdChoice, canvas: Canvas, **options: Any) -> None:
        plot(choice.report, canvas, **options)

    return at_threshold


KINDS: dict[str, Callable[..., None]] = {
    "threshold": threshold,
    "expected": expected,
    **{kind: _of_report(report_plots.KINDS[kind]) for kind in ("roc", "pr", "confusion", "outcomes")},
}
