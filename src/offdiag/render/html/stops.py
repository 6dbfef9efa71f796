"""The stops of the threshold slider. Each has its exact matrix, and intervals made as the report's own are."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, share, sum_by
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.layout import of_model
from offdiag.inputs.options import Options
from offdiag.intervals.analysis import Analysis
from offdiag.intervals.estimate import Estimate
from offdiag.metrics import lookup, selection
from offdiag.metrics.kinds import UserMetric
from offdiag.render.html.tables import Cell, figure, own_span
from offdiag.results.curves import class_scores, swept
from offdiag.results.lookup import answer
from offdiag.results.report import Report
from offdiag.tally.classes import negative_class
from offdiag.tally.counting import count
from offdiag.tally.ranking import Sweep
from offdiag.tally.sample import Sample
from offdiag.tally.table import Table

FINE, COARSE = 100, 20
# Each stop's intervals take a pass over the clusters.
MANY_CLUSTERS = 20_000


def metrics_beside(report: Report) -> list[str]:
    """The metrics shown beside a 2x2 matrix."""
    names = ["precision", "recall", "f1", "specificity"]
    if report.task == "multilabel":
        return names
    chosen = (lookup(name) for name in report._sample.options.metrics or ["accuracy", "mcc", "cost"])
    usable = (x for x in chosen if x.needs == "labels" and not selection.obstacle(x, report._sample))
    return list(dict.fromkeys(names + [metric.name for metric in usable if not isinstance(metric, UserMetric)]))


def figures(metrics: Iterable[str], estimates: Iterable[Estimate]) -> list[Cell]:
    return [figure(estimate, own_span(name)) for name, estimate in zip(metrics, estimates, strict=True)]


def stops(report: Report, index: int, steps: int) -> dict[str, Any] | None:
    """The slider for one class against the rest, if that class has scores."""
    own = report._sample.layout.models[report._sample.models[0]]
    if report._sample.classes.label(index) not in own.columns:
        return None
    scores, hit, table = class_scores(report._analysis, index)
    steps = COARSE if len(report._sample.state.vocab.get("cluster", ())) > MANY_CLUSTERS else steps
    in_force = _cut_in_force(report, index)
    cuts = _cuts(report, swept(scores, hit, table), steps)
    # Between the edges of a bin, no count is known.
    cuts = sorted({*cuts, in_force} if in_force is not None and report._sample.options.bins is None else set(cuts))
    if not cuts:
        return None
    base, negative, positive = _two_classes(report, index)
    lines, metrics, pred = _by_step(scores, hit, table, cuts), metrics_beside(report), of_model("pred", base.models[0])
    truth, matrices, measured = np.where(lines.keys["hit"], positive, negative), [], []
    clusters = {name: codes for name, codes in lines.keys.items() if name == "cluster"}
    for at in range(len(cuts)):
        flagged = lines.keys["step"] > at
        cells = Table({"truth": truth, pred: np.where(flagged, positive, negative), **clusters}, lines.values).grouped()
        analysis = Analysis(replace(base, counted={"cells": cells}))
        measured.append(figures(metrics, (answer(analysis, name) for name in metrics)))
        # True negatives, false positives, false negatives and true positives.
        amounts = lines.mass if lines.weighted else lines.count
        matrices.append(sum_by(2 * lines.keys["hit"] + flagged, amounts, 4).tolist())
    start, exact = _start(report, index, np.array(matrices, float), cuts.index(in_force) if in_force in cuts else None)
    return {
        "cuts": [repr(cut).removesuffix(".0") for cut in cuts],
        "matrices": matrices,
        "figures": measured,
        "sides": [negative, positive],
        "start": start,
        "exact": exact,
        "score": {"proba": "probability", "logits": "logit"}.get(own.kind or "", "score"),
        "remark": "Away from the report's own threshold, intervals are the default ones, not the bootstrap's."
        * (report._sample.options.interval == "bootstrap"),
    }


def _by_step(scores: Array, hit: Array, table: Table, cuts: list[float]) -> Table:
    """The rows, grouped by how many cuts they pass. Cuts take the scores' precision, as `threshold` does."""
    with np.errstate(over="ignore"):
        steps = np.array(cuts, scores.dtype).searchsorted(scores, "right")
    clusters = {name: codes for name, codes in table.keys.items() if name == "cluster"}
    amounts = {name: column for name, column in table.values.items() if name in ("count", "weight", "square")}
    return Table({"hit": hit.view(np.int8), "step": steps, **clusters}, amounts).grouped()


