"""Dates and times as people write them, as whole seconds since 1970. A time with a zone is taken in UTC."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.inputs.coding import encode

Order = Literal["ymd", "dmy", "mdy"]
ORDERS: tuple[Order, ...] = ("ymd", "dmy", "mdy")
DAY = 86_400
# No date is longer.
TEXT = "U64"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:[ T_:]+|, ?| at |(?<=日))(?P<hour>\d\d?)[:時时]?(?P<minute>\d\d)分?(?::?(?P<second>\d\d)(?:[.,]\d+)?秒?)?"
    r"\s?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?)?"
)
# Only an order says what the groups `first`, `middle` and `last` are.
_DATES = (
    r"(?P<year>\d{4}) ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)[日일.]?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=[ T_])",
    rf"{_DAY}[-/. ]*(?:of )?{_MONTH}[-/, ]*(?P<year>\d{{4}})",
    rf"{_MONTH}[-/ ]*{_DAY}[-/, ]+(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    r"(?P<first>\d\d?) ?[-/.] ?(?P<middle>\d\d?) ?[-/.] ?(?P<last>\d{4}|\d\d)",
    rf"(?P<first>\d\d?)[-/ ]{_MONTH}[-/ ](?P<last>\d\d)",
)
_MONTHS_ALONE = (r"(?P<year>\d{4})[-/年](?P<month>\d\d?)月?", rf"{_MONTH}[-/, ]+(?P<year>\d{{4}})")
_FORMS = [*(_WEEKDAY + date + _TIME for date in _DATES), *_MONTHS_ALONE]
# 1980 to 2100. Within these, counts of seconds and of their thousandths, millionths and billionths cannot be confused.
_EARLIEST, _LATEST = 315_532_800, 4_102_444_800


def possible_orders(texts: Sequence[str]) -> list[Order]:
    """The orders in which all these texts are dates with a full year: just "ymd" if none of them needs an order."""

    def fits(order: Order | None) -> bool:
        # The first text alone rules out most columns.
        parts = (np.array(part, TEXT) for part in (texts[:1], texts))
        return not any(np.isnan(seconds(part, order, short_years=False)).any() for part in parts)

    if not texts:
        return []
    return ["ymd"] if fits(None) else list(filter(fits, ORDERS))


def seconds(texts: Array, order: Order | None, *, short_years: bool = True, months: bool = False) -> Array:
    """NaN where a text is no date, or needs an `order` that is not given. With `months`, "2024-03" is its first day."""
    found = np.full(len(texts), np.nan)
    for shape, rows, digits in _by_shape(texts):
        match = next(filter(None, (re.fullmatch(form, shape, re.IGNORECASE) for form in _FORMS)), None)
        if match is None or (names := _date_groups(match, order, months)) is None:
            continue
        if short_years or len(match[names[0]]) == 4:
            found[rows] = _seconds_of(match, names, digits)
    return found


def _by_shape(texts: Array) -> Iterator[tuple[str, Array, Array]]:
    """Texts that differ only in their digits share a shape, so a pattern is matched once for all of them."""
    width = int(np.char.str_len(texts).max(initial=1))
    letters = texts.astype(f"U{width}").view(np.uint32).reshape(len(texts), width)
    digits = letters - ord("0")
    shapes = encode(np.where(digits < 10, np.uint32(ord("0")), letters).view(f"U{width}").ravel(), "The dates")
    order = np.argsort(shapes.codes, kind="stable")
    for shape, rows in zip(shapes.values, np.split(order, run_starts(shapes.codes[order])[1:]), strict=False):
        # Other scripts' digits would match a pattern, and have no value here.
        yield re.sub(r"[^\D0]", "?", shape), rows, digits[rows]


def _date_groups(match: re.Match[str], order: Order | None, months: bool) -> tuple[str, str, str] | None:
    """The groups that hold the year, the month and the day."""
    groups = match.groupdict()
    if "first" not in groups:
        return ("year", "month", "day") if months or "day" in groups else None
    if order is None or (order == "ymd" and len(match["last"]) == 4) or (order == "mdy" and "name" in groups):
        return None
    places = dict(zip(order, ("first", "middle", "last"), strict=True))
    return places["y"], places["m"], places["d"]


def _seconds_of(match: re.Match[str], names: tuple[str, str, str], digits: Array) -> Array:
    groups = match.groupdict()

    def number(group: str, default: int = 0) -> Array:
        if not groups.get(group):
            return np.full(len(digits), default)
        start, end = match.span(group)
        return np.asarray(digits[:, start:end] @ 10 ** np.arange(end - start)[::-1])

    year, day, hour = number(names[0]), number(names[2], 1), number("hour")
    month = number(names[1], _MONTHS[match["name"].casefold()] if "name" in groups else 0)
    if len(match[names[0]]) <= 2:
        # As in POSIX: 69 is 1969, and 68 is 2068.
        year += np.where(year < 69, 2000, 1900)
    if half := groups.get("half"):
        hour = np.where(hour <= 12, hour % 12 + 12 * (half.lower() == "pm"), 24)
    ahead = (number("zone_hour") * 3600 + number("zone_minute") * 60) * (-1 if groups.get("sign") == "-" else 1)
    local = _from_parts(year, month, day, hour, number("minute"), number("second"))
    return np.where(np.abs(ahead) <= 15 * 3600, local - ahead, np.nan)


def _from_parts(year: Array, month: Array, day: Array, hour: Array, minute: Array, second: Array) -> Array:
    months = (year - 1970) * 12 + month - 1
    first, following = ((months + later).astype("M8[M]").astype("M8[D]").astype(np.int64) for later in (0, 1))
    valid = (year > 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    valid &= (hour < 24) & (minute < 60) & (second <= 60)
    # A leap second stays in its own minute.
    return np.where(valid, (first + day - 1) * DAY + hour * 3600 + minute * 60 + np.minimum(second, 59), np.nan)


def seconds_of_numbers(numbers: Array) -> Array:
    """From digits such as 20240131, or from a count since 1970. NaN where a number is neither, or could be both."""
    counted, written = np.full((2, len(numbers)), np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= _EARLIEST * unit) & (numbers < _LATEST * unit)
        counted[fits] = numbers[fits] // unit
    # A date, then perhaps the hour, the minute and the second.
    for scale in (1, 100, 100**2, 100**3):
        fits = (numbers >= 1970e4 * scale) & (numbers < 2100e4 * scale) & (numbers == np.floor(numbers))
        digits = numbers[fits].astype(np.int64) * (100**3 // scale)
        written[fits] = _from_parts(digits // 100**5, *(digits // 100**at % 100 for at in range(4, -1, -1)))
    return np.where(np.isnan(written), counted, np.where(np.isnan(counted), written, np.nan))


def spelt_time(moment: float) -> str:
    return str((_EPOCH + timedelta(seconds=moment)).replace(tzinfo=None)).removesuffix(" 00:00:00")


def roundest_time(above: float, most: float) -> float:
    """The start of a year, a month, a day, an hour or a minute in this range, or else its end."""
    last = _EPOCH + timedelta(seconds=most)
    month = datetime(last.year, last.month, 1, tzinfo=UTC)
    starts = [(start - _EPOCH).total_seconds() for start in (month.replace(month=1), month)]
    starts += [most // step * step for step in (DAY, 3600, 60)]
    return next((start for start in starts if start > above), most)
