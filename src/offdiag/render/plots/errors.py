"""Where a model goes wrong: the confusion matrix, the commonest confusions, and each label's errors."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError
from offdiag.render.numbers import amount
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import POINTS, Canvas
from offdiag.render.plots.dots import name_rows, write_beside
from offdiag.render.plots.heatmap import heatmap
from offdiag.render.plots.style import BLUE, GREY, ORANGE, RED, SMALL, plain_numbers, short_by_name
from offdiag.results.facts import Facts
from offdiag.results.matrix import MatrixPart, commonest_mistakes, outcomes
from offdiag.results.ordering import confusion_order
from offdiag.results.report import Report
from offdiag.results.worst import most_errors

# Up to FEW classes keep their order and a linear scale. Past MOST_IN_MATRIX, only FEW are shown.
FEW = 30
MOST_IN_MATRIX = 2_000
SHARES = {None: "", "true": "Share of the true class", "pred": "Share of the predictions", "all": "Share of all rows"}


def confusion(
    report: Report,
    canvas: Canvas,
    *,
    normalize: str | None = None,
    errors_only: bool = False,
    log: bool | None = None,
    order: str | None = None,
    most: int | None = None,
    labels: Any = None,
) -> None:
    facts = choices.predicting(report)
    choices.one_of("normalize", normalize, *SHARES)
    choices.one_of("errors_only", errors_only, True, False)
    choices.one_of("log", log, True, False, None)
    choices.one_of("order", order, "labels", "confusion", None)
    if not facts.has_class_matrix:
        if order is not None:
            raise InputError("order suits a matrix of classes against classes, and a multilabel task has none.")
        _outcome_matrix(report, canvas, normalize, errors_only, bool(log), _labels_shown(report, labels, most))
        return
    facts = Facts(report.confusion)
    rows, clustered = _classes_shown(report, labels, most, order)
    part = MatrixPart(report.confusion, rows)
    diagonal = np.eye(*part.shape, dtype=np.bool)
    errors, names = part.dense() * ~diagonal, choices.class_names(facts, part.positions.tolist())
    all_named = heatmap(
        canvas,
        part.dense(normalize),
        (names[: len(rows)], names),
        square=True,
        scale=SHARES[normalize] or facts.unit.capitalize(),
        shares=normalize is not None,
        log=len(rows) > FEW if log is None else log,
        hidden=diagonal & errors_only,
        uncoloured=np.zeros_like(diagonal),
        interest=(errors.max(axis=1), errors.max(axis=0)),
    )
    canvas.ax.set(xlabel="Predicted", ylabel="True")
    note = None
    if len(rows) < facts.class_count:
        some = f"The {len(rows):,} most confused" if labels is None else f"{len(rows):,}"
        holding = "" if part.share_of_errors is None else f", holding {_share(part.share_of_errors)} of the errors"
        note = f"{some} of {facts.all_classes}{holding}."
    canvas.heading(
        "Confusion matrix" + ", errors only" * errors_only,
        choices.rows_note(facts),
        note,
        "Classes confused with each other lie together." if clustered else None,
        None if all_named else f"Only some of the {len(rows):,} are named; most= or labels= zooms in.",
    )


def _classes_shown(report: Report, labels: Any, most: int | None, order: str | None) -> tuple[Array, bool]:
    """Their positions, and whether those confused with each other lie together."""
    size = Facts(report.confusion).class_count
    if labels is not None:
        if order is not None:
            raise InputError("labels and order both set the order. Give one of them.")
        return np.array(choices.named_classes(Facts(report.confusion), labels, most, MOST_IN_MATRIX)), False
    if most is None:
        most = size if size <= MOST_IN_MATRIX else FEW
    most = choices.count("most", most, MOST_IN_MATRIX)
    clustered = order == "confusion" or (order is None and size > min(most, FEW))
    if most >= size and not clustered:
        return np.arange(size), False
    chosen = confusion_order(report.confusion, most)
    return (chosen if clustered else np.sort(chosen)), clustered


def _share(value: float) -> str:
    return "under 0.1%" if 0 < value < 0.001 else "over 99.9%" if 0.999 < value < 1 - 1e-12 else f"{value:.1%}"


def _labels_shown(report: Report, labels: Any, most: int | None) -> tuple[list[int], str | None]:
    """Their positions, and a note if they are not all."""
    facts = Facts(report)
    chosen, picked = choices.classes_shown(facts, labels, most, partial(most_errors, report.confusion), FEW)
    return chosen, f"The {len(chosen)} of {facts.all_classes} with the most errors." if picked else None


def _outcome_matrix(
    report: Report, canvas: Canvas, normalize: Any, errors_only: bool, log: bool, shown: tuple[list[int], str | None]
) -> None:
    """Each label's 2x2 matrix as one row."""
    facts, (chosen, note) = Facts(report), shown
    values = report.confusion.to_numpy(normalize=normalize)[chosen].reshape(-1, 4)[:, ::-1]
    right, absent = (np.broadcast_to(row, values.shape) for row in ([True, False, False, True], np.arange(4) == 3))
    heatmap(
        canvas,
        values,
        (choices.class_names(facts, chosen), ["found", "missed", "false alarm", "rightly absent"]),
        square=False,
        scale=SHARES[normalize] or facts.unit.capitalize(),
        shares=normalize is not None,
        log=log,
        hidden=right & errors_only,
        # Most rows lack most labels, and that column would wash out the others.
        uncoloured=absent,
        interest=(-np.arange(len(chosen)), np.ones(4)),
    )
    canvas.ax.set(xlabel="Outcome", ylabel="Label")
    canvas.heading("Outcomes of each label" + ", errors only" * errors_only, choices.rows_note(facts), note)


