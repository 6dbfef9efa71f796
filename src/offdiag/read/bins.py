"""Settles what `by_bins` needs all the rows for: the order of day and month, and the edges of quantiles."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from string import ascii_letters
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called, option, quoted
from offdiag.inputs import dates
from offdiag.inputs.batch import Batch
from offdiag.inputs.bin_rules import Rule, as_edges, check_columns, is_of_time, refuse_quantiles, rules_by_column
from offdiag.inputs.containers import lone_column, one_or_several, row_count
from offdiag.inputs.measures import Measures
from offdiag.inputs.options import Options
from offdiag.inputs.slice_bins import blocks, measured, no_date, order_choices, whole_spans
from offdiag.inputs.weights import row_amounts
from offdiag.read.binding import Binding
from offdiag.read.quantiles import Ranges, merged_ranges, quantile_gaps, roundest
from offdiag.read.source import Chunk, Source

ROWS_A_CHUNK = 1 << 18
# What parts a day from a month. Dates that are parted otherwise may well come from elsewhere, in another order.
MARKS = "/.-"
# Applies a function to every part of the rows, given as a batch with one column of `by`, and merges its results.
Fold = Callable[[Callable[[Batch], Any], Callable[[Iterable[Any]], Any]], Any]


def rereadable(batch: Batch) -> Batch:
    """Settling reads these columns before counting does, and an iterator gives its values only once."""

    def kept(column: Any) -> Any:
        return list(column) if isinstance(column, Iterator) else column

    by = {name: kept(column) for name, column in one_or_several(batch.by).items()} or None
    return replace(batch, by=by, counts=kept(batch.counts), sample_weight=kept(batch.sample_weight))


def settle_for_arrays(batch: Batch, options: Options, *, streaming: bool) -> Options:
    def fold(name: str, counter: Callable[[Batch], Any], merged: Callable[[Iterable[Any]], Any]) -> Any:
        return merged([counter(replace(batch, by=one_or_several(batch.by)[name]))])

    return _settled(options, {name: partial(fold, name) for name in one_or_several(batch.by)}, streaming)


def settle_for_source(source: Source, named: Batch, options: Options, *, streaming: bool) -> Options:
    """`named` holds the source's columns."""
    amounts = {what: source.alias(x, "number") for what in ("counts", "sample_weight") if (x := getattr(named, what))}

    def fold(alias: str, counter: Callable[[Batch], Any], merged: Callable[[Iterable[Any]], Any]) -> Any:
        binding = Binding(Batch(None, {}, by=alias, **amounts))
        return source.fold(binding.aliases, ROWS_A_CHUNK, partial(_of_chunk, counter, binding), merged)

    folds = {str(name): partial(fold, source.alias(column, "cut")) for name, column in (named.by or {}).items()}
    return _settled(options, folds, streaming)


def _of_chunk(counter: Callable[[Batch], Any], binding: Binding, chunk: Chunk) -> Any:
    return counter(binding(chunk))


def _settled(options: Options, folds: Mapping[str, Fold], streaming: bool) -> Options:
    """Options under which any part of the rows is cut as the whole would be."""
    check_columns(options.by_bins, folds)
    if streaming:
        refuse_quantiles(options.by_bins)
        return options
    given, order = rules_by_column(options.by_bins, folds), options.date_order
    rules = dict(given)
    for name, rule in given.items():
        what, fold = f"by ({name})", folds[name]
        if isinstance(rule, int) or (is_of_time(rule) and options.date_order is None):
            found: Found = fold(partial(_look, what, rule), _merged)
            own = options.date_order or found.order(what)
            if own and order and own != order:
                raise InputError(f"The columns of {called('by')} have day and month in different orders. Convert one.")
            order = order or own
            if isinstance(rule, int):
                rules[name] = _quantile_edges(fold, what, rule, own, are_times=found.are_times(what))
    if options.date_order and not any(map(is_of_time, rules.values())):
        raise InputError(f"{called('date_order')} is about dates, and {called('by_bins')} cuts only numbers. Drop it.")
    return replace(options, by_bins=options.by_bins if rules == given else tuple(rules.items()), date_order=order)


