"""Curves as data: ROC, precision-recall, reliability, and accuracy against the share of rows kept."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from offdiag.arrays import Array, share
from offdiag.errors import InputError
from offdiag.inputs.layout import of_model
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.limits import agresti_coull, quantile
from offdiag.tally.binning import CALIBRATION_BINS, confidence_bins, edges_for
from offdiag.tally.ranking import Sweep, sweep
from offdiag.tally.table import Table


class Curve(Mapping[str, Array]):
    """Named columns of equal length, by key or by attribute. `pandas.DataFrame(dict(curve))` makes a frame."""

    def __init__(self, **columns: Array) -> None:
        vars(self).update(columns)

    def __getitem__(self, name: str) -> Array:
        return vars(self)[name]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def __repr__(self) -> str:
        return f"Curve({len(next(iter(self.values()))):,} points: {', '.join(self)})"


def class_scores(analysis: Analysis, index: int) -> tuple[Array, Array, Table]:
    """One class's scores, whether each is a positive, and the lines that they belong to."""
    sample = analysis.sample
    model, label = sample.models[-1], sample.classes.label(index)
    own, scored = sample.layout.models[model], analysis.scores[model].scored
    if label not in own.columns:
        raise InputError(f"There are no scores for class {sample.classes.name(index)}.")
    column = own.columns.index(label)
    if scored is None:
        assert own.kind is not None
        table = sample.raw("ranking")
        table = table.take(table.keys["column"] == column)
        floors = np.append(0 if own.kind == "proba" else -np.inf, edges_for(sample.options.bins or 0, own.kind))
        return floors[table.keys[of_model("step", model)]], table.keys["hit"] > 0, table
    hit = np.zeros(len(scored.values), bool)
    hit[scored.hits[0][scored.hits[1] == column]] = True
    return scored.ranked[:, column], hit, sample.rows


def swept(scores: Array, hit: Array, table: Table) -> Sweep:
    return sweep(scores, hit, table.mass if table.values.keys() & {"count", "weight"} else None)


def ranking_curve(analysis: Analysis, kind: str, index: int) -> Curve:
    points = swept(*class_scores(analysis, index))
    if not points.positives or (kind == "roc" and not points.negatives):
        raise InputError(
            f"Class {analysis.sample.classes.name(index)} needs both positive and negative rows for a curve."
        )
    if kind == "roc":
        return Curve(
            fpr=np.append(0, points.fp / points.negatives),
            tpr=np.append(0, points.tp / points.positives),
            threshold=np.append(np.inf, points.thresholds),
        )
    if kind == "pr":
        return Curve(
            recall=points.tp / points.positives,
            precision=points.tp / (points.tp + points.fp),
            threshold=points.thresholds,
        )
    return Curve(
        threshold=points.thresholds,
        tp=points.tp,
        fp=points.fp,
        fn=points.positives - points.tp,
        tn=points.negatives - points.fp,
    )


def reliability_curve(analysis: Analysis, bins: int) -> Curve:
    evidence = analysis.scores[analysis.sample.models[-1]]
    if bins < 1 or (evidence.scored is None and CALIBRATION_BINS % bins):
        raise InputError(
            f"bins is {bins}. It must be 1 or more, and with binned scores it must divide {CALIBRATION_BINS}."
        )
    stated, right, units = evidence.calibration
    where, table = confidence_bins(stated, bins), units.table
    mass, stated_sum, hits, square, rows = (
        np.bincount(where, amounts, bins)
        for amounts in (table.mass, table.mass * stated, table.mass * right, table.square, table.count)
    )
    observed, effective = share(hits, mass), share(mass * mass, square)
    if units.clustered:
        within = np.bincount(
            units.cluster * bins + where, table.mass * (right - observed[where]), len(units.removed) * bins
        )
        variance = share((within.reshape(-1, bins) ** 2).sum(axis=0), mass * mass)
        effective = np.minimum(
            effective,
            np.where(variance > 0, share(observed * (1 - observed), variance), effective / units.step_factor),
        )
    filled, z = mass > 0, quantile(analysis.sample.options.level, units.freedom)
    low, high = np.array([agresti_coull(p, m, z) for p, m in zip(observed[filled], effective[filled], strict=True)]).T
    return Curve(
        stated=stated_sum[filled] / mass[filled],
        observed=observed[filled],
        low=low,
        high=high,
        rows=rows[filled].astype(np.int64),
    )


def coverage_curve(analysis: Analysis) -> Curve:
    model = analysis.sample.models[-1]
    evidence = analysis.scores[model]
    stated, right, units = evidence.calibration
    if analysis.sample.classes.positive_label is not None and analysis.sample.layout.models[model].kind != "confidence":
        # These speak for the positive class; the curve needs the likelier one.
        stated, right = np.maximum(stated, 1 - stated), right == (stated >= 0.5)
    points = swept(stated, right, units.table)
    kept = points.tp + points.fp
    return Curve(kept=kept / kept[-1], accuracy=points.tp / kept, threshold=points.thresholds)
