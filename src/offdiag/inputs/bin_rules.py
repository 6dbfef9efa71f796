"""The option `by_bins`, checked and held as plain data: how each column of `by` is cut into slices."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Set
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from offdiag.errors import InputError, called, listed, option, quoted, worded
from offdiag.inputs import dates
from offdiag.inputs.containers import lone_column
from offdiag.inputs.measures import Measures

PERIODS = ("hour", "day", "week", "month", "quarter", "year")
MOST_QUANTILES = 1000

# A period, a number of quantiles, or rising edges: numbers, or times as ISO text.
Rule: TypeAlias = str | int | tuple[float, ...] | tuple[str, ...]
# The rule for the only column, or pairs of a column's name and its rule.
BinRules: TypeAlias = Rule | tuple[tuple[str, Rule], ...]


def checked_rules(value: Any) -> BinRules:
    if _are_pairs(value):
        value = dict(value)
    if isinstance(value, Mapping) and value:
        return tuple(sorted((str(name), _checked_rule(rule)) for name, rule in value.items()))
    return _checked_rule(value)


def _are_pairs(value: Any) -> bool:
    return isinstance(value, tuple) and bool(value) and all(isinstance(x, tuple) and len(x) == 2 for x in value)


def _checked_rule(value: Any) -> Rule:
    if isinstance(value, str) and value in PERIODS:
        return value
    if isinstance(value, Integral) and 2 <= int(value) <= MOST_QUANTILES:
        return int(value)
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Iterable):
        raise InputError(
            f"{called('by_bins')} is {quoted(value)}. Give a period ({listed(PERIODS)}), a number of quantiles from 2 "
            f"to {MOST_QUANTILES:,}, or edges such as {worded('[18, 30, 65]', '18,30,65')}."
        )
    given = Measures.of(lone_column(value, called("by_bins")))
    edges = given.numbers if given.are_numbers else given.seconds(None, dates.SPANS)
    if np.isnan(edges).any():
        raise InputError(
            f"{called('by_bins')} holds {quoted(given.first(np.isnan(edges)))}. The edges must all be numbers, or all "
            "be dates such as 2024-03-31."
        )
    if not np.isfinite(edges).any() or not (edges[1:] > edges[:-1]).all():
        raise InputError(f"The edges in {called('by_bins')} must rise, and there must be at least one.")
    # The first and the last bin are open anyway.
    return as_edges(edges[np.isfinite(edges)].tolist(), are_times=not given.are_numbers)


def as_edges(edges: Iterable[float], *, are_times: bool) -> Rule:
    return tuple(map(dates.spelt_time, edges)) if are_times else tuple(edges)


def is_of_time(rule: Rule) -> bool:
    return isinstance(rule, str) or (isinstance(rule, tuple) and isinstance(rule[0], str))


def rules_by_column(rules: Any, columns: Collection[str]) -> dict[str, Rule]:
    """The rule of each of these columns that has one, in their order."""
    if rules is None:
        return {}
    named = dict(rules) if _are_pairs(rules) else dict.fromkeys(columns, rules)
    return {name: named[name] for name in columns if name in named}


def check_columns(rules: Any, columns: Collection[str]) -> None:
    """Each rule must have its one column."""
    if not columns:
        raise InputError(f"{called('by_bins')} cuts a column into slices. Give the column as {option('by')}.")
    if not _are_pairs(rules) and len(columns) > 1:
        first, rule = next(iter(columns)), rules if isinstance(rules, str | int) else "week"
        raise InputError(
            f"{called('by')} has the columns {listed(columns)}, so {called('by_bins')} must say which to cut, as in "
            f"{worded(f'by_bins={ {first: rule} }', option('by_bins', f'{first}={rule}'))}."
        )
    if _are_pairs(rules) and (strays := [name for name, _ in rules if name not in columns]):
        raise InputError(f"{called('by_bins')} names {listed(strays)}, but {called('by')} has {listed(columns)}.")


def refuse_quantiles(rules: Any) -> None:
    """For rows that others may follow."""
    if any(isinstance(rule, int) for rule in (dict(rules).values() if _are_pairs(rules) else [rules])):
        raise InputError(
            "Quantiles depend on all the rows, and a tally sees only some at a time. "
            f"Give {called('by_bins')} edges or a period."
        )
