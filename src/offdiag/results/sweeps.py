"""One class against the rest at many thresholds: metrics at every score, and a slider's stops with their intervals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, share, sum_by
from offdiag.errors import InputError
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup
from offdiag.metrics.kinds import UserMetric
from offdiag.metrics.operating import YOUDEN, Points, TwoByTwo
from offdiag.results.curves import class_scores, ranking_curves, sketched
from offdiag.results.facts import DEFAULT_THRESHOLDS, own_model
from offdiag.results.lookup import answer, obstacle, require
from offdiag.results.report import Report
from offdiag.tally.classes import negative_class
from offdiag.tally.counting import count
from offdiag.tally.ranking import Sweep
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

# About how many stops a slider has.
FINE, COARSE = 100, 20
# Each stop's intervals take a pass over the clusters.
MANY_CLUSTERS = 20_000


@dataclass(frozen=True)
class Stops:
    """Each stop has its exact matrix, and intervals made as the report's own are, but never by the bootstrap."""

    thresholds: list[float]
    # At each stop: tn, fp, fn and tp; and an estimate for each of `two_by_two_metrics`.
    matrices: list[list[float]]
    estimates: list[list[Estimate]]
    # The positions of the negative and the positive class.
    sides: tuple[int, int]
    # The stop nearest to the report's own predictions, and whether it gives exactly those.
    start: int
    exact: bool


def metric_sweep(report: Report, index: int, metrics: Sequence[str]) -> tuple[Array, list[Array]]:
    """Every distinct score of the class at `index`, falling, and each metric's value with that as the threshold."""
    (curve,) = ranking_curves(report._analysis, index, "threshold")
    points = Points(curve["tp"], curve["fp"], curve["tp"][-1], curve["fp"][-1])
    return curve["threshold"], [_values(report, index, name, points) for name in metrics]


def _values(report: Report, index: int, name: str, points: Points) -> Array:
    metric = None if name == YOUDEN else lookup(name)
    if metric and metric.option:
        require(report, name)
    if report._sample.task.decides_each_label or (index == report._sample.classes.positive and points.negatives):
        return TwoByTwo.of(report._analysis.cells).values(name, points)
    if metric and (metric.option or metric.class_average):
        raise InputError(f"{name} has no value for one class against the rest. Name a metric such as f1 or mcc.")
    return TwoByTwo(None, np.ones(2), np.ones(2)).values(name, points)


def two_by_two_metrics(report: Report) -> list[str]:
    """The metrics shown beside a 2x2 matrix."""
    names = ["precision", "recall", "f1", "specificity"]
    if report._sample.task.decides_each_label:
        return names
    chosen = map(lookup, report._sample.options.metrics or ["accuracy", "mcc", "cost"])
    built_in = [x.name for x in chosen if x.needs == "labels" and not isinstance(x, UserMetric)]
    return list(dict.fromkeys(names + [name for name in built_in if not obstacle(report, name)]))


def slider_stops(report: Report, index: int, steps: int) -> Stops | None:
    """About `steps` stops for the class at `index`, if it has scores, and they are those of one run."""
    sample = report._sample
    if sample.layout.has_runs or sample.classes.label(index) not in own_model(sample).columns:
        return None
    scores, hit, table = class_scores(report._analysis, index)
    if not len(scores):
        return None
    steps = COARSE if len(sample.state.vocab.get("cluster", ())) > MANY_CLUSTERS else steps
    cuts, in_force = _round_cuts(sample, sketched(scores, hit, table), steps), cut_in_force(report, index)
    # With binned scores, counts are known only at the edges of the bins.
    if in_force is not None and sample.options.bins is None:
        cuts.append(in_force)
    cuts = sorted(set(cuts))
    if not cuts:
        return None
    base, sides = _two_classes(sample, index)
    groups, metrics = _by_cuts_passed(scores, hit, table, cuts), two_by_two_metrics(report)
    amounts = groups.mass if groups.weighted else groups.count
    matrices, estimates = [], []
    for at in range(len(cuts)):
        flagged = groups.keys["passed"] > at
        analysis = analysis_at(base, groups, flagged, sides)
        estimates.append([answer(analysis, name) for name in metrics])
        matrices.append(sum_by(2 * groups.keys["hit"] + flagged, amounts, 4).tolist())
    start = _start(report, index, np.array(matrices, float), cuts.index(in_force) if in_force in cuts else None)
    return Stops(cuts, matrices, estimates, sides, *start)


def clusters_of(table: Table) -> dict[str, Array]:
    return {name: codes for name, codes in table.keys.items() if name in ("cluster", "image")}


def _by_cuts_passed(scores: Array, hit: Array, table: Table, cuts: list[float]) -> Table:
    """The rows, grouped by how many cuts they pass. Cuts take the scores' precision, as `threshold` does."""
    with np.errstate(over="ignore"):
        passed = np.array(cuts, scores.dtype).searchsorted(scores, "right")
    amounts = {name: column for name, column in table.values.items() if name in ("count", "weight", "square")}
    return Table({"hit": hit.view(np.int8), "passed": passed, **clusters_of(table)}, amounts).grouped()


