"""The one shape in which every number is returned."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True, repr=False, init=False)
class Estimate:
    """A value with its interval. `float()` gives the value."""

    value: float
    low: float = math.nan
    high: float = math.nan
    # How the interval was made; None if there is none.
    method: str | None = None
    # Why the value is undefined, or why the interval is not reliable.
    reason: str | None = None
    reliable: bool = True
    # For a difference between two models: the two-sided p-value for "no difference".
    p_value: float | None = None

    def __init__(
        self,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        method: str | None = None,
        reason: str | None = None,
        reliable: bool = True,
        p_value: float | None = None,
    ) -> None:
        # Three times as fast as what a frozen dataclass generates, and reports make thousands.
        vars(self).update(
            value=value, low=low, high=high, method=method, reason=reason, reliable=reliable, p_value=p_value
        )

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"undefined ({self.reason})"
        return f"{self.value:.3f}" + (f" [{self.low:.3f}, {self.high:.3f}]" if self.method else "")

    def __repr__(self) -> str:
        return f"Estimate({self}{'' if self.p_value is None else f', p={self.p_value:.3g}'})"

    def to_dict(self) -> dict[str, object]:
        """Plain data for JSON, with None for what is undefined."""
        numbers = {"value": self.value, "low": self.low, "high": self.high}
        numbers |= {} if self.p_value is None else {"p_value": self.p_value}
        finite = {key: number if math.isfinite(number) else None for key, number in numbers.items()}
        return {**finite, "method": self.method, "reliable": self.reliable, "reason": self.reason}
