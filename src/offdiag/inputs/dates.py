"""Dates and times as people write them, as whole seconds since 1970. A time with a zone is taken in UTC."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.inputs.coding import encode

Order = Literal["ymd", "dmy", "mdy"]
ORDERS: tuple[Order, ...] = ("ymd", "dmy", "mdy")
DAY = 86_400
# What a value can name in place of a day.
SPANS = ("week", "month", "quarter", "year")
# No date is longer.
TEXT = "U64"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:[ T_:]+|, ?| at |(?<=日))(?P<hour>\d\d?)"
    r"(?:[:時时]?(?P<minute>\d\d)分?(?::?(?P<second>\d\d)(?:[.,]\d+)?秒?)?|(?= ?[AP]\.?M|Z?$))"
    r" ?(?:(?P<half>[AP])\.?M\.?)? ?(?:Z|UTC|GMT)?"
    # After an offset, the zone's name adds nothing.
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?(?: [A-Z]{3,5}| \([A-Z ]+\)?|\[[A-Z/_]+\])?)?)?"
)
# Only an order says what the groups `first`, `middle` and `last` are.
_DATES = (
    r"(?P<year>\d{4}) ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)[日일.]?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=[ T_])",
    rf"{_DAY}[-/. ]*(?:of )?{_MONTH}[-/, ]*(?P<year>\d{{4}})",
    rf"{_MONTH}[-/ ]*{_DAY}[-/, ]+(?P<year>\d{{4}})",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    r"(?P<first>\d\d?) ?[-/.] ?(?P<middle>\d\d?) ?[-/.] ?(?P<last>\d{4}|\d\d)",
    # In "12 Mar 14:05:09", 14 is the hour.
    rf"(?P<first>\d\d?)[-/ ]?{_MONTH}[-/ ]?(?P<last>\d\d)(?!:\d\d(?::\d\d)?(?![:\d]))",
    r"(?P<year>\d{4})-?W(?P<week>\d\d)-?(?P<day>\d)",
)
_SPANS_ALONE = (
    r"(?P<year>\d{4})[- ]?W(?P<week>\d\d?)",
    r"(?P<year>\d{4})[-/年](?P<month>\d\d?)月?",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
    rf"{_MONTH}[-/, ]+(?P<year>\d{{4}})",
    r"(?P<year>\d{4})[- ]?Q(?P<quarter>\d)",
    r"Q(?P<quarter>\d)[-/ ](?P<year>\d{4})",
)
_YEAR_AFTER_TIME = rf"{_WEEKDAY}{_MONTH} +{_DAY}{_TIME} (?P<year>\d{{4}})"
_FORMS = [*(_WEEKDAY + date + _TIME for date in _DATES), _YEAR_AFTER_TIME, *_SPANS_ALONE]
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


def seconds(texts: Array, order: Order | None, *, short_years: bool = True, spans: Collection[str] = ()) -> Array:
    """NaN where a text is no date, or needs an `order` that is not given. One of `spans` is taken as its first day."""
    found = np.full(len(texts), np.nan)
    for shape, rows, digits in _by_shape(texts):
        match = next(filter(None, (re.fullmatch(form, shape, re.IGNORECASE) for form in _FORMS)), None)
        if match is None or (names := _date_groups(match, order, spans)) is None:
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
        yield re.sub(r"\s", " ", re.sub(r"[^\D0]", "?", shape)), rows, digits[rows]


def _date_groups(match: re.Match[str], order: Order | None, spans: Collection[str]) -> tuple[str, str, str] | None:
    """The groups that hold the year, the month and the day."""
    groups = match.groupdict()
    if "first" not in groups:
        span = next(filter(groups.__contains__, SPANS[:-1]), None) if "name" not in groups else "month"
        return ("year", "month", "day") if "day" in groups or span in spans else None
    if order is None or (order == "ymd" and len(match["last"]) == 4):
        return None
    if order == "mdy" and "name" in groups:
        # Those who put the month first also write 05-Mar-24, so it says nothing about their other dates.
        order = "dmy"
    places = dict(zip(order, ("first", "middle", "last"), strict=True))
    return places["y"], places["m"], places["d"]


def _seconds_of(match: re.Match[str], names: tuple[str, str, str], digits: Array) -> Array:
    groups = match.groupdict()

    def number(group: str, default: int | Array = 0) -> Array:
        if not groups.get(group):
            return np.full(len(digits), default)
        start, end = match.span(group)
        return np.asarray(digits[:, start:end] @ 10 ** np.arange(end - start)[::-1])

    year, day, hour = number(names[0]), number(names[2], 1), number("hour")
    month = number(names[1], _MONTHS[match["name"].casefold()] if "name" in groups else 3 * number("quarter") - 2)
    if len(match[names[0]]) <= 2:
        # As in POSIX: 69 is 1969, and 68 is 2068.
        year += np.where(year < 69, 2000, 1900)
    if half := groups.get("half"):
        hour = np.where(hour <= 12, hour % 12 + 12 * (half.lower() == "p"), 24)
    ahead = (number("zone_hour") * 3600 + number("zone_minute") * 60) * (-1 if groups.get("sign") == "-" else 1)
    if "week" in groups:
        year, month, day = _from_iso_week(year, number("week"), day)
    local = _from_parts(year, month, day, hour, number("minute"), number("second"))
    return np.where(np.abs(ahead) <= 15 * 3600, local - ahead, np.nan)


def _from_iso_week(year: Array, week: Array, weekday: Array) -> tuple[Array, Array, Array]:
    """The year, the month and the day, which is 0 if there is none. A week belongs to the year of its Thursday."""
    start = (year - 1970).astype("M8[Y]")
    thursday = np.busday_offset(start.astype("M8[D]"), week - 1, "forward", "Thu")
    date = thursday + (weekday - 4).astype("m8[D]")
    months = date.astype("M8[M]")
    valid = (thursday.astype("M8[Y]") == start) & (weekday >= 1) & (weekday <= 7)
    years, month = np.divmod(months.astype(np.int64), 12)
    return years + 1970, month + 1, ((date - months).astype(np.int64) + 1) * valid


def _from_parts(year: Array, month: Array, day: Array, hour: Array, minute: Array, second: Array) -> Array:
    months = (year - 1970) * 12 + month - 1
    first, following = ((months + later).astype("M8[M]").astype("M8[D]").astype(np.int64) for later in (0, 1))
    valid = (year > 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    valid &= (hour < 24) & (minute < 60) & (second <= 60)
    # A leap second stays in its own minute.
    return np.where(valid, (first + day - 1) * DAY + hour * 3600 + minute * 60 + np.minimum(second, 59), np.nan)


def seconds_of_numbers(numbers: Array, spans: Collection[str] = ()) -> Array:
    """From digits such as 20240131, or from a count since 1970. NaN where a number is neither, or could be both."""
    counted, written = np.full((2, len(numbers)), np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= _EARLIEST * unit) & (numbers < _LATEST * unit)
        counted[fits] = numbers[fits] // unit
    if "year" in spans:
        numbers = np.where(np.isin(numbers, np.arange(1900, 2100)), numbers * 1e4 + 101, numbers)
    # A date, then perhaps the hour, the minute and the second. Before 1970, longer digits would be recent counts.
    for scale in (1, 100, 100**2, 100**3):
        fits = (
            (numbers >= (1970e4 * scale if scale > 1 else 1900e4))
            & (numbers < 2100e4 * scale)
            & (numbers == np.floor(numbers))
        )
        digits = numbers[fits].astype(np.int64) * (100**3 // scale)
        written[fits] = _from_parts(digits // 100**5, *(digits // 100**at % 100 for at in range(4, -1, -1)))
    return np.where(np.isnan(written), counted, np.where(np.isnan(counted), written, np.nan))


def month_and_day(moments: Array) -> tuple[Array, Array]:
    """NaN is taken as the first of January."""
    days = (np.nan_to_num(moments) // DAY).astype(np.int64).astype("M8[D]")
    months = days.astype("M8[M]")
    return months.astype(np.int64) % 12 + 1, (days - months).astype(np.int64) + 1


def spelt_time(moment: float) -> str:
    return str((_EPOCH + timedelta(seconds=moment)).replace(tzinfo=None)).removesuffix(" 00:00:00")


def roundest_time(above: float, most: float) -> float:
    """The start of a year, a month, a day, an hour or a minute in this range, or else its end."""
    last = _EPOCH + timedelta(seconds=most)
    month = datetime(last.year, last.month, 1, tzinfo=UTC)
    starts = [(start - _EPOCH).total_seconds() for start in (month.replace(month=1), month)]
    starts += [most // step * step for step in (DAY, 3600, 60)]
    return next((start for start in starts if start > above), most)
