"""Encodes a column of labels as integer codes into its sorted distinct values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, object_array, sorted_distinct
from offdiag.errors import InputError, quoted
from offdiag.inputs.containers import Prepared, as_array, library_of
from offdiag.kernels import kernel

MISSING = -1
# A prediction of "not the positive class", from a score, when that class may not have been seen yet.
NEGATIVE = -2
NO_VALUES: Array = np.empty(0, bool)


@dataclass(frozen=True)
class Coded:
    """`values` is sorted and distinct: bool, int64, or objects that are all text or all numbers."""

    values: Array
    codes: Array
    # A categorical's own order.
    order: tuple[Label, ...] | None = None


@dataclass(frozen=True)
class Numbered(Prepared):
    """A column one step short of its codes. The step takes a pass over the rows, so they may be reduced first."""

    # Its codes are those of each number, and its last one is that of -1.
    lookup: Coded
    numbers: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.numbers),)


class Unranked(tuple[Label, ...]):
    """Classes in an order that may come from sorting them, and so does not say which is the higher grade."""


def order_of(labels: Sequence[Label], *, ranked: bool) -> tuple[Label, ...]:
    """Classes as a library lists them. Unless it calls them `ranked`, a sorted list is nobody's choice."""
    try:
        is_sorted = list(labels) == sorted(labels)  # type: ignore[type-var]
    except TypeError:
        is_sorted = False
    return Unranked(labels) if is_sorted and not ranked else tuple(labels)


def is_text(values: Array) -> bool:
    return values.dtype == object and len(values) > 0 and isinstance(values[0], str)


def plain_label(value: Any, what: str) -> Label:
    """The Python number or text that a label stands for; None if it is missing."""
    if type(value) in (str, int, bool) or value is None:
        return value  # type: ignore[no-any-return]
    if isinstance(value, Enum):
        return plain_label(value.value, what)
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else float(value)
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else _as_python_prints(value).removesuffix(" 00:00:00")
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.longdouble):
        return plain_label(value.item(), what)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind in ("Decimal", "longdouble"):
        return int(value) if math.isfinite(value) and value == int(value) else plain_label(float(value), what)
    if isinstance(value, datetime) and value.utcoffset() is not None:
        # One instant is one label, whichever zone shows it. Some engines keep only the instant.
        return str(value.astimezone(UTC))
    if hasattr(value, "isoformat") or kind in ("Interval", "Period", "UUID"):
        return str(value).removesuffix(" 00:00:00")
    is_nested = isinstance(value, list) and bool(value) and isinstance(value[0], list | int | float)
    may_be_mask = what.startswith("y_") and (is_nested or hasattr(value, "__array_interface__"))
    remedy = " If these are masks, make each one an array with np.asarray." * may_be_mask
    raise InputError(f"{what} holds {quoted(value)}, of type {kind}. Labels must be numbers or text.{remedy}")


def _as_python_prints(moment: np.datetime64) -> str:
    """So that a time is one label whichever library holds it."""
    text, _, fraction = str(moment).replace("T", " ").partition(".")
    fraction = fraction.ljust(9, "0").removesuffix("000")
    return f"{text}.{fraction}" if int(fraction) else text


def vocabulary(labels: Sequence[Label], what: str) -> Array:
    """Plain labels in the array form that `Coded.values` uses, in the order given."""
    kinds = set(map(type, labels))
    if str in kinds and len(kinds) > 1:
        text = next(label for label in labels if isinstance(label, str))
        number = next(label for label in labels if not isinstance(label, str))
        raise InputError(
            f"{what} mixes text, such as {quoted(text)}, with numbers, such as {quoted(number)}. "
            f"Convert them to one type."
        )
    if kinds <= {bool}:
        return np.array(labels, bool)
    if kinds <= {int, bool} and min(labels) >= -(2**63) and max(labels) < 2**63:  # type: ignore[type-var, operator]
        return np.array(labels, np.int64)
    return object_array(labels)


def encode(column: Any, what: str) -> Coded:
    """Encode an unwrapped 1-D column."""
    found = _encoded(column, what)
    return found if isinstance(found, Coded) else replace(found.lookup, codes=found.lookup.codes.take(found.numbers))


def numbered(column: Any, what: str) -> Numbered:
    """Like `encode`, less its last step."""
    found = _encoded(column, what)
    if isinstance(found, Numbered):
        return found
    return Numbered(replace(found, codes=np.append(np.arange(len(found.values)), MISSING)), found.codes)


