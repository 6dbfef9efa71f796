"""The data behind the matrix: one view for a single-label task, and one for each label if multilabel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.render.documents.spans import MATRIX_KEY
from offdiag.render.html.calls import Calls, typed
from offdiag.render.html.outlying import outlying_cells
from offdiag.render.html.samples import rows_a_list, sampled
from offdiag.render.html.slider import add_rows, figures, slider
from offdiag.render.html.tables import MOST_IN_ORDER, shown
from offdiag.results import Estimate
from offdiag.results.cell_shares import cell_shares, counts_suffice, critical_value, level_of, why_no_interval
from offdiag.results.confusion import ABSENT
from offdiag.results.facts import Facts, percent
from offdiag.results.matrix import MatrixPart
from offdiag.results.ordering import confusion_order
from offdiag.results.report import Report
from offdiag.results.rows import rows_by_cell
from offdiag.results.sweeps import COARSE, FINE, for_each_positive, two_by_two_metrics
from offdiag.results.worst import most_errors

MOST_CLASSES = 1000
MOST_LABELS = 100
# About what a cell takes in the page, with the key of its rows.
CELL_BYTES = 16
# How many labels get a slider with fine stops, and how many get one at all.
MOST_FINE, MOST_SLIDERS = 6, 20

Data = dict[str, Any]
# From the key of a cell in the page, to its true class, its predicted class and its count.
KeyedCells = dict[str, tuple[int, int, float]]


def matrix(report: Report, room: int, named: Sequence[int], calls: Calls) -> Data | None:
    """`room` is about how many bytes the cells may take, and as many again the rows behind them.

    The classes that the page has `named` get their views, whether or not they are drawn.
    """
    facts = Facts(report)
    if not facts.class_count:
        return None
    if facts.has_class_matrix and not facts.predicts and facts.positive is None and not for_each_positive(report):
        return None
    if facts.spans:
        facts = Facts(report.confusion)
    if facts.has_class_matrix:
        data, cells = _class_matrix(report, facts, named, room)
    else:
        data, cells = _label_matrices(report, facts, named)
    views = [view for view in data["views"] if view["cells"] is not None or view["stops"]]
    if not views:
        return None
    if sliders := {view["stops"]["index"]: view["stops"] for view in views if view["stops"]}:
        add_rows(report, sliders, room // 3)
    metrics = [] if facts.spans else two_by_two_metrics(report)
    return data | _behind_cells(report, facts, cells, room, calls) | {"views": views, "metrics": metrics}


def class_views(report: Report, room: int, named: Sequence[int], calls: Calls) -> Data:
    """For a page that draws no matrix: only what the views of these classes need."""
    facts = Facts(report)
    if facts.has_class_matrix:
        part = MatrixPart(report.confusion, np.arange(facts.class_count if facts.class_count <= MOST_IN_ORDER else 0))
        view, cells = _class_view(report, facts, part, named, room)
        data: Data = {"views": [view]}
    else:
        views, cells = _label_views(report, facts, named)
        data = {"views": views, "multilabel": True}
    return data | _behind_cells(report, facts, cells, room, calls)


def _behind_cells(report: Report, facts: Facts, cells: KeyedCells, room: int, calls: Calls) -> Data:
    """The cells' rows, and the intervals of their shares."""
    # Mistakes come first, the commonest foremost, in case there is no room for all.
    keys = sorted(cells, key=lambda key: (cells[key][0] == cells[key][1], -cells[key][2]))
    # A cell is the mean of the runs, and its list holds the rows of all.
    runs = len(report.runs) if report.runs else 1
    limit = rows_a_list(room, [runs * (report.n / len(keys) if facts.weighted else cells[key][2]) for key in keys])
    rows = sampled(
        report,
        lambda: dict(zip(keys, rows_by_cell(report, [cells[key][:2] for key in keys], limit), strict=True)),
        room,
        ("true", "predicted") if facts.has_class_matrix and not facts.spans else (),
    )
    return {
        "weighted": facts.weighted,
        "meanOfRuns": runs > 1,
        "noun": "span" if facts.spans else "row",
        "intervals": _intervals(report, {key: cells[key] for key in keys}),
        "rows": rows,
        "call": calls.cells(),
    }


def _intervals(report: Report, cells: KeyedCells) -> Data | None:
    """What the script needs to work out a share's interval from its counts, or else the intervals by cell."""
    facts = Facts(report)
    if facts.interval is None:
        return None
    level = {"level": percent(level_of(report))}
    if counts_suffice(report):
        return level | {"z": critical_value(report), "classic": facts.interval == "classic"}
    keys = sorted(cells, key=lambda key: -cells[key][2])
    shares = zip(keys, cell_shares(report, [cells[key][:2] for key in keys]), strict=False)
    limits = {key: [_limits(estimate) for estimate in own] for key, own in shares}
    return level | {"cells": limits, "why": why_no_interval(report)}


def _limits(estimate: Estimate) -> tuple[float, float, bool] | None:
    return (round(estimate.low, 6), round(estimate.high, 6), estimate.reliable) if estimate.method else None


def _exact(amounts: Array) -> list[Any]:
    """Counts too large for a script's numbers go as text."""
    return [str(x) if isinstance(x, int) and x > 2**53 else x for x in amounts.tolist()]


def _with_positive(report: Report) -> Data:
    """What a view of two classes owes to its positive class."""
    facts = Facts(report)
    if facts.positive is None:
        return {"label": None, "figures": [], "stops": None}
    metrics = two_by_two_metrics(report) if facts.predicts else []
    return {
        "label": shown(facts.name_of(facts.positive)),
        "figures": figures(metrics, [report[name] for name in metrics]),
        "stops": slider(report, facts.positive, FINE),
    }


