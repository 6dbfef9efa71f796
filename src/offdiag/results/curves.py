"""Curves as data: ROC, precision-recall, reliability, and accuracy against the share of rows kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from offdiag.arrays import Array, Label, share, sorted_distinct
from offdiag.errors import InputError, listed
from offdiag.inputs.layout import of_model
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.limits import agresti_coull, quantile
from offdiag.intervals.units import Units
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.metrics import lookup
from offdiag.results.base import Displayed, Library, data_frame
from offdiag.results.lookup import Measured, obstacle
from offdiag.tally.binning import CALIBRATION_BINS, confidence_bins, edges_for
from offdiag.tally.ranking import Sweep, sweep
from offdiag.tally.table import Table

CURVES = ("roc", "pr", "threshold", "reliability", "coverage")
AREAS = {"roc": "roc_auc", "pr": "average_precision"}
# A chart follows the positives, and the negatives, in at least this many steps: far more than it has pixels.
SKETCH_STEPS = 10_000
# Up to this many rows, the whole sweep is quick.
WORTH_A_SKETCH = 500_000

Sweeper = Callable[[Array, Array, Table], Sweep]


class Curve(Displayed, Mapping[str, Array]):
    """Named columns of equal length, by key or by attribute. `Report.curve` makes these.

    >>> curve = od.evaluate([0, 0, 1, 1], proba=[0.1, 0.6, 0.4, 0.9]).curve("roc")
    >>> list(curve), curve.tpr.tolist()
    (['fpr', 'tpr', 'threshold'], [0.0, 0.5, 0.5, 1.0, 1.0])
    """

    _view = "curve"

    def __init__(self, **columns: Array) -> None:
        vars(self).update(columns)

    def __getitem__(self, name: str) -> Array:
        return vars(self)[name]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def to_frame(self, library: Library = "pandas") -> Any:
        """A row for each point, as a "pandas" or "polars" frame, as `library` says."""
        return data_frame(library, dict(self))


class RankingChart(NamedTuple):
    """One class's ROC or precision-recall curve, with what is drawn beside it."""

    x: Array
    y: Array
    area: Estimate
    # Where the model's own predictions lie, if it has any.
    predicted: tuple[float, float] | None
    # The class's share of the rows, which is the precision of a guess.
    prevalence: float


def curve_of(report: Measured, kind: str, label: Label, bins: int) -> Curve:
    if kind not in CURVES:
        raise InputError(f"There is no curve {kind!r}. The curves are {listed(CURVES)}.")
    classes, overall = report._sample.classes, kind in ("reliability", "coverage")
    if reason := obstacle(report, "ece" if overall else "roc_auc"):
        raise InputError(f"The {kind} curve {reason}.")
    if kind == "coverage" and report._sample.task.decides_each_label:
        raise InputError("The coverage curve needs one confidence a row, and this task is multilabel.")
    if overall and label is not None:
        raise InputError(f"The {kind} curve is for all classes together. Drop the label.")
    if overall:
        return _coverage(report._analysis) if kind == "coverage" else _reliability(report._analysis, bins)
    label = classes.positive_label if label is None else label
    if label is None:
        raise InputError(f"Say which class the curve is for, as in report.curve({kind!r}, {classes.label(0)!r}).")
    return ranking_curves(report._analysis, classes.find(label), kind)[0]


def ranking_charts(report: Measured, index: int, *kinds: str) -> Iterator[RankingChart]:
    """For the class at `index`. Each kind is "roc" or "pr"."""
    analysis, counts = report._analysis, report._analysis.cells.counts
    recall, specificity, precision = (analysis.value(lookup(x), index) for x in ("recall", "specificity", "precision"))
    predicted = {"roc": (1 - specificity, recall), "pr": (recall, precision)} if report._sample.predicts else {}
    for kind, curve in zip(kinds, ranking_curves(analysis, index, *kinds, sweeper=sketched), strict=True):
        x, y, _ = curve.values()
        area = analysis.estimate(lookup(AREAS[kind]), index)
        yield RankingChart(x, y, area, predicted.get(kind), share(counts.support, counts.known)[index])


def class_scores(analysis: Analysis, index: int) -> tuple[Array, Array, Table]:
    """One class's scores, whether each is a positive, and the table whose entries they are."""
    sample = analysis.sample
    model, label = sample.models[-1], sample.classes.label(index)
    own, scored = sample.layout.models[model], analysis.scores[model].scored
    if label not in (columns := sample.score_columns(model)):
        raise InputError(f"There are no scores for class {sample.classes.name(index)}.")
    column = columns.index(label)
    if scored is None:
        assert own.kind is not None
        table = sample.raw("ranking")
        table = table.take(table.keys["column"] == column)
        floors = np.append(0 if own.kind == "proba" else -np.inf, edges_for(sample.options.bins or 0, own.kind))
        return floors[table.keys[of_model("step", model)]], table.keys["hit"] > 0, table
    hit = scored.is_hit(column)
    if scored.known_labels is None:
        return scored.ranked[:, column], hit, sample.rows
    known = scored.known_rows(column)
    return scored.ranked[known, column], hit[known], Table(sample.rows.keys, sample.rows.amounts).take(known)


def swept(scores: Array, hit: Array, table: Table) -> Sweep:
    return sweep(scores, hit, table.mass if table.values.keys() & {"count", "weight"} else None)


