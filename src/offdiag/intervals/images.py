"""The influence of images on the metrics of masks."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.labels import LabelEvidence
from offdiag.intervals.units import Influence, Parts
from offdiag.metrics.averages import averaged
from offdiag.metrics.kinds import Metric
from offdiag.metrics.masks import Overlap

# Two models tend to fail on the same images, so a difference leaves room for only this part of a failed one.
PAIRED_SHARE = 0.25


def pooled_form(metric: Overlap, evidence: LabelEvidence) -> tuple[Metric, int | None]:
    """The usual metric, and its class, that a pooled overlap is."""
    classes = evidence.cells.sample.classes
    return (averaged(metric.ratio, "macro"), None) if classes.positive is None else (metric.ratio, classes.positive)


def overlap_influence(metric: Overlap, evidence: LabelEvidence) -> Influence:
    classes = evidence.cells.sample.classes
    if metric.per_image:
        return _mean_over_images(metric, evidence)
    if classes.positive is None and classes.positive_label is not None:
        return Influence(math.nan, evidence.units)
    usual, index = pooled_form(metric, evidence)
    return with_room_for_a_failure(evidence.influence(usual, index), usual, index, evidence)


def _mean_over_images(metric: Overlap, evidence: LabelEvidence) -> Influence:
    table, units, images = evidence.cells.table, evidence.units, evidence.images
    scores, mass = images.scores(metric.ratio), images.partition.sums(table.mass)
    # An image weighs what its pixels do on average, whatever its size.
    weights = share(mass, images.partition.sums(table.values.get("drawn_from", table.count)))
    weights, scores = np.where(np.isnan(scores), 0, weights), np.nan_to_num(scores)
    if not (total := weights.sum()) > 0:
        return Influence(math.nan, units)
    mean = float(weights @ scores / total)
    pulls = weights * (mean - scores)
    if not units.clustered:
        by_cell = share(pulls, mass)[images.partition.group] * units.row_weight / total
        return Influence(mean, units, parts=lambda: [(units, by_cell)])
    cluster = units.cluster[images.partition.example]
    own = np.bincount(cluster, weights)

    def parts() -> Parts:
        return [(units, share(np.bincount(cluster, pulls), total - own))]

    return _with_step(Influence(mean, units, parts=parts), _typical_share(own), evidence)


def with_room_for_a_failure(
    influence: Influence, metric: Metric, index: int | None, evidence: LabelEvidence
) -> Influence:
    """Images fail whole, and a few of them may not include one that does. So the interval leaves room for one."""
    low, high = influence.bounds
    if not (evidence.cells.sample.layout.image_key and influence.units.clustered and -1 <= low < high <= 1):
        return influence
    step = _typical_share(evidence.units.removed)
    if index is not None or metric.class_average:
        of_class, counts = evidence.class_concentration, evidence.cells.counts
        if index is not None:
            step = of_class.item(index)
        elif counts.averaged.any():
            step = max(step, math.sqrt(float(of_class**2 @ counts.averaged)) / counts.averaged.sum())
    return _with_step(influence, step, evidence)


def _typical_share(sizes: Array) -> float:
    """1/n for n equal sizes, and more where a few hold most of the total."""
    return float(sizes @ sizes / sizes.sum() ** 2)


def _with_step(influence: Influence, step: float, evidence: LabelEvidence) -> Influence:
    """`step` is how far one cluster can move the value, where an influence holds that of one row."""
    step *= PAIRED_SHARE if len(evidence.cells.sample.models) > 1 else 1
    return replace(influence, step=max(influence.step, step / influence.units.step_factor))


def holding_clusters(evidence: LabelEvidence) -> int:
    """How many clusters have a class that counts, in their truth or their predictions."""
    images = evidence.images
    return int(np.count_nonzero(np.bincount(evidence.units.cluster[images.partition.example][images.image])))
