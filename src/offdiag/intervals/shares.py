"""Each class's share of the rows, corrected for a judge's errors."""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array, share
from offdiag.intervals.draws import Spread, class_draws
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.judged import METHOD, NO_LABELS
from offdiag.intervals.limits import agresti_coull, quantile
from offdiag.tally.outcomes import outcomes_of
from offdiag.tally.strata import Strata


def corrected_shares(strata: Strata) -> Array:
    cells = outcomes_of(strata).corrected([])
    return share(np.bincount(cells.keys["truth"], cells.mass, strata.class_count), cells.mass.sum())


def share_estimate(strata: Strata, index: int, value: float, level: float, doubt: str | None) -> Estimate:
    if not strata.labels.any():
        return Estimate(math.nan, reason=NO_LABELS)
    # No interval is narrower than if every row had been labelled.
    low, high = agresti_coull(value, strata.table.mass.sum() ** 2 / strata.table.square.sum(), quantile(level))
    if not strata.unlabelled.count.any():
        return Estimate(value, float(low), float(high), "agresti-coull")
    support, total, _ = class_draws(strata, index, [])
    spread = Spread.of(support / total, value)
    assert spread is not None
    drawn, doubt = spread.limits(level), doubt or strata.uneven_weights
    low, high = max(0.0, min(low, drawn[0])), min(1.0, max(high, drawn[1]))
    return Estimate(value, float(low), float(high), METHOD, doubt, doubt is None)
