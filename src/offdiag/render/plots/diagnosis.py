"""The plots of a diagnosis: what each finding costs, and each weak segment beside the other rows."""

from __future__ import annotations

from collections.abc import Callable

from offdiag.errors import InputError
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import short, short_names
from offdiag.results.diagnosis import Diagnosis
from offdiag.results.facts import Facts

NAME_WIDTH = 64


def findings(diagnosis: Diagnosis, canvas: Canvas) -> None:
    if not diagnosis.findings:
        raise InputError("There are no findings to draw. The report has plots of its own.")
    series = {"gain": [finding.gain for finding in diagnosis.findings]}
    names = (f"{rank}. {finding.subject}" for rank, finding in enumerate(diagnosis.findings, 1))
    dot_rows(canvas, short_names(names, NAME_WIDTH), series)
    canvas.ax.set_xlim(left=0)
    canvas.ax.set_xlabel("Share of what the new model broke" if diagnosis.comparison else "Share of the errors")
    canvas.heading(
        "What mending each finding would remove",
        choices.rows_note(Facts(diagnosis.report)),
        interval_note(diagnosis.report.level, series),
        "Findings can overlap, so their gains do not add up.",
    )


def segments(diagnosis: Diagnosis, canvas: Canvas) -> None:
    if not (found := diagnosis.segments):
        raise InputError("No weak segment was found, so there is none to draw.")
    paired, metric = diagnosis.comparison is not None, short(diagnosis.search.metric)
    series = {"in the segment": [x.estimate for x in found], "elsewhere": [x.rest for x in found]}
    names = short_names((x.text for x in found), NAME_WIDTH)
    dot_rows(canvas, [f"{name} ({x.n:,})" for name, x in zip(names, found, strict=True)], series, signed=paired)
    canvas.ax.set_xlabel(f"Difference in {metric}" if paired else metric)
    canvas.heading(
        "Where the new model got worse" if paired else "Weak segments",
        choices.rows_note(Facts(diagnosis.report)),
        interval_note(diagnosis.report.level, series),
        f"Picked from {diagnosis.search.segments_tried:,} segments.",
    )


KINDS: dict[str, Callable[..., None]] = {"findings": findings, "segments": segments}
