"""Where a model goes wrong: the confusion matrix, the commonest confusions, and each label's errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array, largest, sum_by
from offdiag.errors import InputError
from offdiag.render.numbers import amount
from offdiag.render.ordering import confusion_order
from offdiag.render.plots import choices
from offdiag.render.plots.canvas import POINTS, Canvas
from offdiag.render.plots.dots import name_rows
from offdiag.render.plots.heatmap import heatmap
from offdiag.render.plots.style import BLUE, GREY, ORANGE, RED, SMALL, plain_numbers, short, short_names
from offdiag.results.report import Report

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
    choices.require_predictions(report)
    choices.one_of("normalize", normalize, *SHARES)
    choices.one_of("errors_only", errors_only, True, False)
    choices.one_of("log", log, True, False, None)
    choices.one_of("order", order, "labels", "confusion", None)
    if report.task == "multilabel":
        if order is not None:
            raise InputError("order suits a matrix of classes against classes, and a multilabel task has none.")
        _outcome_matrix(report, canvas, normalize, errors_only, bool(log), _labels_shown(report, labels, most))
        return
    classes = report._sample.classes
    rows, clustered = _classes_shown(report, labels, most, order)
    columns = np.append(rows, np.arange(classes.real, len(classes)))
    values, errors = _cells(report, rows, columns, normalize)
    diagonal = np.eye(*values.shape, dtype=np.bool)
    names = choices.class_names(report, columns.tolist())
    all_named = heatmap(
        canvas,
        values,
        (names[: len(rows)], names),
        square=True,
        scale=SHARES[normalize] or choices.unit(report).capitalize(),
        shares=normalize is not None,
        log=len(rows) > FEW if log is None else log,
        hidden=diagonal & errors_only,
        uncoloured=np.zeros_like(diagonal),
        interest=(errors.max(axis=1), errors.max(axis=0)),
    )
    canvas.ax.set(xlabel="Predicted", ylabel="True")
    part = None
    if len(rows) < classes.real:
        some = f"The {len(rows):,} most confused" if labels is None else f"{len(rows):,}"
        part = f"{some} of {choices.of_all(report)}"
        true, pred, amounts = report.confusion.entries
        wrong = amounts[true != pred].sum()
        part += f", holding {_share(errors.sum() / wrong)} of the errors." if wrong else "."
    canvas.heading(
        "Confusion matrix" + ", errors only" * errors_only,
        choices.rows_note(report),
        part,
        "Classes confused with each other lie together." if clustered else None,
        None if all_named else f"Only some of the {len(rows):,} are named; most= or labels= zooms in.",
    )


def _classes_shown(report: Report, labels: Any, most: int | None, order: str | None) -> tuple[Array, bool]:
    """Their positions, and whether those confused with each other lie together."""
    size = report._sample.classes.real
    if labels is not None:
        if order is not None:
            raise InputError("labels and order both set the order. Give one of them.")
        return np.array(choices.named_classes(report, labels, most, MOST_IN_MATRIX)), False
    if most is None:
        most = size if size <= MOST_IN_MATRIX else FEW
    most = choices.count("most", most, MOST_IN_MATRIX)
    clustered = order == "confusion" or (order is None and size > min(most, FEW))
    if most >= size and not clustered:
        return np.arange(size), False
    chosen = confusion_order(report.confusion, most)
    return (chosen if clustered else np.sort(chosen)), clustered


def _cells(report: Report, rows: Array, columns: Array, normalize: str | None) -> tuple[Array, Array]:
    """Part of the matrix, as shares of the whole matrix's totals if normalised; and that part's errors."""
    size, (true, pred, amounts) = len(report._sample.classes), report.confusion.entries
    place = np.full(size, -1)
    place[columns] = np.arange(len(columns))
    kept = (place[true] >= 0) & (place[pred] >= 0)
    cells = np.zeros((len(rows), len(columns)), amounts.dtype)
    cells[place[true[kept]], place[pred[kept]]] = amounts[kept]
    errors = cells * ~np.eye(*cells.shape, dtype=np.bool)
    if normalize is None:
        return cells, errors
    totals = amounts.sum()
    if normalize != "all":
        totals = (
            sum_by(true, amounts, size)[rows, None] if normalize == "true" else sum_by(pred, amounts, size)[columns]
        )
    return np.divide(cells, totals, out=np.full(cells.shape, np.nan), where=totals > 0), errors


def _share(value: float) -> str:
    return "under 0.1%" if 0 < value < 0.001 else "over 99.9%" if 0.999 < value < 1 - 1e-12 else f"{value:.1%}"


def _labels_shown(report: Report, labels: Any, most: int | None) -> tuple[list[int], str | None]:
    """The positions of a multilabel task's labels, and a note if they are not all."""
    if labels is not None:
        return choices.named_classes(report, labels, most), None
    most, counts = choices.count("most", FEW if most is None else most), report._analysis.cells.counts
    if report._sample.classes.real <= most:
        return list(range(report._sample.classes.real)), None
    chosen = largest(counts.fn + counts.fp, most).tolist()
    return chosen, f"The {most} of {choices.of_all(report)} with the most errors."


