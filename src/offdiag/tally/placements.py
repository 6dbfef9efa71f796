"""Where the positives of one unweighted column of scores lie among its negatives, from one sort.

Each row becomes an integer key: its score, then one bit that is set for a negative row. So sorting the keys sorts the
rows, with no index to carry along and no two lists to merge.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.kernels import kernel
from offdiag.kernels.threads import spread_out

SAMPLED = 1024


class Placements(NamedTuple):
    """A positive wins a pair if it scores higher than the negative. A tie is half a win."""

    positives: int
    negatives: int
    wins: float
    # The sums of squares of each positive's wins, and of each negative's losses.
    positive_squares: float
    negative_squares: float


def placements(scores: Array, hit: Array) -> Placements:
    keys, lower, lower_positives = _keys(scores, hit)
    positives = int(np.count_nonzero(hit))

    def sums(part: tuple[Array, int, int]) -> tuple[float, float, float]:
        part[0].sort()
        return kernel.placement_sums(*part)

    # Always two parts, so that the sums round alike with any number of threads.
    parts = [(keys[:lower], 0, positives), (keys[lower:], lower - lower_positives, positives - lower_positives)]
    below, above = spread_out(sums, parts, len(keys))
    return Placements(positives, len(keys) - positives, *(a + b for a, b in zip(below, above, strict=True)))


def reached_by_positives(scores: Array, hit: Array) -> tuple[Array, Array]:
    """For each distinct score of a positive, lowest first: the positives that reach it, and all the rows that do."""
    keys, lower, _ = _keys(scores, hit)
    spread_out(np.ndarray.sort, [keys[:lower], keys[lower:]], len(keys))
    places = (keys.astype(np.uint8) & 1 == 0).nonzero()[0]
    # Keys compare only within a part, so the upper one always starts a new score.
    split = int(places.searchsorted(lower))
    starts = np.append(run_starts(keys[places[:split]]), split + run_starts(keys[places[split:]]))
    return len(places) - starts, len(keys) - places[starts]


def _keys(scores: Array, hit: Array) -> tuple[Array, int, int]:
    """The keys, in a lower part and an upper one. Also the size of the lower part, and its positives."""
    scores = np.ascontiguousarray(scores)
    # A key has no room for the sign, so scores of both signs must part at 0. Others part near their middle.
    sample = np.sort(scores[:: len(scores) // SAMPLED | 1])
    pivot = 0.0 if not len(scores) or scores.min() < 0 <= scores.max() else float(sample[len(sample) // 2])
    keys = np.empty(len(scores), f"u{scores.itemsize}")
    return keys, *kernel.split_scores(scores, np.ascontiguousarray(hit).view(np.uint8), pivot, keys)
