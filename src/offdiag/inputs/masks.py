"""Stacks of segmentation masks, in which each pixel is a row."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from offdiag.errors import InputError, listed, option
from offdiag.inputs.batch import Batch
from offdiag.inputs.containers import as_array, lone_column, one_or_several, row_count
from offdiag.inputs.options import Options


def flattened(columns: dict[str, Any], options: Options, *, streaming: bool) -> dict[str, Any]:
    """The unwrapped truth and predictions, with any stacks of masks laid out flat."""
    masks = {what: column for what, column in columns.items() if getattr(column, "ndim", 1) > 2}
    if not masks:
        return columns
    if len(shapes := {mask.shape for mask in masks.values()}) > 1:
        raise InputError(f"y_true and y_pred must have the same shape, but they are {listed(shapes)}.")
    unsure = options.task is None and (streaming or all(mask.max(initial=0) <= 1 for mask in masks.values()))
    if unsure or options.task == "multilabel":
        raise InputError(
            f"{next(iter(masks))} has shape {shapes.pop()}. If each element is one pixel's class, pass "
            f"{option('task', 'binary')} or {option('task', 'multiclass')}. If one axis runs over the classes, take "
            "argmax along it first."
        )
    return columns | {what: mask.reshape(-1) for what, mask in masks.items()}


def by_pixel(batch: Batch) -> Batch:
    """The batch with its weights, slices and clusters given for each pixel, if the truth is a stack of masks."""
    shape = tuple(getattr(batch.truth, "shape", ()))
    if len(shape) < 3:
        return batch

    def spread(given: Any, what: str) -> Any:
        column = None if given is None else lone_column(given, what)
        if column is None or isinstance(column, dict) or row_count(column) != shape[0]:
            return given
        values = as_array(column)
        if values.ndim == 1:
            return values.repeat(math.prod(shape[1:]))
        return values.reshape(-1) if values.shape == shape else given

    return replace(
        batch,
        by={name: spread(column, f"by ({name})") for name, column in one_or_several(batch.by).items()} or None,
        **{what: spread(getattr(batch, what), what) for what in ("sample_weight", "counts", "cluster")},
    )