def _encoded(column: Any, what: str) -> Coded | Numbered:
    """Libraries encode their own strings and categories."""
    if isinstance(column, Coded | Numbered):
        return column
    library = library_of(column)
    if library == "pandas" and (coded := _encode_pandas(column, what)):
        return coded
    if library == "polars" and (coded := _encode_polars(column, what)):
        return coded
    if library == "pyarrow" and (coded := _encode_arrow(column, what)):
        return coded
    if isinstance(column, list):
        return _encode_objects(column, what)
    array = None if isinstance(column, dict) else as_array(column)
    if array is None or array.ndim != 1:
        raise InputError(f"{what} must be one column, with one value a row.")
    if array.dtype.kind in "iub":
        return encode_integers(array)
    # Whole numbers stored as floats are encoded as integers, which is faster, if a 32-bit integer holds them.
    largest_whole = 2.0**15 if array.dtype == np.float16 else 2.0**23
    if array.dtype.kind == "f" and len(array) and np.abs(array).max() < largest_whole:
        whole = array.astype(np.int32)
        if (whole == array).all():
            return encode_integers(whole)
    if array.dtype.kind in "USfM" and array.itemsize:
        codes, firsts = _encode_bytes(array)
        distinct = array[firsts]
        return _from_distinct(list(distinct) if array.dtype.kind == "M" else distinct.tolist(), codes, what)
    return _encode_objects(array.astype(object, copy=False), what)


def encode_integers(array: Array) -> Coded:
    if not len(array):
        return Coded(NO_VALUES, np.empty(0, np.int32))
    low, high = int(array.min()), int(array.max())
    if high >= 2**63 or high - low > 4 * len(array) + 1024:
        codes, firsts = _encode_bytes(array)
        values = array[firsts]
        order = values.argsort()
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        return Coded(values[order].astype(np.int64 if high < 2**63 else object), ranks.take(codes))
    if array.dtype == bool:
        codes = array.astype(np.int8) if low < high else np.zeros(len(array), np.int8)
        return Coded(np.arange(low, high + 1).astype(bool), codes)
    if high - low <= 1:
        return Coded(np.arange(high - low + 1) + low, (array != low).view(np.int8))
    codes = np.subtract(array, low, dtype=np.int64, casting="unsafe") if low else array.astype(np.int64)
    present = np.zeros(high - low + 1, bool)
    # Where the rows are many for each value, a sample usually holds every value, which spares the slowest pass.
    stride = len(codes) // (16 * len(present)) | 1
    present[codes[::stride]] = True
    if stride > 1 and not present.all():
        present[codes] = True
    values = present.nonzero()[0] + low
    return Coded(values, codes if len(values) == len(present) else (present.cumsum() - 1).take(codes))


def _encode_bytes(array: Array) -> tuple[Array, Array]:
    return kernel.encode_fixed(np.ascontiguousarray(array).view(np.uint8).reshape(len(array), array.itemsize))


def _encode_objects(items: list[Any] | Array, what: str) -> Numbered:
    try:
        codes, distinct = kernel.encode_objects(items)
    except TypeError:
        # Some element cannot be hashed: a 0-d array, which is a label, or a list, which is not.
        codes, distinct = kernel.encode_objects([plain_label(item, what) for item in items])
    return _from_distinct(distinct, codes, what)


def _from_distinct(distinct: list[Any], codes: Array, what: str, *, ordered: bool = False) -> Numbered:
    """From an encoding whose values are in any order and spelling. A code of -1 stays missing."""
    labels = [value if type(value) is str else plain_label(value, what) for value in distinct]
    present = [label for label in dict.fromkeys(labels) if label is not None]
    values = vocabulary(present, what)
    values = object_array(sorted(present)) if values.dtype == object else np.sort(values)
    position = {label: code for code, label in enumerate(values.tolist())}
    lookup = np.array([*(position.get(label, MISSING) for label in labels), MISSING], np.int32)
    return Numbered(Coded(values, lookup, tuple(present) if ordered else None), codes)


