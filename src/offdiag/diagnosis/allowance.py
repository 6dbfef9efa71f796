"""The chance of a false alarm, split among all segments before any is looked at.

It goes evenly to the features, and to the pairs of features. So however the best segments are then picked, the chance
that any of them passes on noise stays within it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

# Pairs get the rest, since they are so many more.
SINGLES_SHARE = 0.2


@dataclass(frozen=True)
class Allowance:
    # The whole chance.
    alpha: float
    features: int
    # The features whose conditions can meet in one row, as a text's words do, and so pair with each other.
    self_paired: int

    @property
    def pairs(self) -> int:
        return math.comb(self.features, 2) + self.self_paired

    @property
    def for_single(self) -> float:
        """The share of `alpha` that one feature divides among its conditions."""
        return (SINGLES_SHARE if self.pairs else 1) / self.features

    @property
    def for_pair(self) -> float:
        return (1 - SINGLES_SHARE) / max(self.pairs, 1)
