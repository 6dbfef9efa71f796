"""What a threshold is chosen for, and which candidate serves it best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, quoted
from offdiag.gates.rules import Rule, parse
from offdiag.metrics import lookup, main_name
from offdiag.metrics.operating import YOUDEN, Points, TwoByTwo


@dataclass(frozen=True)
class Goal:
    name: str
    constraints: tuple[Rule, ...]
    matrix: TwoByTwo

    @property
    def constrained(self) -> tuple[str, ...]:
        return tuple(main_name(rule.metric.name) for rule in self.constraints)

    def shortfall(self, points: Points) -> Array:
        """How far each point is from meeting the constraints: 0 where it does."""
        total = np.zeros(len(points.tp))
        for rule in self.constraints:
            gap = (rule.bound - self.matrix.values(rule.metric.name, points)) * (1 if rule.wants_more else -1)
            met = gap <= 1e-13 if rule.comparison.endswith("=") else gap < -1e-13
            total += np.where(met, 0, np.nan_to_num(gap, nan=1e9).clip(1e-13))
        return total

    def best(self, points: Points) -> tuple[int, bool]:
        """The best point, the first among equals, and whether it meets the constraints. If none does, the nearest."""
        shortfall = self.shortfall(points)
        direction = 1 if self.name == YOUDEN or lookup(self.name).higher_is_better else -1
        merit = self.matrix.values(self.name, points) * direction
        merit = np.where(shortfall <= shortfall.min(), np.nan_to_num(merit, nan=-1e300), -np.inf)
        at = int((merit >= merit.max() - 1e-13 * max(1.0, abs(merit.max()))).argmax())
        return at, not shortfall[at]


def constraints_of(subject_to: str | Sequence[str] | None) -> tuple[Rule, ...]:
    rules = tuple(map(parse, [subject_to] if isinstance(subject_to, str) else subject_to or ()))
    for rule in rules:
        if not rule.is_plain:
            raise InputError(
                f"{called('subject_to')} takes plain rules such as 'precision >= 0.9', and {quoted(rule.text)} is not."
            )
    return rules
