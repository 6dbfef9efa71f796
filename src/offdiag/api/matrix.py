"""A report from a confusion matrix that already exists."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from offdiag.api.arguments import given_options, options_of
from offdiag.api.signatures import public
from offdiag.api.types import ClassLabel, Labels, Metrics, PerClass, Values
from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, quoted
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.coding import order_of
from offdiag.inputs.containers import as_numbers, is_default_index, is_sparse, library_of, unwrap
from offdiag.inputs.options import TaskName
from offdiag.read import Reading, count_rows
from offdiag.read.confusion import ends_in_missing, named_unalike, role_of_amounts, unnamed_classes
from offdiag.results.report import Report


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
        The counts themselves, dense or sparse; for a saved file, use `evaluate(data=)`.
        A pandas frame names its classes. Otherwise they follow `labels`, or are 0, 1, 2...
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
    if options.task == "spans":
        raise InputError("A confusion matrix holds no sentences, which spans need. Pass the tags to evaluate.")
    if truth not in ("rows", "columns"):
        raise InputError(f"truth is {quoted(truth)}. Say whether the true classes are in the 'rows' or the 'columns'.")
    shape, (rows, columns), amounts = _entries(matrix)
    row_classes, column_classes = _named_axes(matrix, shape) or (unnamed_classes(shape, options),) * 2
    true_classes, pred_classes = (row_classes, column_classes) if truth == "rows" else (column_classes, row_classes)
    alike = true_classes.tolist() == pred_classes.tolist()
    if ends_in_missing(true_classes.tolist(), pred_classes.tolist(), options):
        alike, pred_classes = True, object_array([*true_classes.tolist(), None])
    if options.labels is None and alike:
        options = replace(options, labels=order_of(options.changed(labels=true_classes).labels or (), ranked=False))
    role = role_of_amounts(amounts, options, "The matrix")
    if truth == "columns":
        rows, columns = columns, rows
    true, pred = true_classes[rows], pred_classes[columns]
    batch = Batch(true, {ONLY_MODEL: Outputs(pred)}, **{role: amounts})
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
        raise named_unalike("The matrix", rows, columns, "pass .to_numpy() with labels=")
    return object_array(rows), object_array(columns)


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
