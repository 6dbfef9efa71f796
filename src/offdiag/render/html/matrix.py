"""The data behind the matrix: one view for a single-label task, and one for each label if multilabel."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array, largest, sum_by
from offdiag.render.html.samples import rows_a_list, sampled
from offdiag.render.html.stops import COARSE, FINE, figures, metrics_beside, stops
from offdiag.render.html.tables import MOST_IN_ORDER, shown
from offdiag.render.ordering import confusion_order
from offdiag.results.report import Report
from offdiag.results.rows import ABSENT, rows_by_cell

MOST_CLASSES = 1000
MOST_LABELS = 100
# About what a cell takes in the page, with the key of its rows.
CELL_BYTES = 16
# How many labels get a slider with fine stops, and how many get one at all.
MOST_FINE, MOST_SLIDERS = 6, 20

Data = dict[str, Any]
# From the key of a cell in the page, to its true class, its predicted class and its count.
Cells = dict[str, tuple[int, int, float]]


def matrix(report: Report, room: int) -> Data | None:
    """`room` is about how many bytes the cells may take, and as many again the rows behind them."""
    if report.task == "multiclass" and not report._sample.predicts:
        return None
    data, cells = (_each_label if report.task == "multilabel" else _single_label)(report, room)
    views = [view for view in data["views"] if view["cells"] is not None or view["stops"]]
    if not views:
        return None
    weighted = report._analysis.cells.table.weighted
    # Mistakes come first, the commonest foremost, in case there is no room for all.
    keys = sorted(cells, key=lambda key: (cells[key][0] == cells[key][1], -cells[key][2]))
    limit = rows_a_list(room, [report.n / len(keys) if weighted else cells[key][2] for key in keys])
    rows = sampled(
        lambda: dict(zip(keys, rows_by_cell(report, [cells[key][:2] for key in keys], limit), strict=True)),
        room,
        () if report.task == "multilabel" else ("true", "predicted"),
    )
    return data | {"views": views, "rows": rows, "weighted": weighted, "metrics": metrics_beside(report)}


def _exact(amounts: Array) -> list[Any]:
    """Counts too large for a script's numbers go as text."""
    return [str(x) if isinstance(x, int) and x > 2**53 else x for x in amounts.tolist()]


def _single_label(report: Report, room: int) -> tuple[Data, Cells]:
    classes, confusion = report._sample.classes, report.confusion
    true, pred, amounts = confusion.entries
    order, inside, place = _drawn(report, room // CELL_BYTES)
    placed = list(zip(place[true[inside]].tolist(), place[pred[inside]].tolist(), _exact(amounts[inside]), strict=True))
    cells = zip(true[inside].tolist(), pred[inside].tolist(), amounts[inside].tolist(), strict=True)
    real = len(order) - (len(classes) - classes.real)
    predicts, positive = report._sample.predicts, classes.positive
    metrics = metrics_beside(report) if predicts and positive is not None else []
    view = {
        "key": "",
        "label": None if positive is None else shown(classes.name(positive)),
        "names": [shown(classes.name(at)) for at in order.tolist()],
        "real": real,
        "cells": placed if predicts else None,
        "totals": [sum_by(side, amounts, len(classes))[order].astype(float).tolist() for side in (true, pred)],
        "total": float(amounts.sum()),
        "figures": figures(metrics, (report[name] for name in metrics)),
        "stops": None if positive is None else stops(report, positive, FINE),
    }
    remark = ""
    if real < classes.real:
        remark = f"The {real:,} most confused of {classes.real:,} classes. Shares are of all rows, drawn or not. "
    if classes.real > MOST_IN_ORDER:
        remark += "Classes that are confused with each other lie together."
    data = {"views": [view], "remark": remark, "whole": real <= MOST_IN_ORDER}
    return data, {f"{row},{column}": cell for (row, column, _), cell in zip(placed, cells, strict=True)}


def _drawn(report: Report, most_cells: int) -> tuple[Array, Array, Array]:
    """The classes to draw, in order; which cells lie among them; and each class's place, or -1."""
    classes, most = report._sample.classes, MOST_CLASSES
    true, pred, _ = report.confusion.entries
    while True:
        few = classes.real <= MOST_IN_ORDER
        order = np.arange(classes.real) if few else confusion_order(report.confusion, most)
        order = np.append(order, np.arange(classes.real, len(classes)))
        place = np.full(len(classes), -1)
        place[order] = np.arange(len(order))
        inside = (place[true] >= 0) & (place[pred] >= 0)
        if few or inside.sum() <= most_cells:
            return order, inside, place
        most = int(len(order) * 0.9 * (most_cells / inside.sum()) ** 0.5)


def _each_label(report: Report, room: int) -> tuple[Data, Cells]:
    classes, predicts = report._sample.classes, report._sample.predicts
    counts, metrics = report._analysis.cells.counts, metrics_beside(report)
    errors = counts.fn + counts.fp
    chosen = range(classes.real) if classes.real <= MOST_SLIDERS else largest(errors, MOST_LABELS).tolist()
    matrices = report.confusion.to_numpy() if predicts else None
    views = []
    cells: Cells = {}
    for rank, at in enumerate(chosen):
        view: Data = {"key": f"{at}:", "label": shown(classes.name(at)), "names": ["absent", "present"], "real": 2}
        view |= {"cells": None, "figures": []}
        view["stops"] = stops(report, at, FINE if len(chosen) <= MOST_FINE else COARSE) if rank < MOST_SLIDERS else None
        if matrices is not None:
            view["cells"] = [(x // 2, x % 2, amount) for x, amount in enumerate(_exact(matrices[at].ravel()))]
            view["figures"] = figures(metrics, (report[name, classes.label(at)] for name in metrics))
            sides = (ABSENT, at)
            cells |= {f"{at}:{t},{p}": (sides[t], sides[p], matrices[at, t, p]) for t, p in [(1, 0), (0, 1), (1, 1)]}
        views.append(view)
    remark = ""
    if classes.real > MOST_SLIDERS:
        some = f"The {len(views):,} labels with the most errors, of {classes.real:,}."
        remark = some if len(views) < classes.real else "The labels with the most errors come first."
        remark += f" The first {MOST_SLIDERS} have a threshold to drag." * bool(views[0]["stops"])
    return {"views": views, "remark": remark, "multilabel": True, "whole": True}, cells
