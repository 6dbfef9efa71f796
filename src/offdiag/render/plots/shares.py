"""The corrected share of each class, beside what the judge alone says."""

from __future__ import annotations

from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import short_names
from offdiag.results import Estimate
from offdiag.results.shares import Shares

MOST_CLASSES = 20


def classes(shares: Shares, canvas: Canvas) -> None:
    judge = shares.judge
    names = sorted(judge.corrected, key=lambda name: -judge.corrected[name].value)[:MOST_CLASSES]
    series = {
        "corrected": [judge.corrected[name] for name in names],
        "judge alone": [Estimate(judge.alone[name]) for name in names],
    }
    dot_rows(canvas, short_names(names), series)
    canvas.ax.set_xlabel("Share of the rows")
    title = "Class shares" if len(names) == len(shares) else f"The {len(names)} commonest of {len(shares):,} classes"
    canvas.heading(title, interval_note(shares.level, series))


KINDS = {"classes": classes}
