"""The data behind the charts, thinned to what a screen can show."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array, largest
from offdiag.metrics import lookup, selection
from offdiag.render.html.tables import figure, shown
from offdiag.results.report import Report

MOST_CURVES = 10
POINTS = 300
AREAS = ("roc_auc", "average_precision")

Data = dict[str, Any]


def curves(report: Report) -> Data | None:
    ranking = [] if selection.obstacle(lookup("roc_auc"), report._sample) else _ranking(report)
    calibrated = not selection.obstacle(lookup("ece"), report._sample)
    if not ranking and not calibrated:
        return None
    real, data = report._sample.classes.real, dict[str, Any](classes=ranking, reliability=None, coverage=None)
    some = report.positive is None and 0 < len(ranking) < real and real > MOST_CURVES
    data["remark"] = f"The {len(ranking)} of {real:,} with the lowest ROC AUC, each against the rest." * some
    if calibrated:
        bins, coverage = report.curve("reliability"), report.curve("coverage")
        columns = ["stated", "observed", *["low", "high"] * (report._sample.options.interval is not None)]
        data["reliability"] = np.column_stack([bins[name] for name in columns]).round(4).tolist()
        data["coverage"] = _thinned(coverage["kept"], coverage["accuracy"])
        kind = report._sample.layout.models[report._sample.models[0]].kind
        data["of_positive"] = report.positive is not None and kind != "confidence"
    return data


def _ranking(report: Report) -> list[Data]:
    classes, analysis = report._sample.classes, report._analysis
    areas = analysis.class_values(lookup("roc_auc"))
    chosen = np.flatnonzero(~np.isnan(areas))
    if classes.positive is not None:
        chosen = chosen[chosen == classes.positive]
    elif len(chosen) > MOST_CURVES:
        chosen = chosen[largest(-areas[chosen], MOST_CURVES)]
    found = []
    for at in chosen.tolist():
        counts = report.curve("threshold", classes.label(at))
        tp, fp = counts["tp"], counts["fp"]
        recall = tp / tp[-1]
        found.append(
            {
                "name": shown(classes.name(at)),
                "roc": [[0, 0], *_thinned(fp / fp[-1], recall)],
                "pr": _thinned(recall, tp / (tp + fp)),
                "figures": [figure(analysis.estimate(lookup(name), at), (0, 1)) for name in AREAS],
            }
        )
    return found


def _thinned(x: Array, y: Array) -> list[list[float]]:
    """Points spread evenly along the line, with both ends and both sides of every jump."""
    along = np.append(0, (np.abs(np.diff(x)) + np.abs(np.diff(y))).cumsum())
    reached = along.searchsorted(np.linspace(0, along[-1], POINTS)).clip(1, len(x) - 1)
    jumped = reached[along[reached] - along[reached - 1] > along[-1] / POINTS] - 1
    kept = np.unique([0, *reached, *jumped, len(x) - 1])
    return np.column_stack([x[kept], y[kept]]).round(4).tolist()  # type: ignore[no-any-return]
