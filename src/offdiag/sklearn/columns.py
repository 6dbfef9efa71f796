"""Reads labels, scores and weights by scikit-learn's rules, which are looser than the native ones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, quoted
from offdiag.inputs.coding import MISSING, Coded, encode, encode_integers, is_text
from offdiag.inputs.containers import is_sparse, library_of
from offdiag.sklearn.exceptions import ArgumentError
from offdiag.sklearn.parameters import expect_array


@dataclass(frozen=True)
class LabelColumn:
    """One label a row, as integers that the counting kernels take."""

    # The labels themselves, or positions in `table`.
    items: Array
    # The labels' own type, which decides how they are printed.
    dtype: np.dtype[Any]
    # Sorted labels. Some may be unused.
    table: Array | None = None

    def __len__(self) -> int:
        return len(self.items)

    def coded(self) -> Coded:
        """Codes into the sorted labels that some row has."""
        found = encode_integers(self.items)
        values = found.values.astype(self.dtype) if self.table is None else self.table[found.values]
        return replace(found, values=values)


@dataclass(frozen=True)
class Indicator:
    """A multilabel matrix, dense or CSR, with at most two distinct whole numbers."""

    matrix: Any
    values: frozenset[int]

    def __len__(self) -> int:
        return int(self.matrix.shape[0])


def read_target(given: Any, name: str, *, sparse: bool = False) -> LabelColumn | Indicator:
    if sparse and is_sparse(given):
        return _sparse(given, name)
    expect_array(name, given)
    if (column := _encoded(given, name)) is not None:
        return column
    array = plain_array(given, name)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} has shape {array.shape}. It needs at least one row, and one or two axes.")
    if array.ndim == 2 and array.shape[1] > 1:
        return Indicator(array, _two_values(array, name))
    array = array.reshape(-1)
    if array.dtype.kind in "iubf":
        return LabelColumn(_whole(array, name), array.dtype)
    if array.dtype.kind in "MmT":
        table, codes = np.unique(array, return_inverse=True)
        return LabelColumn(codes, table.dtype, table)
    if (column := _encoded(array, name)) is None:
        raise ArgumentError(
            f"{name} holds bytes, missing values, mixed types or numbers stored as objects. Make it all text, "
            f"or convert it with .astype(int)."
        )
    return column


def _encoded(given: Any, name: str) -> LabelColumn | None:
    """Text, categories and lists of integers, encoded without a NumPy copy. None for anything else."""
    if isinstance(given, list):
        suits = bool(given) and isinstance(given[0], str | int)
    elif library_of(given) in ("numpy", "pandas", "polars") and len(given.shape) == 1 and len(given):
        first = getattr(given, "iloc", given)[0]
        suits = isinstance(first, str) and getattr(given.dtype, "kind", "O") in "OU"
    else:
        suits = False
    if not suits:
        return None
    try:
        found = encode(given, name)
    except InputError:
        # NumPy turns a mixed list into text, so the general path decides.
        return None
    text = is_text(found.values)
    if found.codes.min() == MISSING or not (text or found.values.dtype.kind in "ib"):
        return None
    table = found.values.astype(str) if text else found.values
    return LabelColumn(found.codes, table.dtype, table)


def plain_array(given: Any, name: str) -> Array:
    if library_of(given) == "pandas":
        kinds = list(given.dtypes) if given.ndim == 2 else [given.dtype]
        # Nullable numbers are floats to scikit-learn, and columns of bools beside numbers are numbers.
        if all(kind.kind in "iubf" for kind in kinds):
            nullable = not all(isinstance(kind, np.dtype) for kind in kinds)
            given = given.astype(np.float64 if nullable else np.result_type(*kinds or [float]))
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(
            f"The rows of {name} differ in length. Pass multilabel data as a 0/1 matrix; offdiag.evaluate "
            f"also takes lists of labels."
        ) from error
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers.")
    return array


def _whole(array: Array, name: str) -> Array:
    if array.dtype.kind != "f":
        return array
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    if (broken := whole != array).any():
        raise InputError(
            f"{name} holds {quoted(array[broken][0])}, which is no class label. Drop missing values, and turn "
            f"scores into classes with a threshold or argmax."
        )
    return whole


def _two_values(array: Array, name: str) -> frozenset[int]:
    if array.dtype.kind in "iubf":
        whole = _whole(array, name)
        low, high = int(whole.min()), int(whole.max())
        if high - low <= 1 or ((whole == low) | (whole == high)).all():
            return frozenset((low, high))
    raise InputError(f"{name} has several columns, but is not a 0/1 matrix. Pass one output at a time.")


def _sparse(given: Any, name: str) -> Indicator:
    if given.ndim != 2 or given.shape[1] < 2 or not given.shape[0]:
        raise ArgumentError(f"{name} is sparse with shape {given.shape}. Only a multilabel matrix can be sparse.")
    matrix = given.tocsr()
    return Indicator(matrix, _two_values(np.append(matrix.data, matrix.dtype.type(0)), name))


def read_numbers(given: Any, name: str, rows: int) -> Array:
    """Finite numbers in their own type, one entry or one row of entries for each row of the truth."""
    expect_array(name, given)
    array = plain_array(given, name)
    if array.dtype == object:
        array = array.astype(np.float64)
    if array.dtype.kind not in "iubf":
        raise InputError(f"{name} must hold numbers, but it starts with {quoted(array.ravel()[:1].tolist())}.")
    if array.ndim not in (1, 2) or len(array) != rows:
        raise InputError(f"{name} has shape {array.shape}, but y_true has {rows:,} rows.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity in row {np.argwhere(~np.isfinite(array))[0][0]}.")
    return array


def read_weights(given: Any, rows: int, *, column_vector: bool = False) -> Array | None:
    if given is None:
        return None
    weights = read_numbers(given, "sample_weight", rows)
    if weights.ndim > 1 and not (column_vector and weights.shape[1] == 1):
        raise InputError(f"sample_weight has shape {weights.shape}. It takes one number a row.")
    if not weights.any():
        raise InputError("sample_weight is zero in every row.")
    return weights.reshape(-1)


def read_labels(given: Any) -> Array:
    """The `labels` parameter."""
    expect_array("labels", given)
    labels = np.asarray(given)
    if labels.ndim != 1:
        raise ArgumentError(f"labels must be a flat list, in order, but it is {quoted(given)}.")
    return np.array(labels.tolist()) if labels.dtype == object else labels


def locate(labels: Array, classes: Array) -> Array:
    """Where each label stands among the sorted classes, or -1. Text matches a number that is spelt alike."""
    if labels.dtype == object or (labels.dtype.kind == "U") != (classes.dtype.kind == "U"):
        spelt = {text: at for at, text in enumerate(classes.astype(str).tolist())}
        return np.array([spelt.get(text, -1) for text in labels.astype(str).tolist()], np.intp)
    at = classes.searchsorted(labels).clip(max=len(classes) - 1)
    return np.where(classes[at] == labels, at, -1)
