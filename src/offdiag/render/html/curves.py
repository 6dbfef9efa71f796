"""The data behind the charts, thinned to what a screen can show."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.render.html.tables import figure, shown
from offdiag.results.curves import coverage_chart, ranking_charts
from offdiag.results.facts import Facts
from offdiag.results.lookup import obstacle
from offdiag.results.report import Report
from offdiag.results.worst import classes_by_value, defined_classes

MOST_CURVES = 10
POINTS = 300

Data = dict[str, Any]


def curves(report: Report) -> Data | None:
    if report.runs:
        return None
    facts, calibrated = Facts(report), not obstacle(report, "ece")
    chosen = [] if obstacle(report, "roc_auc") else defined_classes(report, "roc_auc")
    if facts.positive is not None:
        chosen = [at for at in chosen if at == facts.positive]
    elif len(chosen) > MOST_CURVES:
        chosen = classes_by_value(report, "roc_auc", MOST_CURVES)
    if not chosen and not calibrated:
        return None
    data: Data = {"classes": [_ranking(report, facts, at) for at in chosen], "reliability": None, "coverage": None}
    some = report.positive is None and bool(chosen) and facts.class_count > MOST_CURVES
    data["remark"] = (
        f"The {len(chosen)} of {facts.class_count:,} with the lowest ROC AUC, each against the rest." * some
    )
    if calibrated:
        bins = report.curve("reliability")
        columns = ["stated", "observed", "low", "high"] if facts.interval else ["stated", "observed"]
        data["reliability"] = np.column_stack([bins[name] for name in columns]).round(4).tolist()
        data["of_positive"] = facts.stated_class is not None or report.task == "multilabel"
    if calibrated and report.task != "multilabel":
        coverage = coverage_chart(report)
        data["coverage"] = _thinned(coverage["kept"], coverage["accuracy"])
    return data


def _ranking(report: Report, facts: Facts, index: int) -> Data:
    roc, pr = ranking_charts(report, index, "roc", "pr")
    return {
        "name": shown(facts.name_of(index)),
        "roc": [[0, 0], *_thinned(roc.x[1:], roc.y[1:])],
        "pr": _thinned(pr.x, pr.y),
        "figures": [figure(roc.area, (0, 1)), figure(pr.area, (0, 1))],
    }


def _thinned(x: Array, y: Array) -> list[list[float]]:
    """Points spread evenly along the line, with both ends and both sides of every jump."""
    along = np.append(0, (np.abs(np.diff(x)) + np.abs(np.diff(y))).cumsum())
    reached = along.searchsorted(np.linspace(0, along[-1], POINTS)).clip(1, len(x) - 1)
    jumped = reached[along[reached] - along[reached - 1] > along[-1] / POINTS] - 1
    kept = np.unique([0, *reached, *jumped, len(x) - 1])
    return np.column_stack([x[kept], y[kept]]).round(4).tolist()  # type: ignore[no-any-return]
