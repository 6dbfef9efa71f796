"""From a test of every pair of models to claims that all hold together. docs/comparing.md gives the reasons."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.intervals.resampling import SEED
from offdiag.intervals.significance import two_sided
from offdiag.kernels.threads import row_blocks
from offdiag.lazy import cached_property

MOST_DRAWS = 20_000
# Draws times pairs.
MOST_DRAWN_GAPS = 20_000_000
# With fewer draws than this beyond it, a simulated critical value is too rough to use.
FEWEST_IN_TAIL = 100


@dataclass(frozen=True)
class PairTests:
    """Square matrices, with a row and a column for each model."""

    # Two-sided, and not yet corrected.
    p_values: Array
    # The standard error of each difference. None if some pairs were not counted, so that it is only bounded.
    errors: Array | None


def proven_leads(tests: PairTests, merits: Array, level: float) -> Array:
    """Whether the row's model really is ahead of the column's. All of it is true with probability `level`."""
    size = len(merits)
    first, second = np.triu_indices(size, 1)
    apart = np.zeros((size, size), bool)
    apart[first, second] = apart[second, first] = _step_down(tests, first, second, 1 - level)
    leads = apart & (merits[:, None] > merits)
    # Where all the claims are true, so is whatever follows from them.
    for middle in range(size):
        leads |= leads[:, middle, None] & leads[middle]
    return leads


def _step_down(tests: PairTests, first: Array, second: Array, risk: float) -> Array:
    """Which pairs differ. Each round allows only for the pairs that may still be equal."""
    p_values, unsettled = tests.p_values[first, second], np.ones(len(first), bool)
    chance = _ChanceGaps(tests.errors, first, second)
    # Shaffer's bound: once two models differ, at most the pairs among all but one of them are equal.
    equal_after_one = math.comb(len(tests.p_values) - 1, 2)
    while (hopeful := unsettled & (p_values < risk)).any():
        may_be_equal = len(first) if unsettled.all() else min(int(unsettled.sum()), equal_after_one)
        found = hopeful & (p_values < risk / may_be_equal)
        if not found.any():
            found = hopeful & (p_values < chance.smallest_p_value(unsettled, risk))
        if not found.any():
            break
        unsettled &= ~found
    return ~unsettled


@dataclass(frozen=True)
class _ChanceGaps:
    """Seeded draws of the gaps between equal models, correlated as the real ones are."""

    errors: Array | None
    first: Array
    second: Array

    @property
    def draws(self) -> int:
        return min(MOST_DRAWS, MOST_DRAWN_GAPS // len(self.first))

    @cached_property
    def _noise(self) -> tuple[Array, Array]:
        """A row of draws for each model, and the standard error that they give each pair."""
        assert self.errors is not None
        size = len(self.errors)
        # The variances of the differences fix the covariance of the models about their mean.
        centring = np.eye(size) - 1 / size
        spreads, directions = np.linalg.eigh(-centring @ self.errors**2 @ centring / 2)
        root = directions * np.sqrt(spreads.clip(0)) @ directions.T
        draws = np.einsum("ij,jk", root, np.random.default_rng(SEED).standard_normal((size, self.draws)))
        errors = np.linalg.norm(root[self.first] - root[self.second], axis=1)
        return draws.astype(np.float32), errors.astype(np.float32)

    def smallest_p_value(self, pairs: Array, risk: float) -> float:
        """What chance undercuts in any of these pairs with probability `risk`; 0 if that cannot be simulated."""
        if self.errors is None or not np.isfinite(self.errors).all() or self.draws * risk < FEWEST_IN_TAIL:
            return 0.0
        (draws, errors), largest = self._noise, np.zeros(self.draws)
        chosen = np.flatnonzero(pairs & (errors > 0))
        # A few pairs at a time, which stay in the cache.
        for block in row_blocks(len(chosen), self.draws, 1 << 17):
            some = chosen[block]
            gaps = np.abs(draws[self.first[some]] - draws[self.second[some]]) / errors[some, None]
            largest = np.maximum(largest, gaps.max(axis=0))
        return two_sided(float(np.quantile(largest, 1 - risk)))