@dataclass(frozen=True)
class Found:
    """An example of each thing that a column holds: a "number", a "date", or a date that is "not dmy", for instance."""

    examples: Mapping[str, Any] = field(default_factory=dict)

    def order(self, what: str) -> dates.Order | None:
        """None if no date needs one."""
        if "needs an order" not in self.examples:
            return None
        fitting = [order for order in dates.ORDERS if f"not {order}" not in self.examples]
        if not fitting:
            one, other = (quoted(self.examples[f"not {order}"]) for order in ("mdy", "dmy"))
            raise InputError(f"{what} holds {one} and {other}, so its dates are in no one order. Write them alike.")
        for mark in [*MARKS, ""]:
            own = [order for order in dates.ORDERS if f"not {order}{mark}" not in self.examples]
            if len(own) > 1 and (example := self.examples.get(f"differs{mark}")):
                rows = "row" if own == fitting else "row that is spelt like it"
                raise InputError(
                    f"{what} holds dates such as {quoted(example)}, and no {rows} shows the order of day "
                    f"and month. Pass {order_choices(own)}." + " If they differ, write them alike." * (own != fitting)
                )
        self._refuse_half_converted(what, fitting[0])
        return fitting[0]

    def _refuse_half_converted(self, what: str, order: dates.Order) -> None:
        """A spreadsheet that expects the other order swaps each date that it can, and leaves the rest as text."""
        if "swappable" in self.examples and not {"late in its month", "day or month"} & self.examples.keys():
            raise InputError(
                f"{what} holds {quoted(self.examples['needs an order'])} and {quoted(self.examples['swappable'])}: "
                "the days up to the 12th are written one way, and the later ones another. A spreadsheet does that when "
                "it swaps day and month. Go back to the source, or if the dates are right, pass "
                f"{option('date_order', order)}."
            )

    def are_times(self, what: str) -> bool:
        if {"number", "date"} <= self.examples.keys():
            number, date = (quoted(self.examples[kind]) for kind in ("number", "date"))
            raise InputError(f"{what} mixes numbers, such as {number}, with dates, such as {date}. Write them alike.")
        return "date" in self.examples


def _merged(parts: Iterable[Found]) -> Found:
    return Found({kind: example for part in parts for kind, example in part.examples.items()})


def _look(what: str, rule: Rule, batch: Batch) -> Found:
    examples: dict[str, Any] = {}
    spans = whole_spans(rule)
    for block in blocks(lone_column(batch.by, what)):
        written = np.isnan(block.numbers) & ~block.missing
        kinds = {"number": ~np.isnan(block.numbers), "date": written}
        plain = block.seconds(None, spans)
        month, day = dates.month_and_day(plain)
        kinds |= {"late in its month": day > 12, "swappable": (day <= 12) & (day != month) & ~np.isnan(plain)}
        if (unread := written & np.isnan(plain)).any():
            readings = np.array([block.seconds(order, spans) for order in dates.ORDERS])
            if (neither := unread & np.isnan(readings).all(axis=0)).any():
                if isinstance(rule, int):
                    raise InputError(
                        f"{what} holds {quoted(block.first(neither))}, which is no number and no date, so it has no "
                        f"quantiles. Correct it, or drop {option('by_bins')}."
                    )
                raise no_date(block.first(neither), what, None)
            kinds |= _signs_of_order(block, unread, readings)
        examples |= {kind: block.first(rows) for kind, rows in kinds.items() if rows.any()}
    return Found(examples)


def _signs_of_order(block: Measures, unread: Array, readings: Array) -> dict[str, Array]:
    """`readings` holds the times under each order, and `unread` marks the rows that need one."""
    unfit = dict(zip(dates.ORDERS, np.isnan(readings), strict=True))
    signs = {f"not {order}": unread & rows for order, rows in unfit.items()}
    signs["differs"] = np.fmax.reduce(readings) > np.fmin.reduce(readings)
    # The year may follow another mark, and so may a time's zone or its fraction of a second.
    starts = np.char.lstrip(block.values, ascii_letters + ", ").astype("U4")
    for mark in MARKS:
        marked = np.char.find(starts, mark) > 0
        signs |= {name + mark: rows & marked for name, rows in signs.items() if name[-1] not in MARKS}
    return signs | {"needs an order": unread, "day or month": unread & ~unfit["dmy"] & ~unfit["mdy"]}


def _quantile_edges(fold: Fold, what: str, quantiles: int, order: dates.Order | None, *, are_times: bool) -> Rule:
    # Any period or any edge will do, to have the values read as times or as numbers.
    read = partial(measured, what=what, rule="month" if are_times else (0.0,), order=order)
    gaps = quantile_gaps(lambda within: fold(partial(_ranges, read, what, within), merged_ranges), quantiles)
    return as_edges([(dates.roundest_time if are_times else roundest)(*gap) for gap in gaps], are_times=are_times)


def _ranges(read: Callable[[Any], Any], what: str, within: Ranges | None, batch: Batch) -> Ranges:
    column = lone_column(batch.by, what)
    values = np.concatenate([[], *map(read, blocks(column))])
    amounts = row_amounts(batch, row_count(column), 0)
    rows = amounts.get("count", np.ones(len(values))) * (amounts.get("weight", 1) > 0)
    chosen = (rows > 0) & (~np.isnan(values) if within is None else within.holds(values))
    return merged_ranges([Ranges(values[chosen], values[chosen], rows[chosen])])