def _two_classes(report: Report, index: int) -> tuple[Sample, int, int]:
    """A sample with predictions whose cells can be swapped for a stop's, and its negative and positive class."""
    sample, options = report._sample, report._sample.options
    interval = "auto" if options.interval == "bootstrap" else options.interval
    if report.task == "multilabel":
        plain = Options(interval=interval, level=options.level)
        return Report(count(Batch([0, 1], {ONLY_MODEL: Outputs([0, 1])}), plain, streaming=False), plain)._sample, 0, 1
    models = tuple(replace(model, predictions="derived") for model in sample.layout.models)
    state = replace(sample.state, layout=replace(sample.layout, models=models))
    negative = negative_class(sample.classes.labels, sample.classes.label(index), options)
    return replace(sample, state=state, options=replace(options, interval=interval)), negative, index


def _cut_in_force(report: Report, index: int) -> float | None:
    """The threshold that made the predictions. `_start` checks it against the counts."""
    own = report._sample.layout.models[report._sample.models[0]]
    cut: Any = report._sample.options.threshold
    if isinstance(cut, tuple):
        label = report._sample.classes.label(index)
        cut = dict(cut)[label] if isinstance(cut[0], tuple) else cut[min(own.columns.index(label), len(cut) - 1)]
    cut = {"proba": 0.5, "logits": 0.0}.get(own.kind or "") if cut is None else cut
    return cut if own.predictions == "derived" and cut is not None and math.isfinite(cut) else None


def _start(report: Report, index: int, matrices: Array, in_force: int | None) -> tuple[int, bool]:
    """The stop nearest to the report's own predictions, and whether it is them."""
    tn, fp, fn, tp = matrices.T
    if not report._sample.predicts:
        return int((share(tp, tp + fn) + share(tn, tn + fp)).argmax()), False
    counts = report._analysis.cells.counts
    gaps = np.abs(tp - counts.tp[index]) + np.abs(fp - counts.fp[index])
    answered = len(report._sample.classes) == 2 or report.task == "multilabel"
    if in_force is not None and answered and gaps[in_force] <= 1e-12 * counts.n:
        return in_force, True
    return int(gaps.argmin()), False


def _cuts(report: Report, sweep: Sweep, steps: int) -> list[float]:
    """Round thresholds, lying closer where the scores do."""
    finite = np.isfinite(sweep.thresholds)
    # Both classes count alike, so that a rare one gets its share of the stops.
    passed = (share(sweep.tp, sweep.positives) + share(sweep.fp, sweep.negatives))[finite]
    values = sweep.thresholds[finite]
    probable = report._sample.layout.models[report._sample.models[0]].kind == "proba"
    if len(values) <= steps and not probable:
        return [float(str(value)) for value in values]
    if not len(values):
        return []
    levels = np.linspace(0, passed[-1], steps // 2 + 1 if probable else steps + 1)
    picked = np.unique(values[passed.searchsorted(levels).clip(max=len(values) - 1)]).astype(float)
    if report._sample.options.bins is not None:
        return list(np.unique([*picked, *values[:: max(1, 2 * len(values) // steps)]]).tolist())
    gaps = np.diff(picked, prepend=-np.inf, append=np.inf)
    gaps = np.minimum(gaps[:-1], gaps[1:]).clip(max=np.abs(picked).max() or 1)
    cuts = [round(x, -math.floor(math.log10(gap))) for x, gap in zip(picked.tolist(), gaps.tolist(), strict=True)]
    if not probable:
        return cuts
    step_of = (picked * steps).astype(int)
    crowded = np.bincount(step_of)[step_of] > max(2, len(picked) // 16)
    return [at / steps for at in range(steps + 1)] + np.array(cuts)[crowded].tolist()  # type: ignore[no-any-return]
