"""Dates and times as people write them, as seconds since 1970."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

Order = Literal["ymd", "dmy", "mdy"]
DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WRITTEN = re.compile(
    r"(\d{1,4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,4})日?"
    r"(?:[ T]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([AaPp][Mm])? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?"
)


def possible_orders(texts: Sequence[str]) -> list[Order]:
    """The orders of year, month and day in which all these texts are dates."""
    orders: list[Order] = ["ymd", "dmy", "mdy"]
    return [order for order in orders if texts and not any(math.isnan(seconds(text, order)) for text in texts)]


def seconds(text: str, order: Order) -> float:
    """NaN if the text is no date. A time with a zone is taken in UTC."""
    if not (found := _WRITTEN.fullmatch(text)) or len(found[order.index("y") + 1]) != 4:
        return math.nan
    year, month, day = (int(found[order.index(part) + 1]) for part in "ymd")
    hour, minute, second = (int(found[at] or 0) for at in (4, 5, 6))
    if found[7]:
        hour = hour % 12 + 12 * (found[7].lower() == "pm")
    ahead = math.copysign(abs(int(found[8])) * 3600 + int(found[9] or 0) * 60, float(found[8])) if found[8] else 0
    try:
        return (datetime(year, month, day, hour, minute, second, tzinfo=UTC) - _EPOCH).total_seconds() - ahead
    except ValueError:
        return math.nan


def spelt_time(moment: float) -> str:
    return str((_EPOCH + timedelta(seconds=moment)).replace(tzinfo=None)).removesuffix(" 00:00:00")


def roundest_time(above: float, most: float) -> float:
    """The start of a year, a month, a day, an hour or a minute in this range, or else its end."""
    last = _EPOCH + timedelta(seconds=most)
    month = datetime(last.year, last.month, 1, tzinfo=UTC)
    starts = [(start - _EPOCH).total_seconds() for start in (month.replace(month=1), month)]
    starts += [most // step * step for step in (DAY, 3600, 60)]
    return next((start for start in starts if start > above), most)