def _described(facts: Facts, part: MatrixPart, positions: Array, places: Array) -> Data:
    """The classes at `positions`, whose totals lie at `places` in the part."""
    return {
        "names": [shown(facts.name_of(at)) for at in positions.tolist()],
        "typed": [typed(facts.label_of(at)) for at in positions.tolist()],
        "totals": [totals[places].astype(float).tolist() for totals in (part.row_totals, part.column_totals)],
    }


def _class_view(
    report: Report, facts: Facts, part: MatrixPart, named: Sequence[int], room: int
) -> tuple[Data, KeyedCells]:
    placed = list(zip(part.rows.tolist(), part.columns.tolist(), _exact(part.amounts), strict=True))
    positions = part.positions.tolist()
    view = _described(facts, part, part.positions, np.arange(len(positions)))
    view |= {"key": "", "real": part.shape[0], "cells": placed if facts.predicts else None, "total": float(part.total)}
    if facts.predicts and part.shape[0] < facts.class_count:
        added, rest = outlying_cells(report, part, named, room)
        positions += added.tolist()
        place = {position: at for at, position in enumerate(positions)}
        entries = zip(rest.rows.tolist(), rest.columns.tolist(), _exact(rest.amounts), strict=True)
        outlying = [(place[true], place[pred], amount) for true, pred, amount in entries]
        view["outlying"] = _described(facts, rest, added, added) | {"cells": outlying}
        placed = placed + outlying
    if facts.spans:
        # The matrix ends with a place for wrong boundaries and one for no span.
        view["errorKinds"] = [at for at, position in enumerate(positions) if position >= facts.class_count - 2]
    return view, {f"{row},{column}": (positions[row], positions[column], float(x)) for row, column, x in placed}


def _class_matrix(report: Report, facts: Facts, named: Sequence[int], room: int) -> tuple[Data, KeyedCells]:
    part = _drawn(report, facts, room // CELL_BYTES)
    view, cells = _class_view(report, facts, part, named, room)
    drawn = part.shape[0]
    views = [view | _with_positive(each) for each in for_each_positive(report) or [report]]
    remark = ""
    if drawn < facts.class_count:
        remark = f"The {drawn:,} most confused of {facts.all_classes}. Shares are of all rows, drawn or not. "
    if facts.class_count > MOST_IN_ORDER:
        remark += "Classes that are confused with each other lie together."
    if facts.spans:
        remark = f"{remark} {MATRIX_KEY}".strip()
    return {"views": views, "remark": remark, "whole": drawn <= MOST_IN_ORDER}, cells


def _drawn(report: Report, facts: Facts, most_cells: int) -> MatrixPart:
    """All the classes in order if they are few. Otherwise the most confused, as many as `most_cells` allows."""
    if facts.class_count <= MOST_IN_ORDER:
        return MatrixPart(report.confusion, np.arange(facts.class_count))
    most = MOST_CLASSES
    while True:
        part = MatrixPart(report.confusion, confusion_order(report.confusion, most))
        if len(part.amounts) <= most_cells:
            return part
        most = int(len(part.positions) * 0.9 * (most_cells / len(part.amounts)) ** 0.5)


def _label_views(report: Report, facts: Facts, chosen: Sequence[int]) -> tuple[list[Data], KeyedCells]:
    matrices = report.confusion.to_numpy() if facts.predicts else None
    views = []
    cells: KeyedCells = {}
    for at in chosen:
        view: Data = {"key": f"{at}:", "label": shown(facts.name_of(at)), "names": ["absent", "present"], "real": 2}
        view |= {"cells": None, "typed": [typed(facts.label_of(at))]}
        if matrices is not None:
            view["cells"] = [(x // 2, x % 2, amount) for x, amount in enumerate(_exact(matrices[at].ravel()))]
            sides = (ABSENT, at)
            cells |= {f"{at}:{t},{p}": (sides[t], sides[p], matrices[at, t, p]) for t, p in [(1, 0), (0, 1), (1, 1)]}
        views.append(view)
    return views, cells


def _label_matrices(report: Report, facts: Facts, named: Sequence[int]) -> tuple[Data, KeyedCells]:
    metrics, size = two_by_two_metrics(report), facts.class_count
    chosen = range(size) if size <= MOST_SLIDERS else most_errors(report.confusion, MOST_LABELS)
    steps = FINE if len(chosen) <= MOST_FINE else COARSE
    views, cells = _label_views(report, facts, list(dict.fromkeys([*chosen, *named])))
    views, outlying = views[: len(chosen)], views[len(chosen) :]
    for rank, (at, view) in enumerate(zip(chosen, views, strict=True)):
        view["stops"] = slider(report, at, steps) if rank < MOST_SLIDERS else None
        estimates = [report[name, facts.label_of(at)] for name in metrics] if facts.predicts else None
        view["figures"] = [] if estimates is None else figures(metrics, estimates)
    remark = ""
    if size > MOST_SLIDERS:
        some = f"The {len(views):,} labels with the most errors, of {size:,}."
        remark = some if len(views) < size else "The labels with the most errors come first."
        remark += f" The first {MOST_SLIDERS} have a threshold to drag." * bool(views[0]["stops"])
    return {"views": views, "outlying": outlying, "remark": remark, "multilabel": True, "whole": True}, cells
