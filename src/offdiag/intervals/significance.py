"""P-values, and their correction for many tests."""

from __future__ import annotations

import math
from collections.abc import Sequence


def two_sided(statistic: float, freedom: float | None = None) -> float:
    """The p-value of a normal statistic, or of Student's with so many degrees of freedom."""
    if freedom is None:
        return math.erfc(abs(statistic) / math.sqrt(2))
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(statistic)))


def mcnemar_mid_p(only_first: int, only_second: int) -> float:
    """From the rows that only one of two models gets right."""
    if only_first == only_second:
        return 1.0
    from scipy.special import betainc

    fewer, more = sorted((only_first, only_second))
    up_to, below = betainc(more, fewer + 1, 0.5), betainc(more + 1, fewer, 0.5) if fewer else 0.0
    return float(up_to + below)


def mcnemar_chi_squared(only_first: int, only_second: int) -> float:
    """Without the continuity correction."""
    return two_sided((only_first - only_second) / math.sqrt(max(only_first + only_second, 1)))


def holm(p_values: Sequence[float], tests: int | None = None) -> list[float]:
    """Holm's adjusted p-values. An undefined one stays so. `tests` is their number, if some were left out."""
    tested = sorted((p, at) for at, p in enumerate(p_values) if not math.isnan(p))
    adjusted, highest = list(p_values), 0.0
    for rank, (p, at) in enumerate(tested):
        adjusted[at] = highest = min(1.0, max(highest, p * ((tests or len(tested)) - rank)))
    return adjusted


def rows_to_settle(rows: int, gap: float, reach: float) -> int | None:
    """About how many rows in all would shrink an interval's reach to this gap; None if there is no gap."""
    if not gap > 0 or not math.isfinite(needed := rows * max(reach / gap, 1.05) ** 2) or needed > 1e15:
        return None
    unit = 10 ** max(0, math.floor(math.log10(needed)) - 1)
    return int(math.ceil(needed / unit) * unit)
