"""Segmentation masks, in which each pixel is a row and each image a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, offsets_of
from offdiag.errors import InputError, called, listed, option
from offdiag.inputs import mask_shapes as shapes
from offdiag.inputs.batch import Batch, Masks, Outputs
from offdiag.inputs.containers import as_array, library_of, lone_column, one_or_several, row_count
from offdiag.inputs.mask_scores import channel_classes, decided, kept_scores
from offdiag.inputs.mask_shapes import Stacks, are_masks
from offdiag.inputs.options import Options
from offdiag.inputs.spelling import natural_key

# Up to this many scores are kept though no metric of them was named, unless more batches may follow.
FEW_SCORES = 2_000_000


def holds_masks(batch: Batch) -> bool:
    columns = (batch.truth, *(outputs.pred for outputs in batch.models.values()))
    return batch.masks is not None or (not batch.marked and any(map(are_masks, columns)))


def laid_flat(batch: Batch, options: Options, *, streaming: bool, needs_scores: bool = False) -> Batch:
    """The batch with its masks as one class for each pixel. Weights, slices, clusters and ids may stay per image."""
    if batch.masks is not None:
        return batch
    if batch.repeats_ids or batch.judge is not None:
        raise InputError(f"Masks go with none of {option('run')}, {option('model')} and {option('judge')}.")
    labels = {"y_true": batch.truth} | {batch.called("y_pred", name): x.pred for name, x in batch.models.items()}
    scores = {batch.called(x.kind, name): x.scores for name, x in batch.models.items() if x.kind}
    masks, scored, one_hot = _read(labels, scores, options, streaming=streaming)
    sizes = np.concatenate([np.full(len(x), np.prod(x.shape[1:], dtype=int)) for x in next(iter(masks.values()))])
    flat = labels | {what: shapes.laid_end_to_end(stacks) for what, stacks in masks.items()}
    few = not streaming and all(sum(x.size for x in stacks) <= FEW_SCORES for stacks in scored.values())
    keeps = needs_scores or few or options.bins is not None or not sizes.any()
    models, classes, thresholded = {}, one_hot, False
    for name, outputs in batch.models.items():
        own, what = options.for_model(name), batch.called(outputs.kind or "", name)
        outputs = replace(outputs, pred=flat[batch.called("y_pred", name)])
        if what in scored and (keeps or not can_spare_scores(outputs, scored[what], own)):
            kept, channels = kept_scores(scored[what], as_array(flat["y_true"]), own, what)
            outputs, classes = replace(outputs, scores=kept), channels or classes
        elif what in scored and outputs.kind and outputs.pred is None:
            classes = channel_classes(as_array(flat["y_true"]), scored[what][0].shape[-1], own, what)
            outputs, thresholded = Outputs(decided(scored[what], outputs.kind, classes, own, what)), True
        elif what in scored:
            outputs = Outputs(outputs.pred)
        elif isinstance(named := outputs.scores, Mapping):
            outputs = replace(outputs, scores={label: _flat(x, masks, what) for label, x in named.items()})
        models[name] = outputs
    stated = () if options.labels else tuple(label for label in classes if label not in options.ignore)
    return replace(
        batch,
        truth=flat["y_true"],
        models=models,
        masks=Masks(sizes, stated, thresholded),
        by={name: _flat(x, masks, name) for name, x in one_or_several(batch.by).items()} or None,
        **{what: _flat(getattr(batch, what), masks, what) for what in ("sample_weight", "counts", "cluster", "id")},
    )


def _read(
    labels: Mapping[str, Any], scores: Mapping[str, Any], options: Options, *, streaming: bool
) -> tuple[dict[str, Stacks], dict[str, Stacks], tuple[Label, ...]]:
    """The masks of classes, the scores with their classes last, and the classes of any one-hot channels."""
    given = {what: column for what, column in {**labels, **scores}.items() if are_masks(column)}
    stacks = shapes.paired({what: shapes.stacks_of(column, what) for what, column in given.items()})
    masks, axis, channels = {what: stacks[what] for what in labels if what in stacks}, None, set()
    if options.class_axis is None:
        for what, own in masks.items():
            shapes.refuse_one_hot(own, options, what)
            shapes.refuse_colours(own, options.ignore, what)
    else:
        axis = shapes.named_axis(options.class_axis, stacks, listed=any(map(shapes.is_list_of_masks, given.values())))
        most = max(own[0].ndim for own in stacks.values())
        for what in [what for what in masks if masks[what][0].ndim == most]:
            channels |= {stack.shape[axis] for stack in masks[what]} - {1}
            masks[what] = [labelled(stack, axis, what, options) for stack in masks[what]]
    fewest = min(own[0].ndim for own in stacks.values())
    masks = {what: shapes.without_lone_channel(own, fewest) for what, own in masks.items()}
    _check_same_shapes(masks)
    first = next(iter(masks.values()))
    scored = {what: shapes.classes_last(stacks[what], first, axis, what) for what in scores if what in stacks}
    if channels and len(channels := channels | {own[0].shape[-1] for own in scored.values()} - {1}) > 1:
        raise InputError(f"The inputs differ in their number of classes along axis {axis}: {listed(channels)}.")
    has_class_axis = axis is not None or any(stacks[what][0].ndim > first[0].ndim for what in scored)
    unsure = options.task is None and not has_class_axis and (streaming or all(map(_binary, masks.values())))
    if unsure or options.task == "multilabel":
        raise InputError(
            f"{next(iter(masks))} has shape {first[0].shape}. If each element is one pixel's class, pass "
            f"{option('task', 'binary')} or {option('task', 'multiclass')}. If one axis runs over the classes, name "
            f"it with {option('class_axis')}."
        )
    return masks, scored, tuple(range(max(channels, default=0)))


def labelled(stack: Array, axis: int, what: str, options: Options) -> Array:
    """Channel k of one-hot masks is the k-th of `labels`, if those are given."""
    numbers, channels = shapes.class_numbers(stack, axis, what), stack.shape[axis]
    if channels > 1 and numbers.dtype.kind == "f" and options.missing == "error":
        raise InputError(
            f"Some pixels of {what} have no class along axis {axis}. If they are the background, give it a channel "
            f"too, and pass {option('exclude')} to leave it out of the means. If their class is missing, pass "
            f"{option('missing', 'drop')}, which counts no false alarm or miss in them."
        )
    if options.labels is None or channels == 1 or options.labels == tuple(range(channels)):
        return numbers
    if len(options.labels) != channels:
        raise InputError(f"{what} has {channels} channels, but {called('labels')} lists {len(options.labels)} classes.")
    if numbers.dtype.kind != "f":
        return np.array(options.labels).take(numbers)
    return np.array([*options.labels, None], object).take(np.nan_to_num(numbers, nan=-1).astype(np.intp))


def _check_same_shapes(masks: Mapping[str, Stacks]) -> None:
    for at, stacks in enumerate(zip(*masks.values(), strict=True)):
        if len(found := dict.fromkeys(stack.shape for stack in stacks)) > 1:
            where = f" in image {at}" * (len(next(iter(masks.values()))) > 1)
            extra_axis = len(set(map(len, found))) > 1
            remedy = f" If one is one-hot, pass {option('class_axis')}; pass scores as {option('logits')}." * extra_axis
            raise InputError(
                f"y_true and y_pred must have the same shape, but{where} they are {listed(found)}.{remedy}"
            )


def _binary(stacks: Stacks) -> bool:
    # A few images nearly always show a third class, if there is one, which spares a pass over all of them.
    samples = [stack[:: len(stack) // 4 + 1] for stack in stacks if len(stack) > 8]
    return all(stack.dtype.kind in "biuf" and stack.max(initial=0) <= 1 for stack in (*samples, *stacks))


def can_spare_scores(outputs: Outputs, scores: Stacks, options: Options) -> bool:
    """Not where they only rank, nor where the options are wrong in a way that reading them will explain."""
    if outputs.pred is not None:
        return options.threshold is None
    only_ranks = outputs.kind == "scores" and scores[0].shape[-1] == 1 and options.threshold is None
    # Models give the score of the class that sorts last, so one for the other class has its direction checked.
    unusual = options.positive not in (None, max(options.labels or (0, 1), key=natural_key))
    return outputs.kind != "confidence" and not only_ranks and not (unusual and scores[0].shape[-1] == 1)


def _flat(given: Any, masks: Mapping[str, Stacks], what: str) -> Any:
    """A column in the shape of the masks is laid flat with them. Any other stays as it is."""
    if not are_masks(given):
        return given if given is None else lone_column(given, what)
    first = next(iter(masks.values()))
    own, first = shapes.paired({what: shapes.stacks_of(given, what), "y_true": first}).values()
    for stack, mask in zip(shapes.without_lone_channel(own, first[0].ndim), first, strict=True):
        if stack.shape != mask.shape:
            raise InputError(f"{what} has shape {stack.shape}, and the masks {mask.shape}. They must be the same.")
    return shapes.laid_end_to_end(own)


def for_each_image(column: Any, sizes: Array) -> bool:
    return column is not None and not isinstance(column, dict) and row_count(column) == len(sizes)


def of_images(column: Any, images: Array) -> Any:
    """The values of these images. A series stays one, and so keeps the order of its categories."""
    if library_of(column) == "pandas":
        return column.take(images).reset_index(drop=True) if hasattr(column, "iloc") else column.take(images)
    return column[images] if library_of(column) == "polars" else as_array(column)[images]


def numbered(batch: Batch) -> Batch:
    """The batch with each image's number as its cluster, and the images' own ids and clusters set aside in `masks`.

    The pixels of an image tend to be right or wrong together, so they are far less evidence than as many rows.
    """
    if batch.masks is None or batch.by_image:
        return batch
    sizes, clusters = batch.masks.sizes, batch.cluster
    if clusters is not None and not for_each_image(clusters, sizes):
        pixels = as_array(clusters)
        clusters = pixels[offsets_of(sizes)[:-1]] if pixels.shape == (sizes.sum(),) and sizes.all() else None
        if clusters is None or not (clusters.repeat(sizes) == pixels).all():
            # Clusters that cut through images leave only the pixels to speak of.
            if for_each_image(batch.id, sizes):
                raise InputError(f"{called('id')} names whole images, so {called('cluster')} needs one value for each.")
            return batch
    if for_each_image(batch.id, sizes):
        batch = replace(batch, id=None, masks=replace(batch.masks, ids=batch.id))
    masks = replace(batch.masks, clusters=clusters)
    return replace(batch, cluster=np.arange(len(sizes), dtype=np.int32), by_image=True, masks=masks)


def by_pixel(batch: Batch) -> Batch:
    """The batch with its weights, slices and clusters given for each pixel, if it holds masks."""
    if batch.masks is None:
        return batch
    sizes, shown = batch.masks.sizes, one_or_several(batch.show, "show")
    if for_each_image(batch.id, sizes):
        # An id must name one row, so an image's is only shown.
        batch, shown = replace(batch, id=None), {"image": batch.id} | shown

    def spread(column: Any) -> Any:
        return of_images(column, np.arange(len(sizes)).repeat(sizes)) if for_each_image(column, sizes) else column

    return replace(
        batch,
        show={name: spread(lone_column(column, name)) for name, column in shown.items()} or None,
        by={name: spread(column) for name, column in one_or_several(batch.by).items()} or None,
        **{what: spread(getattr(batch, what)) for what in ("sample_weight", "counts", "cluster")},
    )
