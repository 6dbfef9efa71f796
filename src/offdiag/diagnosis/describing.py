"""Chooses each column's conditions from a sample of its values. The model's errors play no part in that."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis.features import Categories, Feature, Quantity, Ranges, Tokens, whole_value, words_in
from offdiag.diagnosis.values import Values, spelt_number
from offdiag.errors import quoted
from offdiag.inputs import dates
from offdiag.read import cells

# Numbers with so few distinct values are categories.
FEW_NUMBERS = 5
# Up to so many distinct numbers, each has a level of its own.
MOST_NUMBER_LEVELS = 24
MOST_CATEGORIES = 50
MOST_TOKENS = 1_000
_QUANTILES = (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class UnusableColumnError(Exception):
    """Says why, as the end of a sentence about the column."""


def features_of(name: str, values: Values, counts: Array, fewest: float) -> list[Feature]:
    """`counts` holds the rows behind each sampled cell. A condition needs `fewest` of them."""
    if values.nested:
        raise UnusableColumnError("holds lists")
    words = [text for text in values.texts if not cells.is_missing_number(text)]
    is_word = values.by_text([not cells.is_missing_number(text) for text in values.texts], False).astype(bool)
    numeric = counts[is_word].sum() <= 0.05 * counts[~np.isnan(values.numbers)].sum()
    if numeric and not values.categorical and len(values.distinct()[0]) > FEW_NUMBERS:
        found = [_ranges(name, name, Quantity(), values, counts, fewest)]
    elif len(words) > FEW_NUMBERS and (orders := dates.possible_orders(words)):
        found = _of_dates(name, orders, values, counts, fewest)
    elif _is_prose(values, counts):
        found = [
            _ranges(name, f"length of {name}", Quantity("length"), values, counts, fewest),
            _tokens(name, words_in, values, counts, fewest),
        ]
    else:
        found = _of_categories(name, values, counts, fewest)
    if not (found := [feature for feature in found if feature.texts]):
        is_constant = len(np.unique(values.spelt()[1])) < 2
        raise UnusableColumnError("has only one value" if is_constant else "has no value in enough rows")
    return found


def _is_prose(values: Values, counts: Array) -> bool:
    """Many different texts, of several words each."""
    if len(values.texts) <= min(MOST_CATEGORIES, counts.sum() / 10):
        return False
    return sum(len(words_in(text)) > 2 for text in values.texts) >= len(values.texts) / 2


def _frequencies(values: Values, counts: Array) -> dict[str, float]:
    spelt, places = values.spelt()
    return dict(zip(spelt, np.bincount(places + 1, counts, len(spelt) + 1)[1:].tolist(), strict=True))


def _commonest(frequencies: dict[str, float], fewest: float, total: float) -> list[str]:
    """Those that enough rows have and enough lack, the commonest first."""
    usable = [text for text, rows in frequencies.items() if fewest <= rows <= total - fewest]
    return sorted(usable, key=lambda text: (-frequencies[text], text))


def _of_categories(name: str, values: Values, counts: Array, fewest: float) -> list[Feature]:
    common = _commonest(_frequencies(values, counts), fewest, counts.sum())
    gaps = bool(fewest <= counts[values.missing].sum() <= counts.sum() - fewest)
    many = [_tokens(name, whole_value, values, counts, fewest)] if len(common) > MOST_CATEGORIES else []
    common = [] if many else common
    words = sorted(set(common) & set(values.texts))
    numbers = sorted(float(text) for text in set(common) - set(words))
    texts = [f"{name} = {text}" for text in [*map(spelt_number, numbers), *words]] + [f"{name} is missing"] * gaps
    shares, members = np.full(len(texts), 1 / max(len(texts), 1)), np.eye(len(texts) + 1)[1:]
    own = Categories(column=name, texts=texts, shares=shares, members=members, numbers=numbers, words=words, gaps=gaps)
    return [own, *many]


def _tokens(name: str, split: Callable[[str], list[str]], values: Values, counts: Array, fewest: float) -> Feature:
    frequencies: Counter[str] = Counter()
    for text, rows in _frequencies(values, counts).items():
        frequencies.update(dict.fromkeys(split(text), int(rows)))
    tokens = _commonest(dict(frequencies), fewest, counts.sum())[:MOST_TOKENS]
    texts = [f"{name} = {token}" if split is whole_value else f"{name} holds {quoted(token)}" for token in tokens]
    shares = np.full(len(tokens), 1 / max(len(tokens), 1))
    return Tokens(column=name, texts=texts, shares=shares, tokens=tokens, split=split)


def _of_dates(name: str, orders: list[dates.Order], values: Values, counts: Array, fewest: float) -> list[Feature]:
    if len(orders) > 1:
        raise UnusableColumnError("holds dates whose day and month could be swapped; write them as 2030-01-31")
    found = [_ranges(name, name, Quantity("time", orders[0]), values, counts, fewest)]
    times = Quantity("time", orders[0]).of(values)
    span = np.nanmax(times) - np.nanmin(times)
    if span >= 2 * dates.DAY:
        found.append(_ranges(name, f"hour of {name}", Quantity("hour", orders[0]), values, counts, fewest))
    if span >= 14 * dates.DAY:
        # The last two levels are for cells that are no date.
        members = np.vstack([np.eye(9)[:7], np.eye(9)[5] + np.eye(9)[6]])
        texts = [*(f"{name} is a {day}" for day in _WEEKDAYS), f"{name} is at a weekend"]
        weekday, shares = Quantity("weekday", orders[0]), np.full(8, 1 / 8)
        found.append(
            Ranges(column=name, texts=texts, shares=shares, members=members, quantity=weekday, edges=range(1, 7))
        )
    return found


def _ranges(name: str, called: str, quantity: Quantity, values: Values, counts: Array, fewest: float) -> Feature:
    """Every run of levels. Those with one end get most of the allowance, being fewer and easier to act on."""
    numbers = quantity.of(values).astype(float)
    known = ~np.isnan(numbers)
    distinct, places = np.unique(numbers[known], return_inverse=True)
    is_time = quantity.kind == "time"
    spell = dates.spelt_time if is_time else spelt_number
    # Whole numbers are read most easily as "= 3", which a rarer value between them must not make untrue.
    stepwise = not is_time and 1 < len(distinct) <= MOST_NUMBER_LEVELS and (np.diff(distinct) == 1).all()
    rounded = dates.roundest_time if is_time else roundest
    edges = _edges(distinct, np.bincount(places, counts[known]), rounded)
    levels, texts, kinds, runs = len(edges) + 1, [], [], []
    for start, stop in combinations(range(levels + 1), 2):
        if (start, stop) == (0, levels):
            continue
        if not start or stop == levels:
            texts.append(f"{called} >= {spell(edges[start - 1])}" if start else f"{called} < {spell(edges[stop - 1])}")
            kinds.append("open")
        elif stepwise and stop == start + 1 and not distinct[0] % 1:
            texts.append(f"{called} = {spell(edges[start - 1])}")
            kinds.append("single")
        else:
            texts.append(f"{spell(edges[start - 1])} <= {called} < {spell(edges[stop - 1])}")
            kinds.append("closed")
        runs.append((start, stop))
    if called != f"hour of {name}" and fewest <= counts[~known].sum() <= counts.sum() - fewest:
        texts.append(f"{name} is missing")
        kinds.append("open")
        runs.append((levels, levels + 1))
    members = np.array([[start <= level < stop for level in range(levels + 2)] for start, stop in runs], float)
    shares = np.array([(2 if kind == "open" else 1) / kinds.count(kind) for kind in kinds])
    return Ranges(
        column=name, texts=texts, shares=shares / shares.sum(), members=members, quantity=quantity, edges=edges
    )


def _edges(distinct: Array, rows: Array, rounded: Callable[[float, float], float]) -> Sequence[float]:
    """A round number near each of some quantiles; or one between any two values, if they are few."""
    if len(distinct) <= MOST_NUMBER_LEVELS:
        return [rounded(below, above) for below, above in pairwise(distinct.tolist())]
    shares, edges = rows.cumsum() / rows.sum(), set()
    for quantile in _QUANTILES:
        reach = min(0.045, quantile / 2, (1 - quantile) / 2)
        first, last = shares.searchsorted([quantile - reach, quantile + reach]).clip(max=len(distinct) - 1).tolist()
        # A value that very many rows share, such as 0, gets a range of its own.
        gaps = [(first, last)] if first < last else [(first - 1, first), (first, first + 1)]
        edges |= {rounded(distinct[low], distinct[high]) for low, high in gaps if low >= 0 and high < len(distinct)}
    return sorted(map(float, edges))


def roundest(above: float, most: float) -> float:
    """The number with the fewest digits that lies above one bound and not past the other."""
    if above < 0 <= most:
        return 0.0
    largest = math.floor(math.log10(max(abs(above), abs(most))))
    for power in range(largest, largest - 15, -1):
        for digit in (5, 1):
            step = digit * 10.0**power
            nearest = round((above + most) / 2 / step) if step else 0
            for multiple in (nearest, nearest + 1):
                if above < (edge := float(f"{multiple * digit}e{power}")) <= most:
                    return edge
    return float(most)
