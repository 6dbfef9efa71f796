"""Gets NumPy arrays out of lists, tensors, series and frames, without importing their libraries."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Set
from itertools import compress
from typing import Any

import numpy as np

from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, quoted

NESTED = (list, tuple, set, frozenset, np.ndarray)


class Prepared:
    """A column of single labels that offdiag has already read. It needs no unwrapping."""


def library_of(values: object) -> str:
    """The top-level package of the value's type, or of the data frame library that the type extends."""
    if type(values) is np.ndarray:
        return "numpy"
    packages = [kind.__module__.partition(".")[0] for kind in type(values).__mro__]
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), packages[0])


def is_masked(values: Any) -> bool:
    """Without loading numpy.ma, which is slow to load."""
    return "numpy.ma" in sys.modules and isinstance(values, np.ma.MaskedArray)


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocsr")


def is_row(value: object) -> bool:
    """Whether an element of a column is itself a collection."""
    return bool(getattr(value, "ndim", isinstance(value, NESTED)))


def named_columns(values: Any) -> dict[Any, Any] | None:
    """The columns of a data frame or a mapping, by name; None for anything else."""
    if isinstance(values, Mapping):
        return dict(values)
    library = library_of(values)
    if library == "polars" and hasattr(getattr(values, "dtype", None), "fields"):
        # As an array, a column of structs would lose its fields' names.
        return named_columns(values.struct.unnest())
    if library == "pyarrow" and hasattr(values, "column_names"):
        names = list(values.column_names)
    elif library in ("pandas", "polars") and hasattr(type(values), "columns"):
        names = list(values.columns)
    else:
        return None
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The data frame has two columns named {quoted(repeated)}. Rename or drop one.")
    return {name: values[name] for name in names}


def one_or_several(given: Any, default_name: str = "slice") -> dict[str, Any]:
    """The columns of `by` or `show`, by name."""
    if given is None:
        return {}
    columns = named_columns(given) or {getattr(given, "name", None) or default_name: given}
    return {str(name): column for name, column in columns.items()}


def is_default_index(index: Any) -> bool:
    """Whether this is the 0, 1, 2... that pandas gives an axis when it is told no names."""
    return type(index).__name__ == "RangeIndex" and index.name is None and (index.start, index.step) == (0, 1)


def unwrap(values: Any, what: str) -> Any:
    """A list, a NumPy array, a series, a sparse matrix or a dict of columns. A lone column loses its frame."""
    if type(values) is np.ndarray:
        return _without_column_axis(_in_numpy_types(values), what)
    if isinstance(values, Prepared):
        return values
    if isinstance(values, str | bytes | Set) or not (hasattr(values, "__iter__") or hasattr(values, "__array__")):
        hint = " To name a column, pass data= as well." if isinstance(values, str) else ""
        raise InputError(f"{what} must hold one value a row, in order, but it is {quoted(values)}.{hint}")
    columns = named_columns(values)
    if columns is not None:
        return columns
    if is_sparse(values) or library_of(values) in ("pandas", "polars", "pyarrow"):
        return values
    if is_masked(values):
        # NaN keeps a float's precision, and None keeps any other value as it is.
        blank = np.array(np.nan, values.dtype) if values.dtype.kind == "f" else np.array(None)
        return _without_column_axis(np.where(np.ma.getmaskarray(values), blank, values.data), what)
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16 or float8.
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
        return _without_column_axis(values.numpy(), what)
    if library_of(values) == "cupy":
        values = values.get()
    if hasattr(values, "__array__"):
        return _without_column_axis(_in_numpy_types(np.asarray(values)), what)
    if type(values) is list:
        return values
    if isinstance(values, Iterator) or hasattr(values, "__len__"):
        return list(values)
    raise InputError(f"{what} is a {type(values).__name__}, which is not a column. Pass a list or an array.")


def _in_numpy_types(array: Array) -> Array:
    """JAX's bfloat16, float8 and int4 come from ml_dtypes. Single precision holds each of their values exactly."""
    return array.astype(np.float32) if array.dtype.type.__module__ == "ml_dtypes" else array


def _without_column_axis(array: Array, what: str) -> Array:
    if array.ndim == 0:
        raise InputError(f"{what} must hold one value a row, but it is the single value {quoted(array)}.")
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def lone_column(values: Any, what: str) -> Any:
    """Like `unwrap`, and a frame of one column becomes that column."""
    values = unwrap(values, what)
    if isinstance(values, dict) and len(values) == 1:
        return unwrap(next(iter(values.values())), what)
    return values