def _outcome_matrix(
    report: Report,
    canvas: Canvas,
    normalize: Any,
    errors_only: bool,
    log: bool,
    shown: tuple[list[int], str | None],
) -> None:
    """Each label's 2x2 matrix as one row."""
    chosen, note = shown
    values = report.confusion.to_numpy(normalize)[chosen].reshape(-1, 4)[:, ::-1]
    right, absent = (np.broadcast_to(row, values.shape) for row in ([True, False, False, True], np.arange(4) == 3))
    heatmap(
        canvas,
        values,
        (choices.class_names(report, chosen), ["found", "missed", "false alarm", "rightly absent"]),
        square=False,
        scale=SHARES[normalize] or choices.unit(report).capitalize(),
        shares=normalize is not None,
        log=log,
        hidden=right & errors_only,
        # Most rows lack most labels, and that column would wash out the others.
        uncoloured=absent,
        interest=(-np.arange(len(chosen)), np.ones(4)),
    )
    canvas.ax.set(xlabel="Outcome", ylabel="Label")
    canvas.heading("Outcomes of each label" + ", errors only" * errors_only, choices.rows_note(report), note)


def outcomes(report: Report, canvas: Canvas, *, most: int | None = None, labels: Any = None) -> None:
    choices.require_predictions(report)
    chosen, note = _labels_shown(report, labels, most)
    counts, rows = report._analysis.cells.counts, np.arange(len(chosen))
    found, missed, alarms = (x[chosen] for x in (counts.tp, counts.fn, counts.fp))
    ax = canvas.axes(5.2, max(1.2, 0.3 * len(chosen)), grid="x")
    bars = {
        "found": ax.barh(rows, found, 0.68, color=BLUE),
        "missed": ax.barh(rows, missed, 0.68, found, color=ORANGE),
        "false alarm": ax.barh(rows, alarms, 0.68, found + missed, facecolor="none", edgecolor=RED, hatch="////", lw=0),
    }
    figures = zip(found.tolist(), missed.tolist(), alarms.tolist(), strict=True)
    _finish_bars(
        report,
        canvas,
        choices.class_names(report, chosen),
        [
            f"{amount(tp)} found, {amount(fn)} missed, {amount(fp)} false alarm{'s' * (fp != 1)}"
            for tp, fn, fp in figures
        ],
    )
    ax.set_xlim(0, 1.03 * ((found + missed + alarms).max() or 1))
    canvas.legend((name, bar[0]) for name, bar in bars.items())
    canvas.heading(f"Hits, misses and false alarms of each {choices.noun(report)}", choices.rows_note(report), note)


def confusions(report: Report, canvas: Canvas, *, most: int = 15) -> None:
    choices.require_predictions(report)
    cells = [cell for cell in report.confusion.commonest(choices.count("most", most)) if cell[2] > 0]
    name, support = report._sample.classes.name, report.support
    ax = canvas.axes(4.6, max(1.2, 0.28 * len(cells)), grid="x")
    if not cells:
        ax.text(0.5, 0.5, "No errors", transform=ax.transAxes, ha="center", va="center", color=GREY)
        ax.set(xticks=[], yticks=[])
        canvas.heading("Commonest confusions", choices.rows_note(report))
        return
    names, figures = [], []
    for true, pred, size in cells:
        if true < 0 or pred < 0:
            names.append(f"{short(name(max(true, pred)))}: {'missed' if pred < 0 else 'false alarm'}")
        else:
            names.append(f"{short(name(true), 28)} → {short(name(pred), 28)}")
        figures.append(amount(size) + (f" ({_share(size / support[true])})" if true >= 0 else ""))
    ax.barh(range(len(cells)), [cell[2] for cell in cells], 0.68, color=BLUE)
    _finish_bars(report, canvas, short_names(names, 80), figures)
    arrow = None if report.task == "multilabel" else "True class → predicted class."
    canvas.heading("Commonest confusions", choices.rows_note(report), arrow, "Shares are of the true class.")


def _finish_bars(report: Report, canvas: Canvas, names: list[str], figures: list[str]) -> None:
    ax, size = canvas.ax, min(SMALL, 0.85 * canvas.room[1] / len(names))
    for row, text in enumerate(figures):
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center_baseline", fontsize=size)
    name_rows(canvas, names)
    digits = len(amount(round(ax.get_xlim()[1])))
    ax.locator_params(axis="x", integer=True, nbins=max(2, int(canvas.room[0] / POINTS * 9 / max(6, digits + 2))))
    plain_numbers(ax.xaxis)
    ax.set_xlabel(choices.unit(report).capitalize())
