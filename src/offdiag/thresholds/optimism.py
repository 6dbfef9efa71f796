"""How much a threshold flatters itself on the rows that it was tuned on."""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.resampling import SEED
from offdiag.intervals.units import Units
from offdiag.metrics.operating import Points
from offdiag.tally.table import Table
from offdiag.thresholds.goals import Goal

RETUNINGS = 50
# Tuning again among this many candidates finds the same optimism, at a cost that does not grow with the rows.
MOST_CANDIDATES = 5000


def corrected(goal: Goal, chosen: Points, thresholds: Array, scores: Array, hit: Array, table: Table) -> Points:
    """The chosen point, less the mean gap between a retuned threshold's rates on a resample and on the data."""
    candidates = thresholds[:: math.ceil(len(thresholds) / MOST_CANDIDATES)][::-1]
    keys: dict[str, Array] = {name: codes for name, codes in table.keys.items() if name == "cluster"}
    keys = {"hit": hit.view(np.int8), "slot": len(candidates) - candidates.searchsorted(scores, "right"), **keys}
    entries = Table(keys, table.amounts).grouped()
    units, side, size = Units(entries), entries.keys["hit"] > 0, len(candidates) + 2
    positives, negatives = chosen.positives, chosen.negatives

    def points(mass: Array) -> Points:
        """At every candidate, scaled to the data's own numbers of positives and negatives."""
        fp, tp = np.bincount(side * size + entries.keys["slot"] + 1, mass, 2 * size).reshape(2, size).cumsum(axis=1)
        return Points(share(tp, tp[-1]) * positives, share(fp, fp[-1]) * negatives, positives, negatives)

    factors: Array
    random, data, gaps = np.random.default_rng(SEED), points(entries.mass), []
    for _ in range(RETUNINGS):
        if units.clustered:
            factors = random.multinomial(len(units.removed), units.multiplicity / units.size)[units.cluster]
        else:
            factors = np.empty(len(entries))
            for own in (side, ~side):
                rows = units.rows[own]
                factors[own] = random.multinomial(max(1, round(rows.sum())), rows / rows.sum()) / rows
        if factors[side].any() and factors[~side].any():
            resample = points(entries.mass * factors)
            at, _ = goal.best(resample)
            gaps.append((resample.tp[at] - data.tp[at], resample.fp[at] - data.fp[at]))
    tp_gap, fp_gap = np.mean(gaps or [(0, 0)], axis=0)
    tp, fp = (chosen.tp - tp_gap).clip(0, positives), (chosen.fp - fp_gap).clip(0, negatives)
    return Points(tp, fp, positives, negatives)
