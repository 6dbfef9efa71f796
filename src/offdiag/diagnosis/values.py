"""One feature column of some rows, in a form that does not depend on the library or the file that held it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeVar
from zlib import crc32

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError
from offdiag.inputs.coding import encode
from offdiag.inputs.containers import as_array, as_list, is_row, library_of
from offdiag.read import cells

Derived = TypeVar("Derived")
NO_TEXT = -1
# `1,234` could be a thousand or a little over 1, so it stays text.
_PERCENT_OR_DECIMAL_COMMA = re.compile(r"[+-]?(\d+([.,]\d+)? ?%|\d+,(\d{1,2}|\d{4,})|0,\d+)")
# Such as a postcode, whose zeros matter. "07" is a month or an hour.
PADDED_CODE = re.compile(r"0\d{2,}")
_LINE_OF_PADDED_CODE = re.compile(r"\n *0\d\d")
# From here on, floats cannot tell whole numbers apart.
_EXACT = 2**53


@dataclass(frozen=True)
class Values:
    """A cell is a number, a text or missing. Text that spells a number is that number, unless it is a code."""

    # NaN where the cell is not a number.
    numbers: Array
    texts: Sequence[str] = ()
    # Each cell's place in `texts`, or NO_TEXT. None if there are no texts.
    codes: Array | None = None
    # Whether the column's type says that it holds categories, as a pandas categorical's does.
    categorical: bool = False
    # Whether its cells are lists or other things that are not searched.
    nested: bool = False
    _derived: dict[Hashable, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, column: Any, name: str) -> Values:
        """From an unwrapped column."""
        if (numbers := _plain_numbers(column)) is not None:
            return cls(numbers)
        column = _durations_as_text(column)
        try:
            coded = encode(column, name)
            labels, codes, categorical = coded.values.tolist(), coded.codes, coded.order is not None
        except (InputError, TypeError):
            # Numbers beside text, or values that are neither.
            items = as_list(column)
            if any(is_row(item) or isinstance(item, dict | bytes) for item in items):
                return cls(np.full(len(items), np.nan), nested=True)
            coded = encode(list(map(cells.as_text, items)), name)
            labels, codes, categorical = coded.values.tolist(), coded.codes, False
        parsed = list(map(_parsed, labels))
        numbers = np.array([*(x if isinstance(x, float) else math.nan for x in parsed), math.nan])
        places = {text: at for at, text in enumerate(dict.fromkeys(x for x in parsed if isinstance(x, str)))}
        lookup = np.array([*(places[x] if isinstance(x, str) else NO_TEXT for x in parsed), NO_TEXT], np.int32)
        # A column of text needs no room for numbers.
        numbers = np.broadcast_to(math.nan, len(codes)) if np.isnan(numbers).all() else numbers.take(codes)
        return cls(numbers, list(places), lookup.take(codes) if places else None, categorical)

    @classmethod
    def joined(cls, parts: Sequence[Values]) -> Values:
        places = {text: at for at, text in enumerate(dict.fromkeys(text for part in parts for text in part.texts))}
        codes = np.concatenate([part.by_text([places[text] for text in part.texts], NO_TEXT) for part in parts])
        numbers = np.concatenate([part.numbers.astype(float) for part in parts])
        categorical, nested = any(part.categorical for part in parts), any(part.nested for part in parts)
        return cls(numbers, list(places), codes if places else None, categorical, nested)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Array) -> Values:
        if self.codes is None:
            return Values(self.numbers[rows], categorical=self.categorical, nested=self.nested)
        codes = self.codes[rows] + 1
        used = np.bincount(codes, minlength=len(self.texts) + 1)[1:] > 0
        texts, places = list(compress(self.texts, used)), np.append(NO_TEXT, used.cumsum() - 1)
        return Values(self.numbers[rows], texts, places[codes] if texts else None, self.categorical, self.nested)

    def derived(self, key: Hashable, make: Callable[[], Derived]) -> Derived:
        """What `make` gives, worked out only once for these rows."""
        if key not in self._derived:
            self._derived[key] = make()
        found: Derived = self._derived[key]
        return found

    def by_text(self, each_text: Sequence[Any] | Array, otherwise: Any) -> Array:
        """For each cell, its text's entry; `otherwise` where it has no text."""
        if self.codes is None:
            return np.full(len(self), otherwise)
        return np.append(each_text, otherwise).take(self.codes)

    @property
    def missing(self) -> Array:
        return np.isnan(self.numbers) & self.by_text([False] * len(self.texts), True)

    def distinct(self) -> tuple[Array, Array]:
        """The distinct numbers; and each cell's place among the texts and then those, or -1 if it is missing."""
        return self.derived("distinct", self._distinct)

    def _distinct(self) -> tuple[Array, Array]:
        places = self.by_text(range(len(self.texts)), NO_TEXT)
        rows = np.flatnonzero(~np.isnan(self.numbers))
        numbers, inverse = np.unique(self.numbers[rows], return_inverse=True)
        places[rows] = inverse + len(self.texts)
        return numbers, places

    def spelt(self) -> tuple[list[str], Array]:
        """Each distinct value as text, and each cell's place among them."""
        numbers, places = self.distinct()
        return self.derived("spelt", lambda: [*self.texts, *map(spelt_number, numbers.tolist())]), places

    def fingerprints(self) -> Array:
        """A 64-bit number for each cell that follows from its value alone."""
        if self.codes is None:
            return _bits(self.numbers)
        prints = np.array([crc32(text.encode(errors="replace")) for text in self.texts], np.uint64).take(self.codes)
        others = np.flatnonzero(self.codes == NO_TEXT)
        prints[others] = _bits(self.numbers[others])
        return prints


