"""A report from a confusion matrix that already exists."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from offdiag.api.arguments import Settings, options_of, refuse_unknown
from offdiag.arrays import Array, object_array
from offdiag.errors import InputError, listed, quoted
from offdiag.inputs.batch import ONLY_MODEL, Batch, Outputs
from offdiag.inputs.containers import as_numbers, is_default_index, is_sparse, library_of, unwrap
from offdiag.read import Reading, count_rows
from offdiag.results.report import Report


def from_confusion(matrix: Any, *, truth: Literal["rows", "columns"], **settings: Unpack[Settings]) -> Report:
    """Report on a matrix of counts, dense or sparse. `truth` says which axis holds the true classes.

    A pandas frame names its classes on both axes. Otherwise they follow `labels`, or are 0, 1, 2...
    """
    refuse_unknown(settings, Settings.__annotations__)
    options = options_of(settings)
    if truth not in ("rows", "columns"):
        raise InputError(f"truth is {quoted(truth)}. Say whether the true classes are in the 'rows' or the 'columns'.")
    shape, cells, amounts = _entries(matrix)
    named = library_of(matrix) == "pandas" and [list(matrix.index), list(matrix.columns)] != [
        list(range(n)) for n in shape
    ]
    if named:
        axes = [object_array(list(matrix.index)), object_array(list(matrix.columns))]
        if {"All", "Total"} & set(axes[0][-1:]) & set(axes[1][-1:]):
            raise InputError("The matrix ends in a row and a column of totals. Drop them.")
        unnamed = shape[0] == shape[1] and is_default_index(matrix.index) != is_default_index(matrix.columns)
        if unnamed or not set(axes[0]) & set(axes[1]):
            raise InputError(
                f"The matrix's rows are {listed(axes[0])}, but its columns are {listed(axes[1])}. "
                f"Name the classes alike on both, or pass .to_numpy() with labels=."
            )
    elif shape[0] != shape[1] or (options.labels and len(options.labels) != shape[0]):
        raise InputError(f"The matrix has shape {shape}. It must be square, with one row for each of labels.")
    else:
        axes = [object_array(options.labels) if options.labels else np.arange(shape[0])] * 2
    if options.labels is None and (not named or axes[0].tolist() == axes[1].tolist()):
        options = replace(options, labels=options.changed(labels=axes[0]).labels)
    whole = bool((amounts == np.floor(amounts)).all())
    if not whole and options.interval is not None and np.isfinite(amounts).all():
        raise InputError(
            "The matrix holds fractions, so it does not show how many rows lie behind it, and intervals depend on "
            "that. Pass counts, or interval=None."
        )
    true, pred = (
        (axis[at] for axis, at in zip(axes, cells, strict=True))
        if truth == "rows"
        else (axes[1][cells[1]], axes[0][cells[0]])
    )
    batch = Batch(true, {ONLY_MODEL: Outputs(pred)}, **{"counts" if whole else "sample_weight": amounts})
    return Report(count_rows(batch, None, options, Reading(), streaming=False).state, options)


def _entries(matrix: Any) -> tuple[tuple[int, ...], tuple[Array, ...], Array]:
    if is_sparse(matrix):
        cells = matrix.tocoo(copy=True)
        cells.sum_duplicates()
        return cells.shape, (cells.row, cells.col), cells.data
    dense = as_numbers(unwrap(matrix, "The matrix"), "The matrix")
    dense = dense.reshape(1, 1) if dense.shape == (1,) else dense
    if dense.ndim != 2:
        raise InputError(f"The matrix has shape {dense.shape}. It must have two axes.")
    return dense.shape, dense.nonzero(), dense[dense != 0]
