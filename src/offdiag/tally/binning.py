"""The bounded-memory form of scores: tables over bins that are fixed in advance, so that shards merge exactly."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, option, worded
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.layout import of_model
from offdiag.kernels.threads import row_blocks
from offdiag.tally.scored import Scored, sigmoid
from offdiag.tally.table import Table, stacked

# Bins are even in log-odds, which resolves the tiny probabilities of rare classes as finely as the middle.
LOG_ODDS_REACH = 16.0
# Divisible by 10, 15, 20, 25, 30, 50 and 100, so that calibration error over those many bins stays exact.
CALIBRATION_BINS = 300
# Losses keep their exact sums. Their bins, even in the square root, serve only the intervals.
LOSS_STEPS = 100


def edges_for(bins: int | tuple[float, ...], kind: ScoreKind) -> Array:
    """A score is in bin j if exactly j edges lie at or below it."""
    if not isinstance(bins, int):
        return np.array(bins)
    if kind == "scores":
        raise InputError(
            "Raw scores have no known range, so a number of bins cannot fix them in advance. "
            f"Pass the edges in {option('bins')}, such as {worded('numpy.linspace(-5, 5, 2000)', '-5:5:2000')}."
        )
    edges = np.linspace(-LOG_ODDS_REACH, LOG_ODDS_REACH, bins + 1)[1:-1]
    return edges if kind == "logits" else sigmoid(edges)


def confidence_bins(stated: Array, bins: int) -> Array:
    """Equal bins on [0, 1], each closed at the top."""
    return (np.arange(1, bins) / bins).searchsorted(stated)


def binned(facet: str, base: Table, models: Mapping[int, Scored], bins: int | tuple[float, ...]) -> Table:
    """One facet of some models' scores, counted jointly. `base` holds the rows' slices and amounts."""
    if facet == "ranking":
        return _ranking(base, models, bins)
    keys, values = dict(base.keys), dict(base.values)
    for model, scored in models.items():
        if facet == "calibration":
            measure, keys[of_model("right", model)] = scored.calibration()
            steps = confidence_bins(measure, CALIBRATION_BINS)
        else:
            measure = getattr(scored, facet)()
            steps = measure if facet == "rank" else (np.sqrt(measure.clip(max=1e4)) * LOSS_STEPS).astype(np.int32)
        keys[of_model("step", model)] = steps
        if scored.known_labels is not None:
            keys["known"] = scored.known_labels
        weights = base.values.get("weight", base.values.get("count", 1.0))
        values[of_model("sum", model)] = (measure * weights).astype(np.float64)
    return Table(keys, values).grouped()


def _ranking(base: Table, models: Mapping[int, Scored], bins: int | tuple[float, ...]) -> Table:
    first = next(iter(models.values()))
    edges = {model: edges_for(bins, scored.kind) for model, scored in models.items()}
    rows, columns = first.hits
    (size, width), parts = first.ranked.shape, []
    known = None if first.known_labels is None else first.known(slice(0, size))
    for block in row_blocks(width, size, 1 << 18):
        count, own = len(range(width)[block]), (columns >= block.start) & (columns < block.stop)
        # Twice the column's place in the block, plus 1 for a hit.
        sides = np.tile(np.arange(0, 2 * count, 2, dtype=np.int32), (size, 1))
        sides[rows[own], columns[own] - block.start] += 1
        keys = {name: codes.repeat(count) for name, codes in base.keys.items()} | {"hit": sides.ravel()}
        for at, scored in models.items():
            keys[of_model("step", at)] = edges[at].searchsorted(scored.ranked[:, block], "right").ravel()
        part = Table(keys, {name: amount.repeat(count) for name, amount in base.values.items()})
        part = (part if known is None else part.take(known[:, block].ravel())).grouped()
        column, hit = np.divmod(part.keys["hit"].astype(np.int64), 2)
        parts.append(Table({"column": column + block.start, **part.keys, "hit": hit.astype(np.int8)}, part.values))
    return stacked(parts)
