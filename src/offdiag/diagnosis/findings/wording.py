"""How the findings write their numbers."""

from __future__ import annotations

from offdiag.intervals.estimate import Estimate
from offdiag.render.numbers import digits_for, with_interval


def figure(estimate: Estimate, *, signed: bool = False) -> str:
    return with_interval(estimate, digits_for([estimate]), signed=signed)


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
