"""A real change in a model's results over time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from offdiag.arrays import Label
from offdiag.intervals.estimate import Estimate


@dataclass(frozen=True)
class Change:
    """The clearest change in a model's results over the periods. `report.slices.change` gives it.

    `metric`, for the class `label` if it has one, went from `before` to `after` with the period `start`.
    If it did not last, `end` is its last period, and `since` is the value in the later ones; else both are None.
    `p_value` allows for every stretch and class that was tried. `text` says it all in a sentence.

    >>> days = ["2024-03-04"] * 50 + ["2024-03-11"] * 50
    >>> change = od.evaluate([0, 1] * 50, [0, 1] * 25 + [0, 0] * 25, by=days, by_bins="week").slices.change
    >>> change.metric, change.label, change.start, change.before.value, change.after.value, change.worse
    ('recall', 1, '2024-03-11', 1.0, 0.0, True)
    """

    metric: str
    label: Label
    start: str
    end: str | None
    before: Estimate
    after: Estimate
    since: Estimate | None
    worse: bool
    p_value: float
    # Whether the values are those under the whole data's mix of true classes.
    fixed_mix: bool
    text: str

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """Plain data, exactly as in the JSON."""
        return {name: x.to_dict() if isinstance(x, Estimate) else x for name, x in vars(self).items()}
