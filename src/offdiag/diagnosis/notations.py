"""Numbers that are written as text: sums of money, thousands with commas, times of day and durations."""

from __future__ import annotations

import math
import re
from datetime import timedelta

_AMOUNT = re.compile(r"([+-]?)[$€£¥￥]? ?((?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?)")
# As Python, pandas and DuckDB print them: "23:05", "1 day, 0:16:40" and "0 days 00:16:40.5".
_CLOCK = re.compile(r"(?:(-?\d{1,6}) days?,? \+?)?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def amount(text: str) -> float:
    """The number in "$12.50" or "1,234,567"; or NaN."""
    found = _AMOUNT.fullmatch(text)
    return float(found[1] + found[2].replace(",", "")) if found else math.nan


def spelt_amount(number: float) -> str:
    """With its commas, so that it is also right where "1,500" meant one and a half."""
    return f"{number:,}".removesuffix(".0")


def clock_seconds(text: str) -> float:
    """The seconds in a time of day or a duration; or NaN."""
    if not (found := _CLOCK.fullmatch(text)):
        return math.nan
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def spelt_clock(seconds: float) -> str:
    return str(timedelta(seconds=seconds))


def spelt_short_clock(seconds: float) -> str:
    """With one colon, so that it is also right where "3:45" meant minutes and seconds."""
    minutes = int(seconds // 60)
    return f"{minutes // 60}:{minutes % 60:02}"


def roundest_clock(above: float, most: float) -> float:
    """A whole number of days, hours, minutes or seconds in this range, or else its end."""
    starts = (most // step * step for step in (86_400, 3_600, 600, 60, 10, 1))
    return next((start for start in starts if start > above), most)