def _encode_pandas(column: Any, what: str) -> Numbered | None:
    if column.dtype.name == "category":
        categorical = getattr(column, "array", column)
        found = _from_distinct(categorical.categories.tolist(), categorical.codes, what, ordered=True)
        order = order_of(found.lookup.order or (), ranked=categorical.ordered)
        return replace(found, lookup=replace(found.lookup, order=order))
    if isinstance(column.dtype, np.dtype) or getattr(column.dtype, "storage", None) == "python":
        return None
    if hasattr(column.dtype, "pyarrow_dtype") and _is_unhashable(column.dtype.pyarrow_dtype):
        return _encode_objects(column.tolist(), what)
    codes, distinct = column.factorize()
    return _from_distinct(distinct.tolist(), codes, what)


def _encode_polars(column: Any, what: str) -> Numbered | None:
    import polars as pl

    ordered = column.dtype == pl.Enum
    if column.dtype in (pl.String, pl.Categorical):
        column = column.cast(pl.String)
        column = column.cast(pl.Enum(column.unique().drop_nulls()))
    elif not ordered:
        # NumPy would turn integers with nulls into floats, and round the large ones.
        if getattr(column.dtype, "time_zone", None):
            return _encode_instants(column, what)
        return _encode_objects(column.to_list(), what) if column.has_nulls() else None
    codes = column.to_physical().cast(pl.Int32).fill_null(MISSING).to_numpy()
    return _from_distinct(column.dtype.categories.to_list(), codes, what, ordered=ordered)


def _encode_instants(column: Any, what: str) -> Numbered:
    """Polars hands times with a zone to NumPy in UTC, and drops the mark that says so."""
    codes, firsts = _encode_bytes(moments := column.to_numpy())
    texts = [None if np.isnat(moment) else f"{_as_python_prints(moment)}+00:00" for moment in moments[firsts]]
    return _from_distinct(texts, codes, what)


def _encode_arrow(column: Any, what: str) -> Numbered | None:
    import pyarrow as pa

    if pa.types.is_integer(column.type) and not column.null_count:
        return None
    if _is_unhashable(column.type):
        return _encode_objects(column.to_pylist(), what)
    column = column.dictionary_encode()
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    codes = column.indices.cast(pa.int32()).fill_null(MISSING).to_numpy()
    return _from_distinct(column.dictionary.to_pylist(), codes, what, ordered=column.type.ordered)


def _is_unhashable(kind: Any) -> bool:
    """Whether Arrow cannot find the distinct values of this type, as of lists, or of extensions such as uuid."""
    import pyarrow as pa

    return bool(pa.types.is_nested(kind)) or isinstance(kind, pa.BaseExtensionType)


def union(vocabularies: Sequence[Array], what: str) -> Array:
    """The sorted distinct values of several vocabularies, which must all be text or all numbers."""
    filled = [values for values in vocabularies if len(values)]
    if not filled:
        return NO_VALUES
    first = filled[0]
    if all(values is first or _same(values, first) for values in filled):
        return first
    vocabulary([values[:1].tolist()[0] for values in filled], what)
    joined = np.concatenate(filled)
    return object_array(sorted(set(joined.tolist()))) if joined.dtype == object else sorted_distinct(joined)


def _same(one: Array, other: Array) -> bool:
    return one.dtype == other.dtype and len(one) == len(other) and bool((one == other).all())


def positions(values: Array, within: Array) -> Array:
    """Where each of a vocabulary's values stands in a larger one. A value that it lacks gets any number."""
    if len(within) and within.dtype == np.int64:
        low, span = int(within[0]), int(within[-1]) - int(within[0]) + 1
        if span == len(within):
            return values.astype(np.int64, copy=False) - low
        if span <= 8 * len(values):
            # With few gaps, a table of every number in the range is faster than a search for each value.
            table = np.zeros(span, np.intp)
            table[within - low] = np.arange(len(within))
            return table.take(values.astype(np.int64, copy=False) - low, mode="clip")
    return within.searchsorted(values.astype(within.dtype, copy=False))


def recode(codes: Array, lookup: Array) -> Array:
    """Translate codes, leaving MISSING and NEGATIVE as they are."""
    if len(lookup) == 1 and codes.dtype == np.int8 and lookup[0] < 128:
        # Predictions from one column of scores: far faster by arithmetic than by looking each up.
        return codes + (codes == 0) * np.int8(lookup[0])  # type: ignore[no-any-return]
    return np.concatenate([lookup, (NEGATIVE, MISSING)]).astype(np.int32).take(codes)


def widen(coded: Coded, values: Array) -> Array:
    """The column's codes into a vocabulary that includes its own."""
    return coded.codes if len(values) == len(coded.values) else recode(coded.codes, positions(coded.values, values))
