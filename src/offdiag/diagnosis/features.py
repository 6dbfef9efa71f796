"""A feature turns one column into conditions, such as `age >= 60`, and says which rows meet each."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.diagnosis import notations
from offdiag.diagnosis.values import Values
from offdiag.inputs import dates
from offdiag.kernels.threads import row_blocks
from offdiag.read import cells

# Words are looked for in so many characters of a text.
MOST_LETTERS = 5_000
# Chinese, Japanese and Thai have no spaces between their words.
UNSPACED = "\u3400-\u9fff\u3041-\u30ff\u0e01-\u0e4e"
# Accents and vowel signs, as of Arabic and Hindi, belong to their words though Python does not call them letters.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0980-\u0df3"
_LETTERS = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])+"
_WORD = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})?")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)?")
_UNSPACED_PAIR = re.compile(rf"(?=([{UNSPACED}]{{2}}))")


@dataclass(frozen=True, eq=False, kw_only=True)
class Feature(ABC):
    column: str
    # Each condition in words, and its part of the feature's allowance for false alarms.
    texts: Sequence[str]
    shares: Array

    @abstractmethod
    def sums(self, values: Values, amounts: Array) -> Array:
        """For each row of `amounts`, its sum over the rows that meet each condition."""

    @abstractmethod
    def meets(self, values: Values, condition: int) -> Array: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Levelled(Feature):
    """Each row has one of a few levels, and a condition is a set of levels. Pairs are counted from the levels."""

    # Conditions by levels.
    members: Array

    @property
    def size(self) -> int:
        return int(self.members.shape[1])

    def levels(self, values: Values) -> Array:
        return values.derived(self, lambda: self._levels(values).astype(np.uint8, copy=False))

    @abstractmethod
    def _levels(self, values: Values) -> Array: ...

    def sums(self, values: Values, amounts: Array) -> Array:
        return np.inner([np.bincount(self.levels(values), amount, self.size) for amount in amounts], self.members)  # type: ignore[no-any-return]

    def meets(self, values: Values, condition: int) -> Array:
        levels, chosen = self.levels(values), np.flatnonzero(self.members[condition]).astype(np.uint8)
        if chosen[-1] - chosen[0] + 1 == len(chosen):
            # Levels below the first wrap round to large numbers.
            return np.asarray(levels - chosen[0] < len(chosen))
        return np.isin(levels, chosen)


@dataclass(frozen=True, eq=False, kw_only=True)
class Categories(Levelled):
    """Level 0 is any other value. Then come the numbers, the words, and if `gaps` the missing cells."""

    numbers: Sequence[float]
    words: Sequence[str]
    gaps: bool

    def _levels(self, values: Values) -> Array:
        levels = np.zeros(len(values), np.uint8)
        for level, number in enumerate(self.numbers, 1):
            levels += (values.numbers == _like(number, values.numbers)).view(np.uint8) * np.uint8(level)
        if self.words:
            known = {word: level for level, word in enumerate(self.words, len(self.numbers) + 1)}
            levels += values.by_text(np.array([known.get(x, 0) for x in values.texts], np.uint8), np.uint8(0))
        if self.gaps:
            levels[values.missing] = self.size - 1
        return levels


@dataclass(frozen=True)
class Quantity:
    """A number that follows from a cell.

    That is its own "number"; the "amount" or the "clock" time that it spells; the "length" of its text; or its date's
    "time", "weekday" or "hour".
    """

    kind: str = "number"
    order: dates.Order = "ymd"

    def of(self, values: Values) -> Array:
        if self.kind == "number":
            return values.numbers
        if self.kind == "length":
            spelt, places = values.spelt()
            return np.asarray(np.array([*map(len, spelt), math.nan])[places])
        if self.kind == "amount":
            return np.where(np.isnan(values.numbers), self._of_cells(values), values.numbers)
        if self.kind == "clock":
            return self._of_cells(values)
        times: Array = values.derived(self.order, lambda: self._of_cells(values))
        if self.kind == "weekday":
            # 1970 began on a Thursday.
            return np.asarray((times // dates.DAY + 3) % 7)
        return times % dates.DAY // 3600 if self.kind == "hour" else times

    def of_texts(self, texts: Sequence[str]) -> Array:
        """NaN where a text is no such quantity. For a date, it is always the time."""
        if texts and self.kind in ("time", "weekday", "hour"):
            return dates.seconds(np.array(texts, dates.TEXT), self.order, short_years=False)
        return np.array([_READERS[self.kind](text) for text in texts], float)

    def _of_cells(self, values: Values) -> Array:
        return values.by_text(self.of_texts(values.texts), math.nan)


_READERS: dict[str, Callable[[str], float]] = {
    "number": lambda _: math.nan,
    "amount": notations.amount,
    "clock": notations.clock_seconds,
    "length": len,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranges(Levelled):
    """A level for each range between the edges, then one for missing cells, and one for text that is no number."""

    quantity: Quantity
    edges: Sequence[float]

    def _levels(self, values: Values) -> Array:
        numbers, levels = self.quantity.of(values), np.zeros(len(values), np.uint8)
        edges = [_like(edge, numbers) for edge in self.edges]
        # A block at a time, so that it stays in the cache for all the edges.
        for block in row_blocks(len(numbers), elements=1 << 16):
            own, own_levels = numbers[block], levels[block]
            for edge in edges:
                own_levels += (own >= edge).view(np.uint8)
        if numbers.dtype.kind == "f" and (unknown := np.isnan(numbers)).any():
            stray = values.by_text([not cells.is_missing_number(text) for text in values.texts], False).astype(bool)
            # Nor is a number missing, in a column of dates.
            stray |= ~np.isnan(values.numbers)
            levels[unknown] = len(self.edges) + 1 + stray[unknown]
        return levels


def _like(number: float, numbers: Array) -> float:
    """A whole number as an integer, so that comparing integers with it does not convert them all."""
    return int(number) if numbers.dtype.kind in "iu" and float(number).is_integer() else number


def words_in(text: str) -> list[str]:
    """Its words in small letters. Where a script has no spaces, each pair of characters stands for a word."""
    text = text[:MOST_LETTERS].casefold()
    return _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(text) + _UNSPACED_PAIR.findall(text)


def whole_value(text: str) -> list[str]:
    return [text]


@dataclass(frozen=True, eq=False, kw_only=True)
class Tokens(Feature):
    """Too many conditions for levels: the words of a text, or the values of a column that has hundreds."""

    tokens: Sequence[str]
    split: Callable[[str], list[str]]

    def _found(self, values: Values) -> Any:
        """A sparse matrix of the tokens by the distinct values, with a last column for missing cells."""
        from scipy.sparse import csc_array

        places = {token: at for at, token in enumerate(self.tokens)}
        each = [sorted(places[x] for x in places.keys() & self.split(text)) for text in values.spelt()[0]] + [[]]
        tokens = np.fromiter((at for own in each for at in own), np.int32)
        ends = np.cumsum([0, *map(len, each)])
        return csc_array((np.ones(len(tokens), np.int8), tokens, ends), (len(self.tokens), len(each))).tocsr()

    def sums(self, values: Values, amounts: Array) -> Array:
        found = values.derived(self, lambda: self._found(values))
        places = values.spelt()[1] % found.shape[1]
        return np.array([found @ np.bincount(places, amount, found.shape[1]) for amount in amounts])

    def meets(self, values: Values, condition: int) -> Array:
        found = values.derived(self, lambda: self._found(values))
        holds = np.zeros(found.shape[1], bool)
        holds[found.indices[found.indptr[condition] : found.indptr[condition + 1]]] = True
        return np.asarray(holds[values.spelt()[1]])

    def only(self, condition: int) -> OneToken:
        own = slice(condition, condition + 1)
        members = np.array([[0.0, 1.0]])
        return OneToken(
            column=self.column, texts=self.texts[own], shares=self.shares[own], members=members, of=self, at=condition
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class OneToken(Levelled):
    of: Tokens
    at: int

    def _levels(self, values: Values) -> Array:
        return self.of.meets(values, self.at)


@dataclass(frozen=True)
class Condition:
    feature: Feature
    at: int

    @property
    def text(self) -> str:
        return self.feature.texts[self.at]

    @property
    def column(self) -> str:
        return self.feature.column

    def meets(self, values: Values) -> Array:
        return self.feature.meets(values, self.at)
