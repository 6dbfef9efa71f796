"""Average precision of one unweighted column, from its sorted scores and without finding each row's place."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.units import Influence, Parts, Units
from offdiag.metrics.scores import average_precision
from offdiag.tally.placements import reached_by_positives


def plain_average_precision(scores: Array, hit: Array, units: Units, parts: Callable[[], Parts]) -> Influence:
    """`parts` gives each row's change, which only a paired difference asks for."""
    if not hit.any():
        return Influence(math.nan, units)
    negatives, positives = _slots(scores, hit)
    ranked, step = average_precision.formula(negatives, positives, 1.0), 1 / float(positives.sum())
    sides = list(zip((negatives, positives), ranked.slopes(), strict=True))
    total = sum(float(np.einsum("i,i", rows, slopes)) for rows, slopes in sides)
    squares = sum(float(np.einsum("i,i,i", rows, slopes, slopes)) for rows, slopes in sides)
    # As for each row's change, this undoes the jackknife's (n - 1) / n.
    grown = units.size / max(units.size - 1, 1)
    # Found at once, so that the slots need not be kept.
    moments = units.summarise(total * math.sqrt(grown), squares * grown)
    return Influence(ranked.value, units, (0, 1), step, parts, lambda: moments)


def _slots(scores: Array, hit: Array) -> tuple[Array, Array]:
    """The negatives and the positives in each slot, rising. A slot runs from one positive's score up to the next.

    Negatives below every positive change no precision, and are left out.
    """
    positives, rows = (np.diff(-reached, append=0).astype(float) for reached in reached_by_positives(scores, hit))
    return rows - positives, positives