def _bits(numbers: Array) -> Array:
    """Folded in half, since whole numbers differ only in their first bits, which a product would lose."""
    bits = numbers.astype(np.float64, copy=False).view(np.uint64)
    folded = bits >> np.uint64(32)
    folded ^= bits
    return folded


def spelt_number(number: float) -> str:
    return str(int(number)) if float(number).is_integer() and abs(number) < _EXACT else repr(number)


def _type_name(column: Any) -> str:
    return str(getattr(column, "dtype", getattr(column, "type", ""))).lower()


def _plain_numbers(column: Any) -> Array | None:
    """The column as numbers, if every cell is one or is empty."""
    is_typed = library_of(column) in ("pandas", "polars", "pyarrow")
    if is_typed and not _type_name(column).startswith(("int", "uint", "float", "double")):
        return None
    array = as_array(column)
    if array.ndim != 1 or not len(array):
        return None
    if array.dtype.kind == "f":
        # A library hands over integers with gaps as floats, which round the long ones.
        if _type_name(column).startswith(("int", "uint")) and (np.abs(array) >= _EXACT).any():
            return None
        return _as_meant(array) if array.itemsize < 8 else array
    if array.dtype.kind in "iu":
        least, most = int(array.min()), int(array.max())
        if max(-least, most) >= _EXACT:
            return None
        # Small integers are quicker to go through again and again.
        return array.astype(np.int8) if least >= -128 and most < 128 else array
    return _numbers_in_objects(array) if array.dtype == object else None


def _numbers_in_objects(array: Array) -> Array | None:
    """A quick way to what `_parsed` gives. None wherever the two could differ."""
    kinds = set(map(type, array))
    if not kinds <= {str, int, float}:
        return None
    try:
        numbers = np.where(array == "", math.nan, array).astype(float)
    except (ValueError, OverflowError):
        return None
    if str in kinds:
        lines = "\n" + "\n".join(array.tolist() if kinds == {str} else map(str, array))
        if "_" in lines or _LINE_OF_PADDED_CODE.search(lines):
            return None
    return None if kinds != {float} and (np.abs(numbers) >= _EXACT).any() else numbers


def _durations_as_text(column: Any) -> Any:
    """Libraries count a duration in different units, so it is written out as a clock would show it."""
    if not _type_name(column).startswith(("timedelta", "duration")):
        return column
    return list(map(cells.as_text, as_array(column).astype("m8[us]").tolist()))


def _as_meant(singles: Array) -> Array:
    """Rounded to seven digits, so that a float32 0.7 does not lie below the edge 0.7."""
    numbers = singles.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 10.0 ** (6 - np.floor(np.log10(np.abs(numbers)))).clip(0, 22)
        return np.where(np.isfinite(scale), np.round(numbers * scale) / scale, numbers)


def _parsed(label: Label) -> float | str | None:
    if isinstance(label, bool):
        return str(label)
    text = str(label).strip()
    if PADDED_CODE.fullmatch(text) or ("_" in text and isinstance(label, str)):
        # Python would read "1_2" as 12.
        return text
    try:
        number = float(text)
    except ValueError:
        if text.lower() in cells.BOOLEANS:
            return text.capitalize()
        return cells.number(text) if _PERCENT_OR_DECIMAL_COMMA.fullmatch(text) else text or None
    if abs(number) >= _EXACT and text.lstrip("+-").isdigit():
        return text
    return None if math.isnan(number) else number
