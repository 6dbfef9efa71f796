"""How numbers are written."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache

from offdiag.results import Estimate

MOST_DIGITS = 6
# Anything smaller is an error of rounding.
NOISE = 1e-12
SMALLEST_P = 0.001
UNDEFINED = "-"
UNRELIABLE = "?"


def digits_for(estimates: Iterable[Estimate]) -> int:
    """Three decimals, or more where that would hide an interval or round a near miss to a perfect score."""
    finest = 1.0
    for estimate in estimates:
        for gap in ((estimate.high - estimate.low) / 2, abs(estimate.value), 1 - estimate.value):
            if NOISE < gap < finest:
                finest = gap
    return min(MOST_DIGITS, max(3, math.ceil(-math.log10(finest))))


def number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:{'+' if signed else ''}z.{digits}f}"


def with_interval(estimate: Estimate, digits: int = 3, *, signed: bool = False) -> str:
    if estimate.method is None:
        return number(estimate.value, digits, signed=signed)
    # An end that read as 0 would contradict the verdict beside it. A plain score's end may: nothing hangs on it.
    if signed or estimate.low < 0:
        nearest = min(abs(estimate.low) or 1, abs(estimate.high) or 1)
        if NOISE < nearest <= 0.5 * 10**-digits:
            digits = math.ceil(-math.log10(nearest))
    text = _pattern(digits, signed).format(estimate.value, estimate.low, estimate.high)
    return text if estimate.reliable else text + UNRELIABLE


@cache
def _pattern(digits: int, signed: bool) -> str:
    one = f"{{:{'+' if signed else ''}z.{digits}f}}"
    return f"{one} [{one}, {one}]"


def percent(share: float) -> str:
    """Whole percents, unless that would make a rare thing vanish or a near miss look complete."""
    nearest = min(share, 1 - share)
    digits = 0 if nearest >= 0.095 or nearest < 1e-9 else 1 if nearest >= 0.00095 else 2 if nearest >= 0.000095 else 4
    return f"{100 * share:z.{digits}f}%"


def percents(estimate: Estimate) -> str:
    limits = f" [{percent(estimate.low)}, {percent(estimate.high)}]" if estimate.method else ""
    return percent(estimate.value) + limits


def doubts(estimates: Iterable[Estimate]) -> list[str]:
    """The note that explains the mark, if any of these carry it."""
    reason = next((estimate.reason for estimate in estimates if not estimate.reliable), None)
    return [f"{UNRELIABLE} marks an interval that is not reliable: {reason}."] if reason else []


def amount(value: float) -> str:
    """A count, or a sum of weights, never in scientific notation."""
    if isinstance(value, int):
        return f"{value:,}" if value > 999 else str(value)
    if value.is_integer():
        return f"{value:,.0f}"
    return f"{value:,.{max(1, 2 - math.floor(math.log10(abs(value))))}f}"


def amounts(values: list[float]) -> list[str]:
    """`amount` of each, for values that are all integers or all floats."""
    small_counts = values and isinstance(values[0], int) and max(values) <= 999
    return list(map(str if small_counts else amount, values))


def exact(value: float) -> str:
    """With every digit, as a threshold needs in order to give the same predictions again."""
    return UNDEFINED if math.isnan(value) else repr(value)


def p_value(value: float | None) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    return f"<{SMALLEST_P}" if value < SMALLEST_P else f"{value:.3f}"
