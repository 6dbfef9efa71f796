"""The plots of a choice of when to hand off."""

from __future__ import annotations

from collections.abc import Callable

from offdiag.errors import InputError
from offdiag.render.numbers import percent, with_interval
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import Canvas
from offdiag.render.plots.dots import dot_rows, interval_note
from offdiag.render.plots.style import BLUE, ORANGE, plain_numbers, short, short_names
from offdiag.render.plots.thinning import thinned
from offdiag.results.handoff import Handoff

STEADY_SHARE = 0.05


def coverage(handoff: Handoff, canvas: Canvas) -> None:
    ax, curve, share, accuracy = canvas.axes(), handoff.curve, handoff.coverage, handoff.accuracy
    # With few distinct confidences, only the marked points can be reached.
    marker = "o" if len(curve["kept"]) <= 30 else ""
    (line,) = ax.plot(*thinned(curve["kept"], curve["accuracy"]), color=BLUE, marker=marker, markersize=4)
    ax.plot([share.value] * 2, [accuracy.low, accuracy.high], color=ORANGE, lw=1.3)
    ax.plot([share.low, share.high], [accuracy.value] * 2, color=ORANGE, lw=1.3)
    (dot,) = ax.plot(share.value, accuracy.value, "o", color=ORANGE, markeredgecolor="white", markersize=7)
    ax.set(xlim=(-0.01, 1.01), xlabel="Share of rows answered, the most confident first", ylabel="Accuracy on them")
    # The first few rows swing wildly, and would flatten the rest.
    floor = curve["accuracy"][curve["kept"] >= min(STEADY_SHARE, share.value / 2)].min()
    floor = min(floor, accuracy.low) if accuracy.method else floor
    room = max(1 - floor, 0.001) / 20
    ax.set_ylim(floor - room, 1 + room)
    plain_numbers(ax.xaxis, "%")
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    canvas.legend([("at each threshold", line), (f"chosen: accuracy {with_interval(accuracy)}", dot)])
    canvas.heading(
        f"Confidence {handoff.threshold!r} or above answers {percent(share.value)} of the rows",
        f"The most that can be answered with {short(' and '.join(handoff.subject_to), 120)}.",
        interval_note(handoff.level, {"chosen": [share, accuracy]}),
    )


def classes(handoff: Handoff, canvas: Canvas, *, most: int = choices.ROWS_SHOWN) -> None:
    if not handoff.classes:
        raise InputError("This plot needs the classes, and only right or wrong is known.")
    shown = handoff.classes[: choices.count("most", most)]
    series = {"handed off": [each.share for each in shown]}
    dot_rows(canvas, short_names(each.name for each in shown), series)
    canvas.ax.set_xlabel("Share of the true class that is handed off")
    part = f"{len(shown)} of {len(handoff.classes):,} classes." * (len(shown) < len(handoff.classes))
    canvas.heading("The classes that are handed off most", part, interval_note(handoff.level, series))


KINDS: dict[str, Callable[..., None]] = {"coverage": coverage, "classes": classes}
