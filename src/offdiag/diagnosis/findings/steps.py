"""What to run after a finding, and how Python spells it. The command has a spelling of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from offdiag.arrays import Label


@dataclass(frozen=True)
class Step:
    # "cell" lists the mistakes with this truth, this prediction or both; "rows" lists the finding's own.
    action: Literal["rows", "cell", "suspects", "reliability", "threshold", "calibrate"]
    true: Label = None
    pred: Label = None

    @property
    def needs_rows(self) -> bool:
        return self.action in ("rows", "cell", "suspects")


# From a step and its finding's position to what the caller would type, if anything.
Speller = Callable[[Step, int], str | None]


def in_python(step: Step, position: int) -> str:
    """`found` stands for the diagnosis."""
    match step.action:
        case "rows":
            return f"found.findings[{position}].rows()"
        case "cell":
            named = (
                f"{side}={label!r}" for side, label in (("true", step.true), ("pred", step.pred)) if label is not None
            )
            return f"found.report.rows({', '.join(named)})"
        case "suspects":
            return "found.report.suspects()"
        case "calibrate":
            return "od.calibrate(found.report)"
    label = "" if step.true is None else f", label={step.true!r}"
    return f"found.report.plot({step.action!r}{label})"
