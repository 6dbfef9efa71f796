"""Steps of a small report that would each take dozens of NumPy calls."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array

NARROW_SPAN = 64


def narrow_pairs(truth: Array, pred: Array) -> tuple[Array, Array, Array, Array] | None:
    """The labels that occur, in order; and each distinct pair's two places among them, and its count.

    None unless all the labels lie within NARROW_SPAN values.
    """
    both = np.concatenate([truth, pred])
    if int(both.max()) - int(both.min()) >= NARROW_SPAN:
        return None
    labels, codes = np.unique(both, return_inverse=True)
    cells, counts = np.unique(codes[: len(truth)] * len(labels) + codes[len(truth) :], return_counts=True)
    return labels, cells // len(labels), cells % len(labels), counts


def surely_worst(values: Array, rows: Array, included: Array, errors: float) -> tuple[int, int, int, Array] | None:
    """Ranks the included classes that have rows and a value, by Wilson's limits at so many standard errors.

    Gives the class with the lowest upper limit, how many were ranked, how many others have a value as low, and the
    others' lower limits, with infinity for the rest. None if no class stands below another.
    """
    positions = (~np.isnan(values) & (rows > 0) & included).nonzero()[0]
    lows, values, rows = np.full(len(values), np.inf), values[positions], rows[positions]
    if len(positions) < 2 or np.ptp(values) < 1e-12:
        return None
    pull, shares = errors**2 / rows, values.clip(0, 1)
    middle, reach = shares + pull / 2, np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    # However sure its value is, the best class is not the worst.
    worst = np.where(values < values.max(), (middle + reach) / (1 + pull), np.inf).argmin()
    lows[positions] = (middle - reach) / (1 + pull)
    lows[positions[worst]] = np.inf
    return int(positions[worst]), len(positions), int((values <= values[worst]).sum()) - 1, lows
