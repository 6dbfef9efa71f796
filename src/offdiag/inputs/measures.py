"""Reads a column that is to be cut into bins, whether it holds numbers, times, or text that spells either."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, called
from offdiag.inputs import dates
from offdiag.inputs.containers import as_array, as_list, library_of

_MISSING = ("", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null")
# Three digits after a comma could be thousands.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+|\d+,(\d\d?|\d{4,})|0,\d+|inf)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Measures:
    # Floats, datetime64 or text.
    values: Array
    missing: Array
    # NaN where a value is no number.
    numbers: Array
    # Single precision holds 20240305 as 20240304.
    rounded: bool = False

    @classmethod
    def of(cls, column: Any) -> Measures:
        """From an unwrapped column."""
        values = _as_array(column)
        none = np.full(len(values), np.nan)
        if values.dtype.kind == "M":
            return cls(values, np.isnat(values), none)
        if values.dtype.kind in "iu" or values.dtype == np.float64:
            return cls(values, np.isnan(values), values.astype(float))
        # Through its text, 0.7 in single precision stays 0.7, and so meets an edge of 0.7.
        texts = np.char.strip(values.astype(dates.TEXT))
        texts = texts.astype(f"U{np.char.str_len(texts).max(initial=1)}")
        missing, short = np.zeros(len(texts), bool), np.char.str_len(texts) <= max(map(len, _MISSING))
        missing[short] = np.isin(np.char.lower(texts[short]), _MISSING)
        none[~missing] = _numbers(texts[~missing])
        return cls(texts, missing, none, values.dtype == np.float32)

    @property
    def are_numbers(self) -> bool:
        return bool((self.missing | ~np.isnan(self.numbers)).all())

    def seconds(self, order: dates.Order | None, spans: Collection[str]) -> Array:
        """NaN where a value is missing or is no date."""
        if self.values.dtype.kind == "M":
            span = {"M": "month", "Y": "year"}.get(np.datetime_data(self.values.dtype)[0])
            too_long = span is not None and span not in spans
            return np.where(self.missing | too_long, np.nan, self.values.astype("M8[s]").astype(np.int64))
        found = dates.seconds_of_numbers(self.numbers, spans)
        if (written := np.isnan(self.numbers) & ~self.missing).any():
            found[written] = dates.seconds(self.values[written], order, spans=spans)
        return found

    def first(self, chosen: Array) -> Any:
        """An example, for a message."""
        value = self.values[chosen][0]
        return str(value) if self.values.dtype.kind == "M" else value


def _as_array(column: Any) -> Array:
    library = library_of(column)
    if library == "pandas" and getattr(column.dtype, "tz", None):
        return np.asarray(column.to_numpy("M8[us]"))
    if library == "pyarrow" and str(column.type).startswith("dictionary"):
        column = as_list(column)
    values = None if isinstance(column, dict) else as_array(column)
    if values is None or values.ndim != 1 or (len(values) and isinstance(values[0], list | tuple | np.ndarray)):
        raise InputError(f"{called('by_bins')} needs one number or date in each place, and these are lists.")
    return values


def _numbers(texts: Array) -> Array:
    # NumPy would read 2024_01 as a number.
    if (np.char.find(texts, "_") < 0).all():
        with suppress(ValueError):
            return texts.astype(float)
    found = np.full(len(texts), np.nan)
    # Most dates are ruled out at once, by a mark that a number cannot have.
    possible = (np.char.find(texts, ":") < 0) & (np.char.find(texts, "/") < 0) & (np.char.count(texts, "-", 1) < 2)
    found[possible] = [float(x.replace(",", ".")) if _NUMBER.fullmatch(x) else math.nan for x in texts[possible]]
    return found