def row_count(column: Any) -> int:
    """Of an unwrapped column, matrix or dict of columns."""
    if isinstance(column, dict):
        return row_count(unwrap(next(iter(column.values())), "A column")) if column else 0
    return int(column.shape[0]) if hasattr(column, "shape") else len(column)


def take_rows(column: Any, part: slice) -> Any:
    """Consecutive rows of an unwrapped column, matrix or dict of columns."""
    if column is None:
        return None
    if isinstance(column, dict):
        return {name: take_rows(unwrap(own, str(name)), part) for name, own in column.items()}
    if is_sparse(column):
        return column.tocsr()[part]
    return column.iloc[part] if library_of(column) == "pandas" and hasattr(column, "iloc") else column[part]


def as_list(column: Any) -> list[Any]:
    """An unwrapped column's values, as Python objects."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def as_array(values: Any) -> Array:
    """An unwrapped column as a NumPy array. Lists keep their Python objects."""
    if isinstance(values, list):
        return object_array(values)
    if library_of(values) == "pyarrow":
        return np.asarray(values.to_numpy(zero_copy_only=False))
    return np.asarray(values)


def as_numbers(values: Any, what: str) -> Array:
    """An unwrapped column or matrix as numbers, with NaN where one is missing."""
    if isinstance(values, dict):
        columns = [as_numbers(unwrap(column, what), what) for column in values.values()]
        if not columns or any(column.shape != (len(columns[0]),) for column in columns):
            raise InputError(f"The columns of {what} must each hold one number a row, and be equally long.")
        return _without_column_axis(np.stack(columns, axis=1), what)
    if is_sparse(values):
        raise InputError(f"{what} is a sparse matrix, and absent entries have no value. Pass .toarray().")
    if library_of(values) == "pandas" and values.dtype.kind in "iufb" and values.hasnans:
        # Scores meet a threshold in their own precision, so widening them would move the ties.
        narrow = values.dtype.kind == "f" and getattr(values.dtype, "subtype", values.dtype).itemsize <= 4
        values = values.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan)
    array = values if isinstance(values, list) else as_array(values)
    try:
        if isinstance(array, list) or array.dtype == object:
            array = _stacked(list(array), what)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold numbers, equally many in each row: {error}") from error
    if array.dtype.kind not in "iufb":
        raise InputError(f"{what} must hold numbers, but it starts with {quoted(array.ravel()[:1].tolist())}.")
    return _without_column_axis(array, what)


def _stacked(items: list[Any], what: str) -> Array:
    """Numbers, or rows of them, as one array in their own precision. A missing one becomes NaN."""
    first = next((item for item in items if not is_missing(item)), None)
    if hasattr(first, "detach"):
        items = [unwrap(item[None], what).reshape(item.shape) if hasattr(item, "detach") else item for item in items]
    try:
        array = _in_numpy_types(np.array(items))
        if array.dtype != object and not (array.dtype == np.float64 and np.isnan(array).any()):
            return array
    except ValueError:
        if not any(map(is_missing, items)):
            raise
    # The stand-ins for missing values must not decide the type or the shape.
    present = np.array([not is_missing(item) for item in items], bool)
    known = _in_numpy_types(np.array(list(compress(items, present))))
    array = np.full((len(items), *known.shape[1:]), np.nan, known.dtype if known.dtype.kind == "f" else np.float64)
    array[present] = known
    return array


def is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or (isinstance(item, float) and item != item)


def check_indexes(columns: Mapping[str, Any]) -> None:
    """Refuse pandas inputs whose indexes hold the same keys in another order."""
    indexed = [
        (what, values.index)
        for what, values in columns.items()
        if values is not None and library_of(values) == "pandas" and hasattr(values, "index")
    ]
    for at, (what, index) in enumerate(indexed):
        for earlier, other in indexed[:at]:
            if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
                continue
            if index.isin(other).all() and other.isin(index).all():
                raise InputError(
                    f"{earlier} and {what} have the same index keys in a different order, so rows could pair "
                    f"by key or by position. Use .reindex() to pair by key, or .to_numpy() to pair by position."
                )
