"""Stacks of segmentation masks, in which each pixel is a row and each image a cluster."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.errors import InputError, listed, option
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.containers import as_array, lone_column, one_or_several, row_count, unwrap
from offdiag.inputs.options import Options


def flattened(columns: dict[str, Any], options: Options, *, streaming: bool) -> dict[str, Any]:
    """The unwrapped truth and predictions, with any stacks of masks laid out flat."""
    for what, column in columns.items():
        if isinstance(column, list | tuple) and column and getattr(column[0], "ndim", 0) > 1:
            raise InputError(
                f"{what} is a list of masks. Stack them, with np.stack or torch.stack. If their sizes differ, give a "
                f"Tally each one as a stack of one, mask[None]."
            )
    masks = {what: column for what, column in columns.items() if getattr(column, "ndim", 1) > 2}
    if not masks:
        return columns
    if len(shapes := {mask.shape for mask in masks.values()}) > 1:
        raise InputError(f"y_true and y_pred must have the same shape, but they are {listed(shapes)}.")
    unsure = options.task is None and (streaming or all(map(_may_be_indicators, masks.values())))
    if unsure or options.task == "multilabel":
        raise InputError(
            f"{next(iter(masks))} has shape {shapes.pop()}. If each element is one pixel's class, pass "
            f"{option('task', 'binary')} or {option('task', 'multiclass')}. If one axis runs over the classes, take "
            "argmax along it first."
        )
    return columns | {what: mask.reshape(-1) for what, mask in masks.items()}


def _may_be_indicators(mask: Any) -> bool:
    return mask.dtype.kind in "biuf" and bool(mask.max(initial=0) <= 1)


def stack_shape(batch: Batch) -> tuple[int, ...] | None:
    """The shape of the batch's masks, with the images first; None if it holds none."""
    for column in (batch.truth, *(outputs.pred for outputs in batch.models.values())):
        if len(shape := getattr(column, "shape", ())) > 2:
            return tuple(shape)
    return None


def by_image(batch: Batch) -> Batch:
    """The batch with each image as a cluster, if it holds masks and names no clusters of its own.

    The pixels of an image tend to be right or wrong together, so they are far less evidence than as many rows.
    """
    if batch.cluster is not None or (shape := stack_shape(batch)) is None:
        return batch
    return replace(batch, cluster=np.arange(shape[0], dtype=np.int32), by_image=True)


def by_pixel(batch: Batch) -> Batch:
    """The batch with its scores, weights, slices and clusters given for each pixel, if it holds masks."""
    if (shape := stack_shape(batch)) is None:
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
        models={name: _scores_by_pixel(outputs, shape) for name, outputs in batch.models.items()},
        by={name: spread(column, f"by ({name})") for name, column in one_or_several(batch.by).items()} or None,
        **{what: spread(getattr(batch, what), what) for what in ("sample_weight", "counts", "cluster")},
    )


def _scores_by_pixel(outputs: Outputs, shape: tuple[int, ...]) -> Outputs:
    """With a row for each pixel. The classes' axis follows the images', as in PyTorch, or comes last, as in Keras."""
    if outputs.kind is None or len(getattr(outputs.scores, "shape", ())) <= 2:
        return outputs
    scores = as_array(unwrap(outputs.scores, outputs.kind))
    if scores.shape == shape:
        return replace(outputs, scores=scores.reshape(-1))
    axes = [axis for axis in (1, len(shape)) if scores.shape[:axis] + scores.shape[axis + 1 :] == shape]
    if len(axes) != 1 or scores.ndim == len(shape):
        raise InputError(
            f"{outputs.kind} has shape {scores.shape} and the masks {shape}, which does not show which axis runs over "
            f"the classes. Give it the masks' height and width, put that axis last, and pass .reshape(-1, classes)."
        )
    by_class = np.moveaxis(scores, axes[0], -1).reshape(math.prod(shape), scores.shape[axes[0]])
    return replace(outputs, scores=by_class[:, 0] if by_class.shape[1] == 1 else by_class)
