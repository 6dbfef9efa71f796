"""Summing the changes of a jackknife."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array


def change_sums(after: Array, amounts: Array, value: float, low: float, high: float) -> tuple[float, float]:
    """The weighted sum of the changes from `value`, and of their squares. One that is not finite counts as 0."""
    changes = np.where(np.isfinite(after), after.clip(low, high) - value, 0)
    return float(np.einsum("i,i", amounts, changes)), float(np.einsum("i,i,i", amounts, changes, changes))