def sketched(scores: Array, hit: Array, table: Table) -> Sweep:
    """Enough of the sweep to draw it. Each point is exact, but a long one keeps only some of its thresholds."""
    if len(scores) <= WORTH_A_SKETCH or table.values.keys() & {"count", "weight"}:
        return swept(scores, hit, table)
    sides = scores.compress(hit), scores.compress(~hit)
    spread_out(np.ndarray.sort, sides, len(scores))
    thresholds = sorted_distinct(np.concatenate([_spaced(side) for side in sides]))[::-1]
    tp, fp = ((len(side) - side.searchsorted(thresholds)).astype(float) for side in sides)
    return Sweep(thresholds, tp, fp)


def _spaced(rising: Array) -> Array:
    """Scores at even steps of rank, and all of the highest, where one row moves the precision far."""
    changes = rising[1:] != rising[:-1]
    if np.count_nonzero(changes) <= SKETCH_STEPS:
        return np.append(rising[:1], rising[1:][changes])
    return np.append(rising[:: len(rising) // SKETCH_STEPS], rising[-SKETCH_STEPS:])


def ranking_curves(analysis: Analysis, index: int, *kinds: str, sweeper: Sweeper = swept) -> list[Curve]:
    """Curves of the class at `index` against the rest, from one sort of its scores."""
    scores, hit, table = class_scores(analysis, index)
    if not hit.any() or ("roc" in kinds and hit.all()):
        name = analysis.sample.classes.name(index)
        raise InputError(f"Class {name} needs both positive and negative rows for a curve.")
    points = sweeper(scores, hit, table)
    return [_ranking(points, kind) for kind in kinds]


def _ranking(points: Sweep, kind: str) -> Curve:
    tp, fp, thresholds = points.tp, points.fp, points.thresholds
    if kind == "roc":
        fpr, tpr = np.append(0, fp / points.negatives), np.append(0, tp / points.positives)
        return Curve(fpr=fpr, tpr=tpr, threshold=np.append(np.inf, thresholds))
    if kind == "pr":
        return Curve(recall=tp / points.positives, precision=tp / (tp + fp), threshold=thresholds)
    return Curve(threshold=thresholds, tp=tp, fp=fp, fn=points.positives - tp, tn=points.negatives - fp)


def _reliability(analysis: Analysis, bins: int) -> Curve:
    evidence = analysis.scores[analysis.sample.models[-1]]
    if bins < 1 or (evidence.scored is None and CALIBRATION_BINS % bins):
        raise InputError(
            f"bins is {bins}. It must be 1 or more, and with binned scores it must divide {CALIBRATION_BINS}."
        )
    if analysis.sample.task.decides_each_label:
        found = evidence.binned_labels(bins)
        stated, labels = (
            share(found.total(found.stated), found.mass),
            found.total(found.labels, found.units.table.count),
        )
        return _with_limits(analysis, found.units, stated, found.observed, found.effective_labels(), labels)
    stated, right, units = evidence.calibration
    where, table, sums = evidence.bins_of_rows(bins), units.table, np.zeros((5, bins))
    for at in row_blocks(len(where), 8):
        own = Table({"bin": where}, table.amounts).take(at)
        terms = own.mass, own.mass * stated[at], own.mass * right[at], own.square, own.count
        sums += [np.bincount(where[at], term, bins) for term in terms]
    mass, stated_sum, hits, square, rows = sums
    observed, effective = share(hits, mass), share(mass * mass, square)
    if units.clustered:
        # Rows of a cluster move together, so each bin counts as the fewer independent rows that would vary as much.
        surplus = table.mass * (right - observed[where])
        by_cluster = np.bincount(units.cluster * bins + where, surplus, len(units.removed) * bins).reshape(-1, bins)
        variance = share((by_cluster**2).sum(axis=0), mass * mass)
        independent = np.where(variance > 0, share(observed * (1 - observed), variance), effective / units.step_factor)
        effective = np.minimum(effective, independent)
    return _with_limits(analysis, units, share(stated_sum, mass), observed, effective, rows)


def _with_limits(
    analysis: Analysis, units: Units, stated: Array, observed: Array, effective: Array, rows: Array
) -> Curve:
    """The reliability curve through the bins that are filled."""
    filled, z = rows > 0, quantile(analysis.sample.options.level, units.freedom)
    low, high = np.array([agresti_coull(p, m, z) for p, m in zip(observed[filled], effective[filled], strict=True)]).T
    rows = rows[filled].astype(np.int64)
    return Curve(stated=stated[filled], observed=observed[filled], low=low, high=high, rows=rows)


def bin_shares(reliability: Curve, bins: int) -> tuple[Array, Array]:
    """The centre of each of the curve's bins, and its share of the rows."""
    # Rounding can carry a bin's mean just over its upper edge.
    centres = (confidence_bins(reliability["stated"] - 1e-12, bins) + 0.5) / bins
    return centres, reliability["rows"] / reliability["rows"].sum()


def coverage_chart(report: Measured) -> Curve:
    """Enough of the coverage curve to draw it."""
    return _coverage(report._analysis, sketched)


def _coverage(analysis: Analysis, sweeper: Sweeper = swept) -> Curve:
    model = analysis.sample.models[-1]
    evidence = analysis.scores[model]
    stated, right, units = evidence.calibration
    if analysis.sample.classes.positive_label is not None and analysis.sample.layout.models[model].kind != "confidence":
        # These speak for the positive class; the curve needs the likelier one.
        right, against = right == (stated >= 0.5), 1 - stated
        stated = np.maximum(stated, against, out=against)
    points = sweeper(stated, right, units.table)
    kept = points.tp + points.fp
    return Curve(kept=kept / kept[-1], accuracy=points.tp / kept, threshold=points.thresholds)
