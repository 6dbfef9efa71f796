"""How much a threshold flatters itself on the rows that it was tuned on."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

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
# Of the candidates that only admit more negatives, about this many are kept, for rules that ask for more predictions.
FEWEST_CANDIDATES = 100
# Up to this many, it is quicker to draw each row than to draw each entry's count.
FEW_ROWS_AN_ENTRY = 16


def corrected(goal: Goal, chosen: Points, thresholds: Array, scores: Array, hit: Array, table: Table) -> Points:
    """The chosen point, less the mean gap between a retuned threshold's rates on a resample and on the data."""
    candidates = _candidates(thresholds, scores[hit])
    keys: dict[str, Array] = {name: codes for name, codes in table.keys.items() if name == "cluster"}
    keys = {"hit": hit.view(np.int8), "slot": len(candidates) - candidates.searchsorted(scores, "right"), **keys}
    entries = Table(keys, table.amounts).grouped()
    side, size = entries.keys["hit"] > 0, len(candidates) + 2
    places = side * size + entries.keys["slot"] + 1
    positives, negatives = chosen.positives, chosen.negatives

    def points(masses: Iterable[Array]) -> Points:
        """A row for each of `masses`, at every candidate, scaled to the data's numbers of positives and negatives."""
        passed = np.reshape([np.bincount(places, mass, 2 * size) for mass in masses], (-1, 2, size)).cumsum(axis=2)
        rates = share(passed, passed[:, :, -1:])
        return Points(rates[:, 1] * positives, rates[:, 0] * negatives, positives, negatives)

    data, resamples = points([entries.mass]), points(_resampled_masses(entries, side))
    if not len(resamples.tp):
        return chosen
    each, at = np.arange(len(resamples.tp)), goal.best_of_each(resamples)[0]
    tp_gap = np.mean(resamples.tp[each, at] - data.tp[0, at])
    fp_gap = np.mean(resamples.fp[each, at] - data.fp[0, at])
    tp, fp = (chosen.tp - tp_gap).clip(0, positives), (chosen.fp - fp_gap).clip(0, negatives)
    return Points(tp, fp, positives, negatives)


def _candidates(thresholds: Array, positive_scores: Array) -> Array:
    """Rising. A cut that only admits more negatives than the one above it hardly ever wins, so most are left out."""
    candidates = thresholds[:: math.ceil(len(thresholds) / MOST_CANDIDATES)]
    kept = np.arange(len(candidates)) % max(1, len(candidates) // FEWEST_CANDIDATES) == 0
    admitted = len(positive_scores) - np.sort(positive_scores).searchsorted(candidates)
    kept |= np.diff(admitted, prepend=0) > 0
    return candidates.compress(kept)[::-1]


def _resampled_masses(entries: Table, side: Array) -> Iterator[Array]:
    """The entries' weights in each resample that has both positives and negatives."""
    units, random = Units(entries), np.random.default_rng(SEED)
    if units.clustered:
        for _ in range(RETUNINGS):
            factors = random.multinomial(len(units.removed), units.multiplicity / units.size)[units.cluster]
            if factors[side].any() and factors[~side].any():
                yield entries.mass * factors
        return
    masses = np.empty((RETUNINGS, len(entries)))
    for own in (side, ~side):
        masses[:, own] = _redrawn(units.rows[own], random) * (entries.mass[own] / units.rows[own])
    yield from masses


def _redrawn(rows: Array, random: np.random.Generator) -> Array:
    """For each retuning, how many rows of each entry are drawn, when as many are drawn as there are."""
    total = max(1, round(rows.sum()))
    if total > FEW_ROWS_AN_ENTRY * len(rows) or (rows % 1).any():
        return random.multinomial(total, rows / rows.sum(), RETUNINGS)
    entry = np.repeat(np.arange(len(rows)), rows.astype(np.intp))
    drawn = (entry.take(random.integers(total, size=total)) for _ in range(RETUNINGS))
    return np.reshape([np.bincount(own, minlength=len(rows)) for own in drawn], (RETUNINGS, len(rows)))