def outcome_bars(report: Report, canvas: Canvas, *, most: int | None = None, labels: Any = None) -> None:
    facts = choices.predicting(report)
    chosen, note = _labels_shown(report, labels, most)
    counts, rows = outcomes(report.confusion, chosen), np.arange(len(chosen))
    found, missed, alarms = counts
    ax = canvas.axes(5.2, max(1.2, 0.3 * len(chosen)), grid="x")
    bars = {
        "found": ax.barh(rows, found, 0.68, color=BLUE),
        "missed": ax.barh(rows, missed, 0.68, found, color=ORANGE),
        "false alarm": ax.barh(rows, alarms, 0.68, found + missed, facecolor="none", edgecolor=RED, hatch="////", lw=0),
    }
    figures = [
        f"{amount(tp)} found, {amount(fn)} missed, {amount(fp)} false alarm{'s' * (fp != 1)}"
        for tp, fn, fp in counts.T.tolist()
    ]
    _finish_bars(facts, canvas, choices.class_names(facts, chosen), figures)
    ax.set_xlim(0, 1.03 * ((found + missed + alarms).max() or 1))
    canvas.legend((name, bar[0]) for name, bar in bars.items())
    canvas.heading(f"Hits, misses and false alarms of each {facts.noun}", choices.rows_note(facts), note)


def confusions(report: Report, canvas: Canvas, *, most: int = 15) -> None:
    facts = choices.predicting(report)
    mistakes = [x for x in commonest_mistakes(report.confusion, choices.count("most", most)) if x.amount > 0]
    ax = canvas.axes(4.6, max(1.2, 0.28 * len(mistakes)), grid="x")
    if not mistakes:
        ax.text(0.5, 0.5, "No errors", transform=ax.transAxes, ha="center", va="center", color=GREY)
        ax.set(xticks=[], yticks=[])
        canvas.heading("Commonest confusions", choices.rows_note(facts))
        return
    names, short = [], short_by_name((name for x in mistakes for name in (x.true, x.pred) if name is not None), 28)
    for true, pred, _, _ in mistakes:
        if true is None or pred is None:
            names.append(f"{short[str(pred)]}: false alarm" if true is None else f"{short[true]}: missed")
        else:
            names.append(f"{short[true]} → {short[pred]}")
    figures = [amount(x.amount) + ("" if x.share is None else f" ({_share(x.share)})") for x in mistakes]
    ax.barh(range(len(mistakes)), [x.amount for x in mistakes], 0.68, color=BLUE)
    _finish_bars(facts, canvas, names, figures)
    arrow = "True class → predicted class." if facts.has_class_matrix else None
    canvas.heading("Commonest confusions", choices.rows_note(facts), arrow, "Shares are of the true class.")


def _finish_bars(facts: Facts, canvas: Canvas, names: list[str], figures: list[str]) -> None:
    ax, size = canvas.ax, min(SMALL, 0.85 * canvas.room[1] / len(names))
    for row, text in enumerate(figures):
        write_beside(canvas, row, text, size)
    name_rows(canvas, names)
    digits = len(amount(round(ax.get_xlim()[1])))
    ax.locator_params(axis="x", integer=True, nbins=max(2, int(canvas.room[0] / POINTS * 9 / max(6, digits + 2))))
    plain_numbers(ax.xaxis)
    ax.set_xlabel(facts.unit.capitalize())