def analysis_at(base: Sample, groups: Table, flagged: Array, sides: tuple[int, int]) -> Analysis:
    """As if the flagged groups of rows had been predicted positive."""
    negative, positive = sides
    truth, pred = np.where(groups.keys["hit"], positive, negative), np.where(flagged, positive, negative)
    cells = Table({"truth": truth, of_model("pred", base.models[0]): pred, **clusters_of(groups)}, groups.values)
    return Analysis(replace(base, counted={"cells": cells.grouped()}))


def _stop_interval(options: Options) -> Any:
    return "auto" if options.interval == "bootstrap" else options.interval


def blank_binary(sample: Sample) -> Sample:
    """A sample of the classes 0 and 1, whose intervals are made as this one's are."""
    plain = Options(interval=_stop_interval(sample.options), level=sample.options.level)
    binary = count(Batch([0, 1], {ONLY_MODEL: Outputs([0, 1])}), plain, streaming=False)
    return Report(binary, plain)._sample


def for_each_positive(report: Report) -> list[Report]:
    """Where two classes have scores and neither is positive, the report as it would be with each as positive."""
    sample = report._sample
    classes, columns = sample.classes, own_model(sample).columns
    undecided = classes.task == "binary" and classes.positive_label is None and not sample.options.exclude
    if not undecided or sample.layout.has_runs or not classes.real == len(columns) == 2:
        return []
    return [report._with_options(replace(sample.options, positive=classes.label(at))) for at in range(2)]


def _two_classes(sample: Sample, index: int) -> tuple[Sample, tuple[int, int]]:
    """A sample with predictions whose cells can be swapped for a stop's, and its negative and positive class."""
    if sample.task.decides_each_label:
        return blank_binary(sample), (0, 1)
    options, interval = sample.options, _stop_interval(sample.options)
    models = tuple(replace(model, predictions="derived") for model in sample.layout.models)
    state = replace(sample.state, layout=replace(sample.layout, models=models))
    negative = negative_class(sample.classes.labels, sample.classes.label(index), options)
    return replace(sample, state=state, options=replace(options, interval=interval)), (negative, index)


def cut_in_force(report: Report, index: int) -> float | None:
    """The threshold that made the predictions of the class at `index`, if one did and it is known."""
    sample = report._sample
    own, label = own_model(sample), sample.classes.label(index)
    cut: Any = sample.options.for_model(own.name).threshold
    if label not in own.columns:
        return None
    if cut is None:
        cut = DEFAULT_THRESHOLDS.get(own.kind)
    elif isinstance(cut, tuple) and isinstance(cut[0], tuple):
        cut = dict(cut).get(label)
    elif isinstance(cut, tuple) and len(cut) == 1:
        cut = cut[0]
    elif isinstance(cut, tuple):
        # The list follows the input's columns, whose order older tallies did not keep.
        cut = cut[own.places[own.columns.index(label)]] if own.places else None
    return float(cut) if own.predictions == "derived" and cut is not None and math.isfinite(cut) else None


def _start(report: Report, index: int, matrices: Array, in_force: int | None) -> tuple[int, bool]:
    tn, fp, fn, tp = matrices.T
    if not report._sample.predicts:
        return int((share(tp, tp + fn) + share(tn, tn + fp)).argmax()), False
    counts = report._analysis.cells.counts
    gaps = np.abs(tp - counts.tp[index]) + np.abs(fp - counts.fp[index])
    all_answered = len(report._sample.classes) == 2 or report._sample.task.decides_each_label
    if in_force is not None and all_answered and gaps[in_force] <= 1e-12 * counts.n:
        return in_force, True
    return int(gaps.argmin()), False


def _round_cuts(sample: Sample, sweep: Sweep, steps: int) -> list[float]:
    """Round thresholds, lying closer where the scores do."""
    finite = np.isfinite(sweep.thresholds)
    # Both classes count alike, so that a rare one gets its share of the stops.
    passed = (share(sweep.tp, sweep.positives) + share(sweep.fp, sweep.negatives))[finite]
    values, probabilities = sweep.thresholds[finite], own_model(sample).kind == "proba"
    if len(values) <= steps and not probabilities:
        return [float(str(value)) for value in values]
    if not len(values):
        return []
    levels = np.linspace(0, passed[-1], steps // 2 + 1 if probabilities else steps + 1)
    picked = np.unique(values[passed.searchsorted(levels).clip(max=len(values) - 1)]).astype(float)
    if sample.options.bins is not None:
        return list(np.unique([*picked, *values[:: max(1, 2 * len(values) // steps)]]).tolist())
    # Each keeps only the digits that tell it from its nearest neighbour.
    gaps = np.diff(picked, prepend=-np.inf, append=np.inf)
    gaps = np.minimum(gaps[:-1], gaps[1:]).clip(max=np.abs(picked).max() or 1)
    cuts = [round(x, -math.floor(math.log10(gap))) for x, gap in zip(picked.tolist(), gaps.tolist(), strict=True)]
    if not probabilities:
        return cuts
    # Probabilities get even steps, and the picked cuts only where many fall within one step.
    step_of = (picked * steps).astype(int)
    crowded = np.bincount(step_of)[step_of] > max(2, len(picked) // 16)
    return [at / steps for at in range(steps + 1)] + np.array(cuts)[crowded].tolist()  # type: ignore[no-any-return]
