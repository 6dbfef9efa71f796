"""The one shape in which every number is returned."""

from __future__ import annotations

import math
from typing import Any, Self


# Not a dataclass, which Polars would take for a struct.
class Estimate(float):
    """A float with its interval. It compares as its value alone, and arithmetic on it gives plain floats.

    Parameters
    ----------
    value : float
        The number itself. NaN if it is undefined.
    low, high : float
        The ends of the interval. NaN if there is none.
    method : str or None
        How the interval was made.
    reason : str or None
        Why the value is undefined, or why the interval is not reliable. A widest gap also names here any tiny
        slice that sets its value.
    reliable : bool
        Whether the interval can be trusted.
    p_value : float or None
        For a difference between two models, the two-sided p-value for "no difference".

    Examples
    --------
    >>> accuracy = od.evaluate([0, 1, 1, 0], [0, 1, 1, 1])["accuracy"]
    >>> accuracy > 0.7, 1 - accuracy, round(accuracy.low, 2)
    (True, 0.25, 0.29)
    """

    value: float
    low: float
    high: float
    method: str | None
    reason: str | None
    reliable: bool
    p_value: float | None

    def __new__(
        cls,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        method: str | None = None,
        reason: str | None = None,
        reliable: bool = True,
        p_value: float | None = None,
    ) -> Self:
        self = float.__new__(cls, value)
        fields = self.__dict__
        fields["value"], fields["low"], fields["high"], fields["method"] = float(value), low, high, method
        fields["reason"], fields["reliable"], fields["p_value"] = reason, reliable, p_value
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An Estimate cannot be changed, so {name} cannot be set.")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"An Estimate cannot be changed, so {name} cannot be deleted.")

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"undefined ({self.reason})"
        return f"{self.value:.3f}" + (f" [{self.low:.3f}, {self.high:.3f}]" if self.method else "")

    def __repr__(self) -> str:
        return f"Estimate({self}{'' if self.p_value is None else f', p={self.p_value:.3g}'})"

    def to_dict(self) -> dict[str, object]:
        """Plain data for JSON, with None for what is undefined. Compare these to compare whole intervals."""
        numbers = {"value": self.value, "low": self.low, "high": self.high}
        numbers |= {} if self.p_value is None else {"p_value": self.p_value}
        finite = {key: number if math.isfinite(number) else None for key, number in numbers.items()}
        return {**finite, "method": self.method, "reliable": self.reliable, "reason": self.reason}


def revised(estimate: Estimate, **changes: Any) -> Estimate:
    return Estimate(**vars(estimate) | changes)
