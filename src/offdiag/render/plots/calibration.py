"""The reliability of held-out probabilities, before and after a calibration."""

from __future__ import annotations

from matplotlib.artist import Artist

from offdiag.render.documents.calibration import positive_name
from offdiag.render.numbers import with_interval
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.curves import GUIDE, SIDE
from offdiag.render.plots.style import COLOURS, GREY, MARKERS
from offdiag.results.calibration import CalibrationResult
from offdiag.results.facts import percent
from offdiag.results.notes import counted


def reliability(fit: CalibrationResult, canvas: Canvas) -> None:
    ax, has_intervals = canvas.axes(SIDE, SIDE), bool(fit.after["ece"].method)
    entries: list[tuple[str, Artist]] = []
    for side, curve in fit.curves.items():
        metrics, colour, marker = (
            (fit.after, COLOURS[0], MARKERS[1]) if side == "after" else (fit.before, GREY, MARKERS[0])
        )
        (line,) = ax.plot(curve["stated"], curve["observed"], c=colour, marker=marker, lw=1.2, ms=4.5, clip_on=False)
        if has_intervals:
            ax.vlines(curve["stated"], curve["low"], curve["high"], colour, linewidth=1.2)
        entries.append((f"{side}: ece {with_interval(metrics['ece'])}", line))
    entries.append(("perfectly calibrated", ax.plot([0, 1], [0, 1], **GUIDE)[0]))
    stated, observed = {
        "binary": (f"Stated probability of {positive_name(fit)}", f"Share that are {positive_name(fit)}"),
        "multilabel": ("Stated probability of a label", "Share that are true"),
    }.get(fit.map.task, ("Confidence in the predicted class", "Share that are right"))
    ax.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015), xlabel=stated, ylabel=observed)
    canvas.legend(entries)
    canvas.heading(
        "Reliability before and after" if fit.before else "Reliability after calibration",
        f"{counted(fit.n, 'held-out row')}. Method: {fit.method}.",
        "Below the diagonal, the stated probability is too high.",
        f"Upright lines and brackets hold {percent(fit.level)} intervals." if has_intervals else None,
    )


KINDS = {"reliability": reliability}
