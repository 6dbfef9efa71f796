"""Turns a per-class metric into one number, in each of the ways that a name's suffix can ask for."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from offdiag.arrays import Array, share
from offdiag.metrics.counts import Counts, Sizes, Total, averaged_step, effective_rows
from offdiag.metrics.kinds import Average, CellMean, ClassRatio, Metric, Ranking, RankingAverage, Summed
from offdiag.tally.tasks import OneLabel, SeveralLabels, Task

# With weights, a class's rows count for more only beyond this factor: a small class that shows no errors may
# well hide two.
MARGIN = 2
MEANINGS: dict[Average, str] = {
    "macro": "the plain mean over classes",
    "micro": "all classes pooled",
    "weighted": "the mean over classes, weighted by their rows",
    "custom": "the mean over classes, weighted by class_weight",
    "samples": "the mean over rows, each judged on its own labels",
    "ovo": "the mean over all pairs of classes (Hand and Till)",
}


def averaged(base: Metric, how: Average) -> Metric:
    facts: dict[str, Any] = {
        "name": f"{base.name}_{how}",
        "meaning": f"{base.name}: {MEANINGS[how]}.",
        "alias_of": base.alias_of and f"{base.alias_of}_{how}",
        "low": base.low,
        "high": base.high,
        "higher_is_better": base.higher_is_better,
        "has_direction": base.has_direction,
        "option": "class_weight" if how == "custom" else None,
        "suits": {"samples": SeveralLabels, "ovo": OneLabel}.get(how, Task),
        "class_average": how in ("macro", "custom", "ovo"),
        "undefined": "no class is left to average over",
    }
    if isinstance(base, Ranking):
        facts["undefined"] = "no class has both positive and negative rows"
        return RankingAverage(of=(base, how), **facts)
    assert isinstance(base, ClassRatio)
    if how == "samples":
        return CellMean(formula=lambda cells: share(*base.formula(cells.within_rows())), **facts)
    if how == "micro":
        return Summed(formula=partial(_micro, base), step=partial(_micro_step, base), of=(base, how), **facts)

    weights = partial(weights_of_classes, how=how)

    def formula(k: Counts, total: Total) -> Any:
        # An undefined value counts as 0, so that ignoring a class never pays.
        return total(share(*base.formula(k)) * weights(k)) / total(weights(k))

    def step(sizes: Sizes) -> float:
        if how == "weighted":
            return sizes.row
        return averaged_step(weights(sizes.counts), class_rows(base, sizes.counts, sizes.squares), sizes.total)

    return Summed(formula=formula, step=step, of=(base, how), **facts)


def weights_of_classes(k: Counts, how: Average) -> Array:
    return k.averaged if how == "macro" else k.averaged_support if how == "weighted" else k.averaged * k.importance


def pooled(k: Counts, total: Total) -> Counts:
    """The counts of all averaged classes, added up."""
    sums = (total(term * k.averaged) for term in (k.tp, k.support, k.predicted, k.known))
    return Counts(*sums, noise=k.noise)  # type: ignore[misc]


def class_rows(base: ClassRatio, counts: Counts, squares: Counts) -> Array:
    """How many rows each class's value rests on."""
    whole = base.formula(counts)[1]
    if squares is counts:
        return effective_rows(whole, whole)
    rows = effective_rows(whole, base.formula(squares)[1])
    # The class's own rows may weigh far more or less than the others, which show in the whole only as errors.
    own_weight, other_weight = share(squares.support, counts.support), share(squares.negatives, counts.negatives)
    even = whole / rows
    alike, real = _furthest_move(base, counts, np.array([even, own_weight]), np.array([even, other_weight]))
    factor = np.where((alike > 0) & (real > 0), share(alike, real), 1)
    return np.maximum(1, rows * np.maximum(factor / MARGIN, np.minimum(factor, 1)))  # type: ignore[no-any-return]


def _furthest_move(base: ClassRatio, k: Counts, own: Array, other: Array) -> Array:
    """How far each value can move when one row's prediction changes, given the weight of a row of each side."""
    found, lost, still = np.minimum(own, k.fn), np.minimum(own, k.tp), np.zeros(own.shape)
    # Each way in which a prediction can change, stacked so that one call of the formula serves for all.
    hits = np.array([found, -lost, still, still])
    said = np.array([found, -lost, np.minimum(other, k.tn), -np.minimum(other, k.fp)])
    support = k.support + np.zeros(hits.shape)
    after = base.values(replace(k, tp=k.tp + hits, support=support, predicted=k.snapped(k.predicted + said)))
    # A value that is undefined before or after has not moved.
    return np.fmax.reduce(np.abs(after - base.values(k)), initial=0)  # type: ignore[no-any-return]


def _micro(base: ClassRatio, k: Counts, total: Total) -> Array:
    return share(*base.formula(pooled(k, total)))


def _micro_step(base: ClassRatio, sizes: Sizes) -> float:
    counts = pooled(sizes.counts, sizes.total)
    if sizes.squares is sizes.counts:
        return 1 / max(1.0, float(base.formula(counts)[1]))
    return float(1 / class_rows(base, counts, pooled(sizes.squares, sizes.total)))
