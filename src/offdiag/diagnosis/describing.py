"""Chooses each column's conditions from its values. The model's errors play no part in that."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis import notations
from offdiag.diagnosis.census import MOST_NUMBERS
from offdiag.diagnosis.edges import LEAST_NUMBER, edges_of, roundest
from offdiag.diagnosis.features import Categories, Feature, Quantity, Ranges, Tokens, whole_value, words_in
from offdiag.diagnosis.values import PADDED_CODE, Values, spelt_number
from offdiag.errors import quoted
from offdiag.inputs import dates
from offdiag.lazy import cached_property
from offdiag.read import cells

# Numbers with so few distinct values are categories.
FEW_NUMBERS = 5
MOST_CATEGORIES = 50
MOST_TOKENS = 1_000
# A column of numbers or dates may have other text in this share of its rows.
_STRAYS = 0.05
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ZONED = re.compile(r":\d\d.*(Z|UTC|GMT|[+-]\d\d?(:?\d\d)?)$")
_YEAR = re.compile(r"\d{4}")
# For the quantities that are not plain numbers: how to round an edge, and how to write it.
_NOTATIONS = {
    "time": (dates.roundest_time, dates.spelt_time),
    "clock": (notations.roundest_clock, notations.spelt_clock),
    "amount": (roundest, notations.spelt_amount),
}


class UnusableColumnError(Exception):
    """Says why, as the end of a sentence about the column."""


@dataclass(frozen=True)
class Seen:
    """What was seen of one column: a sample of its cells, or each of its values once."""

    name: str
    values: Values
    # The rows behind each cell, and how many of them a condition needs.
    counts: Array
    fewest: float
    # Whether no row has any other value.
    complete: bool
    # The order of day and month, where the user gave one for this column.
    date_order: dates.Order | None = None

    def splits(self, rows: float) -> bool:
        """Whether a condition that so many rows meet leaves enough on both sides."""
        return bool(self.fewest <= rows <= self.counts.sum() - self.fewest)

    @cached_property
    def frequencies(self) -> dict[str, float]:
        spelt, places = self.values.spelt()
        return dict(zip(spelt, np.bincount(places + 1, self.counts, len(spelt) + 1)[1:].tolist(), strict=True))

    @cached_property
    def words(self) -> list[str]:
        """Its texts, less those such as "NA" that stand for a missing number."""
        return [text for text in self.values.texts if not cells.is_missing_number(text)]

    def commonest(self, frequencies: Mapping[str, float]) -> list[str]:
        total = self.counts.sum()
        usable = [text for text, rows in frequencies.items() if self.fewest <= rows <= total - self.fewest]
        return sorted(usable, key=lambda text: (-frequencies[text], text))

    @cached_property
    def quantity(self) -> Quantity | None:
        """The numbers, amounts or clock times that the column holds, if it is to be cut into ranges."""
        if self.values.categorical or any(map(PADDED_CODE.fullmatch, self.words)):
            return None
        # Numbers count as amounts too, so the other notations are tried only if some text is written in them.
        written = [
            quantity
            for quantity in (Quantity("amount"), Quantity("clock"))
            if len(self.strays(quantity)) < len(self.words)
        ]
        return next(filter(self._is_mostly, [*written, Quantity()]), None)

    def strays(self, quantity: Quantity) -> list[str]:
        """The words that are no such quantity: "timeout" among numbers."""
        return list(compress(self.words, np.isnan(quantity.of_texts(self.words))))

    def _is_mostly(self, quantity: Quantity) -> bool:
        numbers, strays = quantity.of(self.values), self.strays(quantity)
        known = ~np.isnan(numbers)
        distinct = len(np.unique(numbers[known]))
        rare = sum(self.frequencies[text] for text in strays) <= _STRAYS * self.counts[known].sum()
        # A few markers, such as "<0.5" or "timeout", may fill any share of the rows.
        return distinct > FEW_NUMBERS and (rare or distinct > max(MOST_NUMBERS, 4 * len(strays)))

    @cached_property
    def date_orders(self) -> list[dates.Order]:
        """The ways to read the column as dates; none if it is not."""
        with_year = list(filter(_YEAR.search, self.words))
        unread = np.isnan([Quantity("time", order).of_texts(with_year) for order in dates.ORDERS]).all(axis=0)
        dated = [with_year[at] for at in np.flatnonzero(~unread).tolist()]
        if len(dated) <= FEW_NUMBERS:
            return []
        rows = sum(self.frequencies[text] for text in dated)
        others = sum(self.frequencies[text] for text in self.words) - rows
        mostly = others <= _STRAYS * rows or len(dated) > max(MOST_NUMBERS, 4 * (len(self.words) - len(dated)))
        orders = dates.possible_orders(dated) if mostly else []
        return [order for order in orders if order == self.date_order] or orders


def features_of(seen: Seen) -> list[Feature]:
    if seen.quantity:
        found = [_ranges(seen, seen.name, seen.quantity), _markers(seen, seen.quantity)]
    elif seen.date_orders:
        found = _of_dates(seen)
    elif _is_prose(seen):
        found = [_ranges(seen, f"length of {seen.name}", Quantity("length")), _tokens(seen, words_in)]
    else:
        found = _of_categories(seen)
    if not (found := [feature for feature in found if feature.texts]):
        is_constant = seen.complete and len(np.unique(seen.values.spelt()[1])) < 2
        raise UnusableColumnError("has only one value" if is_constant else "has no value in enough rows")
    return found


def _is_prose(seen: Seen) -> bool:
    """Many different texts, of several words each."""
    texts = seen.values.texts
    if len(texts) <= min(MOST_CATEGORIES, seen.counts.sum() / 10):
        return False
    return sum(len(words_in(text)) > 2 for text in texts) >= len(texts) / 2


def _equals(name: str, value: str) -> str:
    """A value that is long, or would blur into the words around it, goes in quotes."""
    is_plain = len(value) <= 58 and value.isprintable() and not re.search(" and .* [=<>]", value)
    return f"{name} = {value if is_plain else quoted(value)}"


def _even(conditions: Sequence[str]) -> Array:
    return np.full(len(conditions), 1 / max(len(conditions), 1))


def _of_categories(seen: Seen) -> list[Feature]:
    common, gaps = seen.commonest(seen.frequencies), seen.splits(seen.counts[seen.values.missing].sum())
    if len(common) > MOST_CATEGORIES:
        return [_categories(seen, [], gaps=gaps), _tokens(seen, whole_value)]
    return [_categories(seen, common, gaps=gaps)]


def _markers(seen: Seen, quantity: Quantity) -> Feature:
    """The common words in a column of numbers or dates, as categories."""
    common = seen.commonest({text: seen.frequencies[text] for text in seen.strays(quantity)})
    return _categories(seen, common[:MOST_CATEGORIES], gaps=False)


def _categories(seen: Seen, chosen: Sequence[str], *, gaps: bool) -> Feature:
    name, words = seen.name, sorted(set(chosen) & set(seen.values.texts))
    numbers = sorted(float(text) for text in set(chosen) - set(words))
    texts = [_equals(name, value) for value in [*map(spelt_number, numbers), *words]]
    if gaps:
        texts.append(f"{name} is missing")
    # Each condition is one level. Level 0, for any other value, has none.
    members = np.eye(len(texts) + 1)[1:]
    return Categories(
        column=name, texts=texts, shares=_even(texts), members=members, numbers=numbers, words=words, gaps=gaps
    )


def _tokens(seen: Seen, split: Callable[[str], list[str]]) -> Feature:
    name, frequencies = seen.name, Counter[str]()
    for text, rows in seen.frequencies.items():
        frequencies.update(dict.fromkeys(split(text), int(rows)))
    tokens = seen.commonest(frequencies)[:MOST_TOKENS]
    texts = [_equals(name, token) if split is whole_value else f"{name} holds {quoted(token)}" for token in tokens]
    return Tokens(column=name, texts=texts, shares=_even(texts), tokens=tokens, split=split)


def _of_dates(seen: Seen) -> list[Feature]:
    if len(seen.date_orders) > 1:
        raise UnusableColumnError("holds dates whose day and month could be swapped; write them as 2030-01-31")
    [order] = seen.date_orders
    # Without the mark, "hour < 6" would be read as local time.
    called = f"{seen.name} (UTC)" if any(map(_ZONED.search, seen.words)) else seen.name
    time = Quantity("time", order)
    found, times = [_ranges(seen, called, time), _markers(seen, time)], time.of(seen.values)
    span = np.nanmax(times) - np.nanmin(times)
    if span >= 2 * dates.DAY:
        found.append(_ranges(seen, f"hour of {called}", Quantity("hour", order)))
    if span >= 14 * dates.DAY:
        found.append(_weekdays(seen.name, called, Quantity("weekday", order)))
    return found


def _weekdays(name: str, called: str, weekday: Quantity) -> Feature:
    texts = [*(f"{called} is a {day}" for day in _WEEKDAYS), f"{called} is at a weekend"]
    # The last two levels are for cells that are no date.
    days = np.eye(9)[:7]
    members = np.vstack([days, days[5] + days[6]])
    return Ranges(column=name, texts=texts, shares=_even(texts), members=members, quantity=weekday, edges=range(1, 7))


def _ranges(seen: Seen, called: str, quantity: Quantity) -> Feature:
    """Every run of levels. Those with one end get most of the allowance, being fewer and easier to act on."""
    numbers = quantity.of(seen.values).astype(float)
    known = ~np.isnan(numbers)
    distinct, places = np.unique(numbers[known], return_inverse=True)
    rounded, spell = _NOTATIONS.get(quantity.kind, (roundest, spelt_number))
    if quantity.kind == "clock" and all(text.count(":") < 2 for text in seen.words):
        spell = notations.spelt_short_clock
    edges = edges_of(distinct, np.bincount(places, seen.counts[known]), rounded)
    levels, stepwise = len(edges) + 1, _is_stepwise(distinct, quantity, complete=seen.complete)
    # Each condition: its first level, the level after its last, its words and its kind.
    runs: list[tuple[int, int, str, str]] = []
    for start, stop in combinations(range(levels + 1), 2):
        low, high = edges[start - 1] if start else None, edges[stop - 1] if stop < levels else None
        if low is not None and high is not None and stepwise and stop == start + 1:
            runs.append((start, stop, f"{called} = {spell(low)}", "single"))
        elif low is not None or high is not None:
            kind = "open" if low is None or high is None else "closed"
            runs.append((start, stop, _between(called, low, high, spell), kind))
    missing = seen.counts[~known].sum() - sum(seen.frequencies[text] for text in seen.strays(quantity))
    # A date's missing cells are a condition of its "time" already.
    if quantity.kind != "hour" and seen.splits(missing):
        runs.append((levels, levels + 1, f"{seen.name} is missing", "open"))
    members = np.array([[start <= level < stop for level in range(levels + 2)] for start, stop, _, _ in runs], float)
    texts, kinds = [text for _, _, text, _ in runs], [kind for _, _, _, kind in runs]
    shares = np.array([(2 if kind == "open" else 1) / kinds.count(kind) for kind in kinds])
    return Ranges(
        column=seen.name, texts=texts, shares=shares / shares.sum(), members=members, quantity=quantity, edges=edges
    )


def _is_stepwise(distinct: Array, quantity: Quantity, *, complete: bool) -> bool:
    """Whether the range from 3 to 4 can be written "= 3", which an unseen 3.5 would make untrue."""
    nothing_between = quantity.kind in ("length", "hour") or (quantity.kind == "number" and complete)
    if not nothing_between or not 1 < len(distinct) <= MOST_NUMBERS:
        return False
    return bool((distinct == np.floor(distinct[0]) + np.arange(len(distinct))).all())


def _between(called: str, low: float | None, high: float | None, spell: Callable[[float], str]) -> str:
    """None is no end."""
    if low == math.inf or high == LEAST_NUMBER:
        return f"{called} = {'inf' if low == math.inf else '-inf'}"
    if low is None:
        assert high is not None
        return f"{called} < {spell(high)}"
    if low == LEAST_NUMBER:
        return f"{called} > -inf" if high is None else f"-inf < {called} < {spell(high)}"
    return f"{called} >= {spell(low)}" if high is None else f"{spell(low)} <= {called} < {spell(high)}"
