"""Checks sampling weights and repeat counts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, RowError, option, quoted
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_numbers, lone_column

MOST_ROWS = 2**62
# Weights are squared and multiplied together, which must neither overflow nor vanish.
WEIGHT_RANGE = (1e-60, 1e60)


def row_amounts(batch: Batch, rows: int, classes: int) -> dict[str, Array]:
    """What each row adds to its cell: "count" where that is not 1, and "weight" and "square" if weighted."""
    amounts: dict[str, Array] = {}
    if batch.counts is not None:
        counts = _column(batch.counts, "counts", rows, classes)
        if counts.dtype.kind == "f" and (broken := counts != np.floor(counts)).any():
            remedy = f". Counts are whole numbers of repeated rows; pass weights as {option('sample_weight')}."
            raise RowError("counts", f"holds {quoted(counts[broken][0])}", broken.argmax(), remedy)
        check_total(counts.sum(dtype=np.float64))
        # The counts of a reduced batch are not the user's array, so they need no copy.
        amounts["count"] = counts.astype(np.int64, copy=not batch.distinct)
    if batch.sample_weight is not None:
        weights = _column(batch.sample_weight, "sample_weight", rows, classes).astype(np.float64)
        if rows and (weights.max() > WEIGHT_RANGE[1] or weights.min(where=weights > 0, initial=1) < WEIGHT_RANGE[0]):
            raise InputError(f"sample_weight must be 0, or from {WEIGHT_RANGE[0]} to {WEIGHT_RANGE[1]}. Rescale it.")
        if batch.weight_squares is not None:
            squares = _column(batch.weight_squares, "weight_squares", rows, classes).astype(np.float64)
            return amounts | {"weight": weights, "square": squares}
        amounts["weight"] = weights * amounts["count"] if amounts else weights
        amounts["square"] = amounts["weight"] * weights
    return amounts


def check_total(rows: float) -> None:
    if rows >= MOST_ROWS:
        raise InputError(f"The counts add up to {rows:.3g} rows. The limit is {MOST_ROWS:.3g}.")


def _column(given: Any, what: str, rows: int, classes: int) -> Array:
    per_class = (
        f"It takes one number for each row; to weigh classes, use {option('class_weight')} or {option('prevalence')}."
    )
    if isinstance(given, Mapping | str):
        raise InputError(f"{what} is {quoted(given)}. {per_class}")
    values = as_numbers(lone_column(given, what), what)
    if values.shape != (rows,):
        hint = f" {per_class}" if len(values) == classes else ""
        size = f"{len(values):,} values" if values.ndim == 1 else f"shape {values.shape}"
        raise InputError(f"{what} has {size}, but y_true has {rows:,} rows.{hint}")
    if rows and not (values.min() >= 0 and np.isfinite(values.max())):
        row = int(np.argmin((values >= 0) & np.isfinite(values)))
        remedy = ". It must not be negative, infinite or missing; give 0 to leave a row out."
        raise RowError(what, f"holds {quoted(values[row])}", row, remedy)
    return values
