"""The paired tests between every two of some models, whose changes fall on the same units."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.designs import analysis_of
from offdiag.intervals.methods import Contrast
from offdiag.intervals.significance import mcnemar_mid_p, two_sided
from offdiag.intervals.units import BIAS_IS_NOISE, Influence, Units
from offdiag.metrics.cells import Cells
from offdiag.metrics.kinds import Metric
from offdiag.metrics.overall import accuracy, hamming_loss
from offdiag.tally.sample import Sample

# Two models, the p-value of their difference, and its standard error.
PairTest = tuple[int, int, float, float]


def tests_among(samples: Sequence[Sample], metric: Metric, index: int | None, *, far_tails: bool) -> Iterator[PairTest]:
    """Each sample is of one model. They have the same clusters, or else share their tables.

    `far_tails` says that the p-values will be corrected, and so must hold where a small sample is not normal.
    """
    influences, pieces, changes = _changes(samples, metric, index)
    biases, variances = _noise(pieces, changes)
    counts_rows = metric in (accuracy, hamming_loss) and influences[0].proportion
    only_right = _only_right(samples) if counts_rows else None
    # A user's metric is measured on fewer units than there are rows.
    units = pieces[0] if pieces[0].whole else influences[0].units
    freedom = units.size - 1 if far_tails and not counts_rows else None
    for i, j in combinations(range(len(samples)), 2):
        contrast = Contrast(influences[i], influences[j], float(biases[j] - biases[i]), float(variances[i, j]))
        p_value, error = _test(contrast, freedom)
        if only_right is not None:
            p_value = max(p_value, mcnemar_mid_p(only_right[i, j], only_right[j, i]))
        yield samples[i].models[0], samples[j].models[0], p_value, error


def _test(contrast: Contrast, rows_freedom: float | None) -> tuple[float, float]:
    """The risk at which the contrast's interval would just reach 0, and its standard error."""
    first = contrast.first
    if first.units.size < 2:
        return 1.0, math.inf
    variance, step, freedom = contrast.noise
    error = math.sqrt(variance + step * step * (0.5 if first.pairwise else 2))
    low, high = contrast.span
    clear = max(low - contrast.slack[0], -high - contrast.slack[1], 0.0)
    return two_sided(clear / error, freedom or rows_freedom) if error else float(not clear), error


def _changes(
    samples: Sequence[Sample], metric: Metric, index: int | None
) -> tuple[list[Influence], list[Units], list[list[Array]]]:
    """Each model's influence; the units of each of its parts; and each model's changes in those parts."""
    influences: list[Influence] = []
    pieces: list[Units] = []
    changes: list[list[Array]] = []
    for sample in samples:
        influence = analysis_of(sample)._influence(metric, index, sample.models[0])
        parts = influence.parts()
        pieces = pieces or [units for units, _ in parts]
        changes.append([own for _, own in parts])
        # Without the evidence behind it, which is several times the size of its changes.
        units = influences[0].units if influences else influence.units
        chosen_bias = partial(float, influence.chosen_bias())
        influences.append(replace(influence, units=units, parts=list, shortcut=None, chosen_bias=chosen_bias))
    return influences, pieces, changes


def _noise(pieces: list[Units], changes: list[list[Array]]) -> tuple[Array, Array]:
    """Each model's bias, and the variance that the rows give each difference."""
    biases, errors = np.zeros(len(changes)), np.zeros((len(changes), len(changes)))
    for units, stack in zip(pieces, zip(*changes, strict=True), strict=True):
        bias, covariance = _moments(units, np.array(stack))
        own = covariance.diagonal()
        biases += bias
        errors += np.sqrt((own[:, None] + own - 2 * covariance).clip(0))
    return biases, errors**2


def _moments(units: Units, changes: Array) -> tuple[Array, Array]:
    """`Units.moments` for a row of changes from each model. One product of matrices gives all their covariances."""
    weighted = changes * units.multiplicity
    totals, products = weighted.sum(axis=1), weighted @ changes.T
    if not units.whole:
        return totals, products
    if units.strata is not None and units.stratified:
        sums = np.array([np.bincount(units.strata, row) for row in weighted])
        products -= share(sums, np.bincount(units.strata, units.rows)) @ sums.T
    else:
        products -= np.outer(totals, totals) / units.size
    kept = 1 - 1 / units.size
    return totals * kept * (units.size < BIAS_IS_NOISE), products * kept


def _only_right(samples: Sequence[Sample]) -> Array:
    """How many rows the row's model gets right and the column's wrong."""
    right = np.array([Cells(sample, sample.models[0]).right for sample in samples], float)
    both = (right * samples[0].cells.count) @ right.T
    return both.diagonal()[:, None] - both  # type: ignore[no-any-return]
