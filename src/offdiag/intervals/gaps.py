"""The difference or ratio between groups, with limits recovered from each group's own (MOVER).

Bonferroni's correction makes the intervals hold all at once. docs/groups.md gives the reasons.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.estimate import Estimate
from offdiag.intervals.groups import Group

METHOD = "simultaneous mover"
# A level nearer to 1 than this cannot be told from 1.
SMALLEST_ALPHA = 1e-15
PAIRS_AT_ONCE = 250_000


def _margin(down: Any, up: Any, correlation: Any) -> Any:
    """How far a difference may fall, when its first term may fall by `down` and its second rise by `up`."""
    with np.errstate(invalid="ignore"):
        squared = down * down + up * up - 2 * correlation * down * up
    return np.sqrt(np.where(np.isnan(squared), np.inf, np.maximum(squared, 0)))


def _least_ratio(top: Any, bottom: Any, down: Any, up: Any, correlation: Any) -> Any:
    """The ratio r at which the lower limit of top - r * bottom is 0."""
    with np.errstate(all="ignore"):
        a, b, c = bottom * bottom - up * up, top * bottom - correlation * down * up, top * top - down * down
        root = np.divide(c, b + np.sqrt(np.maximum(b * b - a * c, 0)))
    return np.where(np.isfinite(root) & (root > 0), root, 0.0)


def p_value(first: Group, second: Group, correlation: float, tests: int) -> float:
    """One minus the level at which the simultaneous interval of the difference would touch 0."""
    upper, lower = (first, second) if first.value >= second.value else (second, first)

    def surplus(z: float) -> float:
        alpha = max(math.erfc(z / math.sqrt(2)), SMALLEST_ALPHA)
        return upper.value - lower.value - float(_margin(upper.reach(alpha)[0], lower.reach(alpha)[1], correlation))

    from scipy.special import ndtri

    near, far = max(-float(ndtri(0.5 / tests)), 1e-6), -float(ndtri(SMALLEST_ALPHA / 2))
    if (at_near := surplus(near)) <= 0:
        return 1.0
    if (at_far := surplus(far)) > 0:
        return SMALLEST_ALPHA * tests
    for _ in range(14):
        middle = (near + far) / 2
        if (found := surplus(middle)) > 0:
            near, at_near = middle, found
        else:
            far, at_far = middle, found
    return min(1.0, tests * math.erfc((near + (far - near) * at_near / (at_near - at_far)) / math.sqrt(2)))


def between(first: Group, second: Group, level: float, tests: int, *, ratio: bool) -> Estimate:
    """The first minus the second, or over it, as one of so many `tests`. Both must have a value."""
    a, b = first.value, second.value
    value = a - b if not ratio else a / b if b > 0 else math.nan
    reason = "it would divide by 0" if math.isnan(value) else None
    if first.analysis.sample.options.interval is None:
        return Estimate(value, reason=reason, p_value=math.nan)
    alpha, correlation = max((1 - level) / tests, SMALLEST_ALPHA), second.correlation(first)
    (a_down, a_up), (b_down, b_up) = first.reach(alpha), second.reach(alpha)
    p = p_value(first, second, correlation, tests)
    if reason:
        return Estimate(value, reason=reason, p_value=p)
    if ratio:
        low, inverse = _least_ratio(a, b, a_down, b_up, correlation), _least_ratio(b, a, b_down, a_up, correlation)
        high = 1 / inverse if inverse else math.inf
    else:
        low, high = value - _margin(a_down, b_up, correlation), value + _margin(a_up, b_down, correlation)
    return Estimate(value, min(float(low), value), max(float(high), value), METHOD, p_value=p)


def widest(groups: Sequence[Group], level: float, *, ratio: bool) -> tuple[Estimate, tuple[int, int]]:
    """The greatest value minus the least, or the least over the greatest. Also the pair that most surely differs.

    If every pair's interval holds, the widest gap lies between the greatest lower limit and the greatest upper one.
    """
    values = np.array([group.value for group in groups])
    least, greatest, surest = float(values.min()), float(values.max()), (int(values.argmax()), int(values.argmin()))
    value = greatest - least if not ratio else least / greatest if greatest > 0 else math.nan
    if math.isnan(value):
        return Estimate(value, reason="it is 0 in every slice", p_value=math.nan), surest
    if groups[0].analysis.sample.options.interval is None:
        return Estimate(value, p_value=math.nan), surest
    tests = len(groups) * (len(groups) - 1) // 2
    down, up = np.array([group.reach(max((1 - level) / tests, SMALLEST_ALPHA)) for group in groups]).T
    kept = _distinct(groups, np.stack([values, down, up], axis=1))
    values, down, up = values[kept], down[kept], up[kept]
    lowest, highest, clearest = math.inf, -math.inf, 0.0
    for firsts, correlations in _blocks([groups[at] for at in kept]):
        own, falls = values[firsts, None], down[firsts, None]
        gaps, margins = own - values, _margin(falls, up, correlations)
        limits = _least_ratio(own, values, falls, up, correlations) if ratio else gaps - margins
        limits = limits[firsts[:, None] != np.arange(len(kept))]
        lowest, highest = min(lowest, float(limits.min())), max(highest, float(limits.max()))
        clearness = gaps / np.maximum(margins, 1e-300)
        if clearness.max() > clearest:
            row, column = divmod(int(clearness.argmax()), len(kept))
            clearest, surest = float(clearness.max()), (kept[firsts[row]], kept[column])
    low, high = (lowest, 1 / max(highest, 1.0)) if ratio else (max(highest, 0.0), -lowest)
    first, second = (groups[at] for at in surest)
    p = p_value(first, second, first.correlation(second), tests)
    return Estimate(value, min(low, value), max(high, value), METHOD, p_value=p), surest


def _distinct(groups: Sequence[Group], facts: Array) -> list[int]:
    """The groups to pair. Thousands of tiny ones have few distinct intervals, and two of each are enough."""
    if groups[0].analysis.sample.layout.clustered:
        return list(range(len(groups)))
    firsts, lasts = (np.unique(x, axis=0, return_index=True)[1] for x in (facts, facts[::-1]))
    return sorted({*firsts.tolist(), *(len(groups) - 1 - lasts).tolist()})


def _blocks(groups: Sequence[Group]) -> Iterator[tuple[Array, Any]]:
    """Some of the groups at a time, with their correlations with every group."""
    count = len(groups)
    blocks = np.array_split(np.arange(count), min(count, math.ceil(count * count / PAIRS_AT_ONCE)))
    if not groups[0].analysis.sample.layout.clustered:
        return ((block, 0.0) for block in blocks)
    from scipy.sparse import csr_matrix

    clusters, effects = zip(*(group.by_cluster for group in groups), strict=True)
    matrix = csr_matrix((np.concatenate(effects), np.concatenate(clusters), np.cumsum([0, *map(len, clusters)])))
    return ((block, (matrix[block] @ matrix.T).toarray()) for block in blocks)
