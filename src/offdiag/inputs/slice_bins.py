"""Cuts a column of `by` into periods or bins. A row's slice depends on its own value and the options alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, option, quoted
from offdiag.inputs import dates
from offdiag.inputs.bin_rules import Rule, is_of_time
from offdiag.inputs.coding import MISSING, Coded, encode
from offdiag.inputs.containers import row_count, take_rows
from offdiag.inputs.measures import Measures

# As text in NumPy, a value takes hundreds of bytes.
ROWS_A_BLOCK = 1 << 15
# Each period as a number of seconds or of months, and how many of those lie between its start and that of 1970.
_LENGTHS = {
    "hour": ("s", 3600, 0),
    "day": ("s", dates.DAY, 0),
    # 1970 began on a Thursday, and weeks begin on Monday.
    "week": ("s", 7 * dates.DAY, 3 * dates.DAY),
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("M", 12, 0),
}
_MEANINGS = {"ymd": "the year is first", "dmy": "the day is first", "mdy": "the month is first"}


def blocks(column: Any) -> Iterator[Measures]:
    for start in range(0, row_count(column), ROWS_A_BLOCK):
        yield Measures.of(take_rows(column, slice(start, start + ROWS_A_BLOCK)))


def cut(column: Any, what: str, rule: Rule, order: dates.Order | None) -> Coded:
    """Each row's slice, by its key. Quantiles must have been turned into edges."""
    assert not isinstance(rule, int)
    values = np.concatenate([[], *(measured(block, what, rule, order) for block in blocks(column))])
    known = ~np.isnan(values)
    if isinstance(rule, str):
        numbers = encode(period_numbers(values[known], rule), what)
        places, names = numbers.codes, [period_key(number, rule) for number in numbers.values.tolist()]
    else:
        edges = dates.seconds(np.array(rule), None) if is_of_time(rule) else np.array(rule)
        places, names = edges.searchsorted(values[known], "right"), bin_keys(rule)
    keys, codes = encode(names, what), np.full(len(values), MISSING, np.int32)
    codes[known] = keys.codes[places]
    return Coded(keys.values, codes, None if isinstance(rule, str) else tuple(names))


def measured(block: Measures, what: str, rule: Rule, order: dates.Order | None) -> Array:
    """Seconds if the rule is one of time, or else numbers; NaN only where a value is missing."""
    if is_of_time(rule) and block.rounded and (block.numbers > 2**24).any():
        raise InputError(
            f"{what} is in single precision, which has too few digits for a date: 20240305 becomes 20240304. "
            "Load it again from its source, as integers or dates."
        )
    found = block.seconds(order, whole_spans(rule)) if is_of_time(rule) else block.numbers
    if not (unread := np.isnan(found) & ~block.missing).any():
        return found
    if is_of_time(rule):
        raise no_date(block.first(unread), what, order)
    raise InputError(f"{what} holds {quoted(block.first(unread))}, but the edges in {called('by_bins')} are numbers.")


def whole_spans(rule: Rule) -> Sequence[str]:
    """Those that always lie within one slice, as a month does in a quarter, so that a value needs no day."""
    if isinstance(rule, int):
        return ("month",)
    if isinstance(rule, tuple):
        return ("month",) if all(str(edge).endswith("-01") for edge in rule) else ()
    nested = ("month", "quarter", "year")
    return nested[: nested.index(rule) + 1] if rule in nested else (rule,)


def no_date(value: Any, what: str, order: dates.Order | None) -> InputError:
    said, alone = f"{what} holds {quoted(value)}", Measures.of([value])
    for span in dates.SPANS:
        if not np.isnan(alone.seconds(None, [span])[0]):
            return InputError(f"{said}, a whole {span}. Pass {option('by_bins', span)}.")
    if fitting := [each for each in dates.ORDERS if not np.isnan(alone.seconds(each, ())[0])]:
        if order is not None:
            return InputError(f"{said}, which is no date if {_MEANINGS[order]}. Check {called('date_order')}.")
        return InputError(
            f"{said}, and one batch cannot show the order of day and month in all. Pass {order_choices(fitting)}."
        )
    if alone.are_numbers:
        return InputError(
            f"{said}, which is not plainly a date. A number must be either digits such as 20240331, or seconds, "
            "milli-, micro- or nanoseconds since 1970. Convert the column to dates, or cut it as numbers by giving "
            f"{called('by_bins')} edges."
        )
    return InputError(
        f"{said}, which is no date. Write it as in 2024-03-31 or 2024-03-31 14:05+01:00, or leave it empty."
    )


def order_choices(orders: Sequence[dates.Order]) -> str:
    return ", or ".join(f"{option('date_order', order)} if {_MEANINGS[order]}" for order in orders)


def period_numbers(seconds: Array, period: str) -> Array:
    """Consecutive periods have consecutive numbers."""
    unit, length, shift = _LENGTHS[period]
    return (seconds.astype(np.int64).astype("M8[s]").astype(f"M8[{unit}]").astype(np.int64) + shift) // length


def period_key(number: int, period: str) -> str:
    """As text, these sort in the order of time. A week goes by its Monday."""
    unit, length, shift = _LENGTHS[period]
    start = str(np.array(number * length - shift).astype(f"M8[{unit}]"))
    if period == "quarter":
        return f"{start[:4]}-Q{number % 4 + 1}"
    return start[: {"hour": 16, "month": 7, "year": 4}.get(period, 10)].replace("T", " ")


def period_number(key: str, period: str) -> int:
    """The inverse of `period_key`."""
    year, _, quarter = key.partition("-Q")
    start = np.array([f"{year}-{3 * int(quarter):02}" if quarter else key], "M8[s]")
    return int(period_numbers(start.astype(np.int64), period)[0])


def bin_keys(edges: Sequence[float | str]) -> list[str]:
    """In order. A bin holds its lower edge."""
    spelt = [str(edge).removesuffix(".0") for edge in edges]
    return [f"< {spelt[0]}", *(f"{low} to < {high}" for low, high in pairwise(spelt)), f">= {spelt[-1]}"]
