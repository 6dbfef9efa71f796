"""Drops the points of a curve that no pixel could show."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from offdiag.arrays import Array, run_starts

# Several to a pixel, in any likely picture.
STRIPS = 4_000


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """In each narrow strip of a sorted x, keep the first, last, lowest and highest point. So every spike stays."""
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        x, y = x[finite], y[finite]
    if len(x) <= 4 * STRIPS:
        return x, y
    start, span = float(x[0]), float(x[-1]) - float(x[0])
    strips = ((x - start) / (span or 1) * STRIPS).astype(np.int32)
    kept = [
        (first, first + y[first:end].argmin(), first + y[first:end].argmax(), end - 1)
        for first, end in pairwise([*run_starts(strips).tolist(), len(x)])
    ]
    at = np.unique(np.array(kept))
    return x[at], y[at]
