"""The tables of an unpaired comparison that text and plots share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Label
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup
from offdiag.results.class_mix import true_classes
from offdiag.results.unpaired import UnpairedDifference


@dataclass(frozen=True)
class ClassChange:
    name: str
    # Before and now.
    shares: tuple[float, float]
    recalls: tuple[float, float]
    change: Estimate
    is_worse: bool


def class_name(own: UnpairedDifference, label: Label) -> str:
    return (own.baseline_report._sample.classes.names | own.report._sample.classes.names).get(label, str(label))


def real_class_changes(own: UnpairedDifference) -> list[tuple[str, str, Estimate]]:
    """The metric, the class's name and the change, largest loss first."""
    return [(metric, class_name(own, label), change) for (metric, label), change in own._class_changes.items()]


def class_changes(own: UnpairedDifference, most: int | None) -> tuple[list[ClassChange], int]:
    """For the true classes that both sides have, and their number. Of many, those whose recall most surely fell."""
    sides, analysis, recall = (own.baseline_report, own.report), own._analysis, lookup("recall")
    if not all(side._sample.predicts and side.labels for side in sides):
        return [], 0
    weights = [true_classes(side._analysis) for side in sides]
    counts = [side._analysis.cells.counts for side in sides]
    totals = [np.broadcast_to(k.support.sum() if own.report.spans else k.known, k.support.shape) for k in counts]
    labels, worse = [label for label in weights[1] if label in weights[0]], set(own.worse_classes())
    indexes = [own._sample.classes.position[label] for label in labels]
    now, rows = analysis.after.class_values(recall)[indexes].tolist(), []
    for label, value, change in zip(labels, now, analysis.class_estimates(recall, indexes), strict=True):
        before, after = (
            float(each[label] / total[side._sample.classes.position[label]])
            for side, each, total in zip(sides, weights, totals, strict=True)
        )
        recalls = value - change.value, value
        rows.append(ClassChange(class_name(own, label), (before, after), recalls, change, label in worse))
    if most is not None and len(rows) > most:
        rows = sorted(
            rows, key=lambda row: (not row.is_worse, row.change.high if row.change.method else row.change.value)
        )
    return rows[:most], len(labels)
