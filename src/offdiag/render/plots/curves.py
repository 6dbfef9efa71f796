"""Curves from scores: ROC, precision-recall, reliability and coverage. Each draws one model or several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from offdiag.errors import InputError
from offdiag.render.numbers import with_interval
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.style import COLOURS, DASHES, GREY, MARKERS, line_style, plain_numbers, short, short_names
from offdiag.render.plots.thinning import thinned
from offdiag.results.curves import bin_shares, ranking_charts
from offdiag.results.facts import Facts, percent
from offdiag.results.lookup import require
from offdiag.results.report import Report
from offdiag.results.worst import worst_classes

# Each model's report by its name. A lone report's name is empty.
Models = Mapping[str, Report]
MOST_LINES = len(COLOURS) * len(DASHES)
ALL_DRAWN = 10
ECE_BINS = 10
SIDE = 4.6
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (3, 3)), "zorder": 1}


def classes_drawn(report: Report, labels: Any, most: int | None, metric: str) -> tuple[list[int], str | None]:
    """The positions of the classes that get a curve, and a note if some were left out."""
    require(report, metric)
    facts = Facts(report)
    if labels is not None:
        return choices.named_classes(facts, labels, most, MOST_LINES), None
    if most is None and report.positive is not None:
        return [facts.position_of(report.positive)], None
    if most is None:
        most = ALL_DRAWN if facts.class_count <= ALL_DRAWN else len(COLOURS)
    chosen = worst_classes(report, metric, choices.count("most", most, MOST_LINES))
    if not chosen:
        raise InputError("A curve needs a class with both positive and negative rows, and there is none.")
    if facts.class_count > most:
        return chosen, f"The {len(chosen)} worst of {facts.all_classes} by {metric}."
    return sorted(chosen), None if len(chosen) == facts.class_count else "Excluded and empty classes are not drawn."


def ranking(kind: str, models: Models, canvas: Canvas, chosen: list[int], note: str | None) -> None:
    """`kind` is "roc" or "pr"."""
    ax, first = _unit_square(canvas), next(iter(models.values()))
    facts, marked = Facts(first), False
    charts = (chart for report in models.values() for at in chosen for chart in ranking_charts(report, at, kind))
    names = short_names(models) if len(models) > 1 else choices.class_names(facts, chosen)
    entries: list[tuple[str, Artist]] = []
    for turn, (name, chart) in enumerate(zip(names, charts, strict=True)):
        (x, y), style = thinned(chart.x, chart.y), _style(turn, models)
        if kind == "roc":
            (line,) = ax.plot(x, y, **style)
        else:
            # Steps, whose area is the average precision. Straight lines between the points would promise more.
            (line,) = ax.plot(np.append(0, x), np.append(y[0], y), ds="steps-pre", **style)
        entries.append((f"{name}: {'AUC' if kind == 'roc' else 'AP'} {with_interval(chart.area)}", line))
        if point := chart.predicted:
            ax.plot(*point, "o", color=style["color"], markeredgecolor="white", markersize=7.5, zorder=3, clip_on=False)
            marked = True
    if marked:
        entries.append(("as predicted", Line2D([], [], marker="o", linestyle="", color=GREY)))
    if kind == "roc":
        entries.append(("chance", ax.plot([0, 1], [0, 1], **GUIDE)[0]))
        ax.set(xlabel="False positive rate", ylabel="True positive rate (recall)")
    else:
        if len(chosen) == 1:
            entries.append(("chance", ax.axhline(chart.prevalence, **GUIDE)))
        ax.set(xlabel="Recall", ylabel="Precision")
    canvas.legend(entries)
    subject = f"Class {choices.class_name(facts, chosen[0])}" if len(chosen) == 1 else "Each class"
    canvas.heading(
        "ROC curve" if kind == "roc" else "Precision and recall",
        choices.rows_note(facts),
        f"{subject} against the rest." if first.task == "multiclass" or len(models) > 1 else None,
        note,
        f"Brackets hold {percent(first.level)} intervals." if facts.interval else None,
    )


def reliability(models: Models, canvas: Canvas, bins: int) -> None:
    bins = choices.count("bins", bins)
    error = "ece" if bins == ECE_BINS else f"ece{bins}"
    curves = [report.curve("reliability", bins=bins) for report in models.values()]
    ax, first = _unit_square(canvas), next(iter(models.values()))
    facts = Facts(first)
    entries: list[tuple[str, Artist]] = []
    for turn, (name, report, curve) in enumerate(zip(short_names(models), models.values(), curves, strict=True)):
        style = _style(turn, models)
        style.update(linewidth=1.2, marker=MARKERS[turn % len(MARKERS)], markersize=4.5)
        (line,) = ax.plot(curve["stated"], curve["observed"], clip_on=False, **style)
        if facts.interval:
            ax.vlines(curve["stated"], curve["low"], curve["high"], style["color"], linewidth=1.2)
        entries.append((f"{name}{': ' * bool(name)}{error} {with_interval(report[error])}", line))
    entries.append(("perfectly calibrated", ax.plot([0, 1], [0, 1], **GUIDE)[0]))
    if len(models) == 1:
        bars = ax.bar(*bin_shares(curves[0], bins), 0.92 / bins, color=GREY, alpha=0.18, zorder=0.6)
        entries.append((f"share of {'cells' if first.task == 'multilabel' else 'rows'} in the bin", bars[0]))
    if first.task == "multilabel":
        ax.set(xlabel="Stated probability of a label", ylabel="Share that are true")
    elif facts.stated_class is None:
        ax.set(xlabel="Confidence in the predicted class", ylabel="Share that are right")
    else:
        positive = short(facts.stated_class, 24, among=map(facts.name_of, range(facts.class_count)))
        ax.set(xlabel=f"Stated probability of {positive}", ylabel=f"Share that are {positive}")
    canvas.legend(entries)
    canvas.heading(
        "Reliability",
        choices.rows_note(facts),
        f"{bins} bins." if bins > 1 else None,
        "Below the diagonal, the stated probability is too high.",
        f"Upright lines and brackets hold {percent(first.level)} intervals." if facts.interval else None,
    )


def coverage(models: Models, canvas: Canvas) -> None:
    curves = [report.curve("coverage") for report in models.values()]
    ax, handles = canvas.axes(), []
    for turn, curve in enumerate(curves):
        # With few distinct confidences, only the marked points can be reached.
        marker = "o" if len(curve["kept"]) <= 30 else ""
        handles += ax.plot(
            *thinned(curve["kept"], curve["accuracy"]), marker=marker, markersize=4, **_style(turn, models)
        )
    ax.set(xlim=(-0.01, 1.01), xlabel="Share of rows kept, the most confident first", ylabel="Accuracy on those rows")
    plain_numbers(ax.xaxis, "%")
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    if len(models) > 1:
        canvas.legend(zip(short_names(models), handles, strict=True))
    facts = Facts(next(iter(models.values())))
    canvas.heading("Accuracy when the least confident rows are set aside", choices.rows_note(facts))


def _style(turn: int, models: Models) -> dict[str, Any]:
    """A baseline is grey, so that the other models have the colours of their differences."""
    if len(models) == 1:
        return line_style(turn)
    return line_style(turn - 1) if turn else line_style(0) | {"color": GREY}


def _unit_square(canvas: Canvas) -> Axes:
    ax = canvas.axes(SIDE, SIDE)
    ax.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015))
    return ax
