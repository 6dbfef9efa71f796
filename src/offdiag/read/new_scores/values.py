"""Checks that new scores are of the kind that a calibration was fitted on, and maps them."""

from __future__ import annotations

from typing import Any

import numpy as np

from offdiag.arrays import Array
from offdiag.errors import InputError, RowError, listed, quoted
from offdiag.inputs.containers import as_numbers
from offdiag.inputs.scores import looks_like_probabilities, sum_tolerance
from offdiag.read.new_scores.matching import Wanted, check_width

WHAT = "the scores"


def mapped(values: Array, wanted: Wanted) -> Array:
    """`values` has a column for each class, in `wanted.order()`, as has the result."""
    if values.ndim > 2:
        raise InputError(f"{wanted.fitted_on}, but the new scores have shape {values.shape}.")
    matrix = values[:, None] if values.ndim == 1 else values
    check_width(matrix.shape[1], wanted)
    _check_values(matrix, wanted)
    if (order := wanted.order()) == wanted.map.classes:
        return wanted.map.apply(values)
    place = {label: at for at, label in enumerate(order)}
    places = np.array([place[label] for label in wanted.map.classes])
    return wanted.map.apply(values[:, places])[:, places.argsort()]


def mapped_by_class(columns: dict[Any, Any], wanted: Wanted) -> dict[Any, Array]:
    """`columns` has each of `wanted.classes`, in any order."""
    matrix = as_numbers({label: columns[label] for label in wanted.classes}, WHAT)
    _check_values(matrix, wanted)
    if wanted.lone:
        positive = wanted.map.apply(matrix[:, 1])
        return dict(zip(wanted.classes, (1 - positive, positive), strict=True))
    return dict(zip(wanted.classes, wanted.map.apply(matrix).T, strict=True))


def keyed_by_class(columns: dict[Any, Any], wanted: Wanted) -> dict[Any, Any]:
    if (classes := wanted.classes_named(list(columns))) is None:
        remedy = f"{wanted.verb.capitalize()} again on those."
        raise InputError(f"{wanted.fitted_on}, but the new scores are for {listed(columns)}. {remedy}")
    return dict(zip(classes, columns.values(), strict=True))


def _check_values(matrix: Array, wanted: Wanted) -> None:
    def refuse(wrong: Array, remedy: str) -> None:
        if wrong.any():
            row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            raise RowError("a score", f"is {quoted(matrix[row, column])}", int(row), remedy)

    own = wanted.map
    shares_one = own.task != "multilabel" and matrix.shape[1] > 1
    refuse(np.isnan(matrix), ". Drop the rows that have no scores.")
    if own.kind in ("proba", "confidence"):
        # A float32 softmax can overshoot 1 by a rounding error.
        refuse((matrix < 0) | (matrix > 1 + 1e-6), f", outside [0, 1]. {wanted.fitted_on}: give those, not logits.")
        if shares_one and (wrong := np.abs((totals := matrix.sum(axis=1)) - 1) > sum_tolerance(matrix.shape[1])).any():
            remedy = f", not 1. {wanted.fitted_on}, and a model with other classes needs a {wanted.noun} of its own."
            raise RowError("the sum of the scores", f"is {totals[wrong][0]:.4g}", int(wrong.argmax()), remedy)
    elif own.kind == "logits":
        if shares_one:
            peaks = matrix.max(axis=1, keepdims=True)
            refuse(np.isinf(peaks) & (matrix == peaks), ", so that row has no probabilities.")
        if looks_like_probabilities(matrix):
            raise InputError(f"{wanted.fitted_on}, but the new scores look like probabilities. Give the logits.")
