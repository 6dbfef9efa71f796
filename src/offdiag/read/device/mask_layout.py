"""Decides from shapes and options alone whether masks can be reduced on their device, and starts that."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from offdiag.errors import InputError
from offdiag.inputs import mask_shapes as shapes
from offdiag.inputs.batch import Batch, Outputs
from offdiag.inputs.masks import FEW_SCORES, can_spare_scores
from offdiag.inputs.options import Options
from offdiag.read.device.channels import Decided, OneHot
from offdiag.read.device.masks import HeldMasks, Numbers
from offdiag.read.device.tensors import FLOATS, as_tensor, copied

Shape = tuple[int, ...]


def hold_masks(batch: Batch, options: Options, *, streaming: bool, needs_scores: bool) -> HeldMasks | None:
    """None where the host needs the whole input: to keep the scores, to read a rare layout, or to explain a fault."""
    if batch.marked or batch.repeats_ids or batch.judge is not None or options.task in ("multilabel", "spans"):
        return None
    said = {batch.called("y_pred", name): x.pred for name, x in batch.models.items() if x.pred is not None}
    labels = {what: as_tensor(column) for what, column in {"y_true": batch.truth, **said}.items()}
    scores = {name: as_tensor(x.scores) for name, x in batch.models.items() if x.kind}
    if any(x is None or x.ndim < 3 for x in (*labels.values(), *scores.values())):
        return None
    few = not streaming and all(x.numel() <= FEW_SCORES for x in scores.values())
    if scores and (needs_scores or few or options.bins is not None):
        return None
    try:
        options = options.among(batch.models)
        return _held(batch, labels, scores, options, streaming=streaming)
    except InputError:
        return None


def _held(
    batch: Batch, labels: Mapping[str, Any], scores: Mapping[str, Any], options: Options, *, streaming: bool
) -> HeldMasks | None:
    inputs = [*labels.values(), *scores.values()]
    most, fewest = max(x.ndim for x in inputs), min(x.ndim for x in inputs)
    axis = None
    if options.class_axis is not None:
        axis = shapes.named_axis(
            options.class_axis, {str(at): _blank(x.shape) for at, x in enumerate(inputs)}, listed=False
        )
    with_axis = {what: axis for what, x in labels.items() if axis is not None and x.ndim == most}
    found = {_pixel_shape(tuple(x.shape), with_axis.get(what), fewest) for what, x in labels.items()}
    if len(found) > 1 or len(shape := found.pop()) < 3:
        return None
    scored = {name: _with_class_axis(x, shape, axis) for name, x in scores.items()}
    channels = {labels[what].shape[at] for what, at in with_axis.items()} - {1}
    if channels and len(channels | {x.shape[at] for x, at in scored.values()} - {1}) > 1:
        return None
    untold = options.task is None and axis is None and all(x.ndim == len(shape) for x in scores.values())
    # The host then asks for the task, unless these are all the masks and they hold more than two classes.
    if untold and (streaming or not any(x.max() > 1 for x in labels.values())):
        return None
    if not all(_can_reduce(x, scored.get(name), options.for_model(name)) for name, x in batch.models.items()):
        return None
    rest = copied(replace(batch, truth=None, models=dict.fromkeys(batch.models, Outputs())))

    def side(what: str) -> Numbers | OneHot:
        masks, at = labels[what], with_axis.get(what)
        if at is not None and masks.shape[at] > 1:
            return OneHot.of(masks, at)
        return Numbers(masks.clone(memory_format=torch.contiguous_format).flatten(1), tuple(masks.shape))

    predicted: dict[str, Numbers | OneHot | Decided] = {}
    for name, outputs in batch.models.items():
        if outputs.kind and outputs.pred is None:
            threshold: Any = options.for_model(name).threshold
            predicted[name] = Decided.of(*scored[name], outputs.kind, threshold)
        else:
            predicted[name] = side(batch.called("y_pred", name))
    truth = side("y_true")
    if not any(own.codes.is_cuda for own in (truth, *predicted.values())):
        return None
    return HeldMasks(rest, shape, truth, predicted, tuple(range(max(channels, default=0))))


def _blank(shape: Shape) -> shapes.Stacks:
    """Stands for a tensor where only its shape matters. It takes no memory."""
    return [np.broadcast_to(np.uint8(0), shape)]


def _pixel_shape(shape: Shape, axis: int | None, fewest: int) -> Shape:
    if axis is not None:
        shape = shape[:axis] + shape[axis + 1 :]
    return tuple(shapes.without_lone_channel(_blank(shape), fewest)[0].shape)


def _with_class_axis(scores: Any, shape: Shape, axis: int | None) -> tuple[Any, int]:
    shapes.classes_last(_blank(scores.shape), _blank(shape), axis, "scores")
    if scores.shape == shape:
        return scores[:, None], 1
    if axis is None:
        axis = 1 if scores.shape[:1] + scores.shape[2:] == shape else len(shape)
    return scores, axis


def _can_reduce(outputs: Outputs, scored: tuple[Any, int] | None, options: Options) -> bool:
    if scored is None:
        return outputs.pred is not None
    scores, axis = scored
    channels = scores.shape[axis]
    plain_cut = options.threshold is None or (channels == 1 and isinstance(options.threshold, int | float))
    return scores.dtype in FLOATS and plain_cut and can_spare_scores(outputs, _blank((channels,)), options)
