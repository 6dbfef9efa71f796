"""A report from a confusion matrix that already exists."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from offdiag.api.arguments import given_options, options_of
from offdiag.api.signatures import public
from offdiag.api.types import ClassLabel, Labels, Metrics, PerClass, Values
from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.coding import order_of
from offdiag.inputs.containers import as_numbers, is_default_index, is_sparse, library_of, unwrap
from offdiag.inputs.options import Options, TaskName
from offdiag.read import Reading, count_rows
from offdiag.results.report import Report
from offdiag.tally.classes import NO_PREDICTION


@public
def from_confusion(
    matrix: Values,
    *,
    truth: Literal["rows", "columns"],
    labels: Labels | None = None,
    names: PerClass | None = None,
    positive: ClassLabel | None = None,
    threshold: float | PerClass | None = None,
    ignore: ClassLabel | Labels | None = None,
    exclude: ClassLabel | Labels | None = None,
    missing: Literal["error", "drop", "wrong"] = "error",
    unknown: Literal["wrong"] | None = None,
    task: TaskName | None = None,
    class_weight: PerClass | None = None,
    prevalence: PerClass | Literal["balanced"] | None = None,
    costs: PerClass | None = None,
    metrics: Metrics | None = None,
    interval: Literal["auto", "classic", "bootstrap"] | None = "auto",
    level: float = 0.95,
    bins: int | Iterable[float] | None = None,
) -> Report:
    """Report on a confusion matrix.

    Parameters
    ----------
    matrix
        Counts, dense or sparse. A pandas frame names its classes. Otherwise they follow `labels`, or are 0, 1, 2...
    truth
        The axis that holds the true classes.

    Returns
    -------
    Report
        The same as `evaluate` gives on the rows behind the counts.

    Examples
    --------
    >>> od.from_confusion([[54, 32], [27, 231]], truth="rows")["recall"]
    Estimate(0.895 [0.852, 0.928])
    """
    options = options_of(given_options(locals()))
    if truth not in ("rows", "columns"):
        raise InputError(f"truth is {quoted(truth)}. Say whether the true classes are in the 'rows' or the 'columns'.")
    shape, (rows, columns), amounts = _entries(matrix)
    row_classes, column_classes = _named_axes(matrix, shape) or _unnamed_axes(shape, options)
    true_classes, pred_classes = (row_classes, column_classes) if truth == "rows" else (column_classes, row_classes)
    alike = true_classes.tolist() == pred_classes.tolist()
    if pred_classes.tolist() == [*true_classes.tolist(), NO_PREDICTION]:
        alike, pred_classes = True, _with_missing(true_classes, options)
    if options.labels is None and alike:
        options = replace(options, labels=order_of(options.changed(labels=true_classes).labels or (), ranked=False))
    whole = bool((amounts == np.floor(amounts)).all())
    if not whole and options.interval is not None and np.isfinite(amounts).all():
        raise InputError(
            "The matrix holds fractions, so it does not show how many rows lie behind it, and intervals depend on "
            "that. Pass counts, or interval=None."
        )
    if truth == "columns":
        rows, columns = columns, rows
    true, pred = true_classes[rows], pred_classes[columns]
    batch = Batch(true, {ONLY_MODEL: Outputs(pred)}, **{"counts" if whole else "sample_weight": amounts})
    return Report(count_rows(batch, None, options, Reading(), streaming=False).state, options)


def _named_axes(matrix: Any, shape: tuple[int, ...]) -> tuple[Array, Array] | None:
    """The classes of a pandas frame's rows and of its columns, unless both are just numbered from 0."""
    if library_of(matrix) != "pandas":
        return None
    rows, columns = list(matrix.index), list(matrix.columns)
    if rows == list(range(shape[0])) and columns == list(range(shape[1])):
        return None
    if {"All", "Total"} & set(rows[-1:]) & set(columns[-1:]):
        raise InputError("The matrix ends in a row and a column of totals. Drop them.")
    half_named = shape[0] == shape[1] and is_default_index(matrix.index) != is_default_index(matrix.columns)
    if half_named or not set(rows) & set(columns):
        raise InputError(
            f"The matrix's rows are {listed(rows)}, but its columns are {listed(columns)}. "
            f"Name the classes alike on both, or pass .to_numpy() with labels=."
        )
    return object_array(rows), object_array(columns)


def _with_missing(classes: Array, options: Options) -> Array:
    """The predicted classes of a matrix that ends in missing predictions, as `Confusion.to_frame` writes them."""
    if options.missing == "error":
        raise InputError(
            f"The last predicted class, {NO_PREDICTION!r}, holds missing predictions. Pass missing='wrong' to count "
            f"them as misses, or missing='drop'. If it is a real class, give it true counts too, even if all are 0."
        )
    return object_array([*classes.tolist(), None])


def _unnamed_axes(shape: tuple[int, ...], options: Options) -> tuple[Array, Array]:
    if shape[0] != shape[1] or (options.labels and len(options.labels) != shape[0]):
        raise InputError(f"The matrix has shape {shape}. It must be square, with one row for each of labels.")
    classes = object_array(options.labels) if options.labels else np.arange(shape[0])
    return classes, classes


def _entries(matrix: Any) -> tuple[tuple[int, ...], tuple[Array, ...], Array]:
    """The shape, then the row and column of each cell that is not 0, then those cells' amounts."""
    if is_sparse(matrix):
        cells = matrix.tocoo(copy=True)
        cells.sum_duplicates()
        return cells.shape, (cells.row, cells.col), cells.data
    dense = as_numbers(unwrap(matrix, "The matrix"), "The matrix")
    dense = dense.reshape(1, 1) if dense.shape == (1,) else dense
    if dense.ndim != 2:
        raise InputError(f"The matrix has shape {dense.shape}. It must have two axes.")
    return dense.shape, dense.nonzero(), dense[dense != 0]
