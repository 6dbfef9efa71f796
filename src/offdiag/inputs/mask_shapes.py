"""Finds the images, the pixels and the axis of the classes in stacks and lists of masks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, called, option
from offdiag.inputs.containers import as_array, unwrap
from offdiag.inputs.options import Options

# Arrays with the images on their first axis: one for a stack, and one for each image of a list.
Stacks = list[Array]
# Palettes have channels this bright, while class numbers seldom go so high.
BRIGHT = 128
# How many channels a picture has, without and with transparency.
COLOUR_CHANNELS = (3, 4)
# What marks a pixel's class in one-hot masks, and in those that were saved as pictures.
HOT_VALUES = (1, 255)
# A volume's slices overlap more often than by chance, so none where chance gives this many shows that they are classes.
_CHANCE_OVERLAPS = 5


def is_list_of_masks(column: Any) -> bool:
    listed = isinstance(column, list | tuple) or (getattr(column, "ndim", 0) == 1 and type(column) is np.ndarray)
    return listed and len(column) > 0 and getattr(column[0], "ndim", 0) > 1


def are_masks(column: Any) -> bool:
    return len(getattr(column, "shape", ())) > 2 or is_list_of_masks(column)


def stacks_of(column: Any, what: str) -> Stacks:
    if not is_list_of_masks(column):
        return [as_array(unwrap(column, what))]
    if len({getattr(mask, "ndim", 0) for mask in column}) > 1:
        raise InputError(f"The masks in {what} differ in their number of axes. Give each the same axes.")
    return [as_array(unwrap(mask[None], what)) for mask in column]


def paired(given: Mapping[str, Stacks]) -> dict[str, Stacks]:
    """With the same images in each stack, which needs splitting where a list meets a stack."""
    images = {what: sum(map(len, stacks)) for what, stacks in given.items()}
    (first, size), *others = images.items()
    for what, own in others:
        if own != size:
            raise InputError(f"{first} has {size:,} images, but {what} has {own:,}. They must pair up image by image.")
    if all(len(stacks) == 1 for stacks in given.values()):
        return dict(given)
    return {what: [mask[None] for stack in stacks for mask in stack] for what, stacks in given.items()}


def named_axis(class_axis: int, given: Mapping[str, Stacks], *, listed: bool) -> int:
    """The axis of the classes, as a position among those of the input that has the most."""
    what = max(given, key=lambda name: given[name][0].ndim)
    shape = given[what][0].shape
    if len(shape) < 4:
        raise InputError(
            f"{called('class_axis')} needs axes for the images, the classes, the height and the width, but {what} has "
            f"shape {shape}. Pass one image as a stack of one, mask[None]. For masks of class numbers, drop it."
        )
    # In a list, axis 0 can only be each image's own first.
    axis = 1 if listed and class_axis == 0 else class_axis + len(shape) * (class_axis < 0)
    if not 0 < axis < len(shape):
        raise InputError(
            f"{called('class_axis')} is {class_axis}, but {what} has shape {shape}, with the images first. Pass "
            f"{option('class_axis', 1)} for PyTorch's layout, or {option('class_axis', -1)} for Keras's."
        )
    return axis


def class_numbers(stack: Array, axis: int, what: str) -> Array:
    """From one-hot masks, or from masks with a lone channel. A pixel that names no class is NaN."""
    if stack.shape[axis] == 1:
        return stack.squeeze(axis)
    numbers = np.empty(stack.shape[:axis] + stack.shape[axis + 1 :], np.min_scalar_type(stack.shape[axis]))
    blank = np.empty(numbers.shape, bool)
    for at, image in enumerate(stack):
        hot = image == 1
        if not (hot | (image == 0)).all():
            scores = "" if what == "y_true" else f" Pass scores as {option('logits')} or {option('proba')}."
            raise InputError(
                f"{what} has shape {stack.shape} and holds other values than 0 and 1, so it is not one-hot along "
                f"{called('class_axis')}.{scores} For masks of class numbers, drop {called('class_axis')}."
            )
        named = hot.sum(axis - 1)
        if named.max(initial=0) > 1:
            raise InputError(
                f"Some pixels of {what} have several classes along axis {axis}. Check {called('class_axis')}. If "
                f"the classes overlap, evaluate each channel by itself, with {option('task', 'binary')}."
            )
        numbers[at], blank[at] = hot.argmax(axis - 1), named == 0
    return np.where(blank, np.float32("nan"), numbers) if blank.any() else numbers


def refuse_one_hot(stacks: Stacks, options: Options, what: str) -> None:
    """Without `class_axis`, one-hot masks would pass for binary volumes."""
    shape = stacks[0].shape
    if len(shape) < 4 or stacks[0].dtype.kind not in "biuf" or not all(stack.size for stack in stacks):
        return
    # Volumes with one marked slice look just like masks with no background channel, so the user's word settles it.
    may_lack_background = what == "y_true" and options.task != "binary" and 1 not in (shape[1], shape[-1])
    for axis, hot in product((1, -1), HOT_VALUES):
        images = (image for stack in stacks for image in stack)
        within = 0 if axis == 1 else -1
        if shape[axis] > 1 and all(image.max() == hot and (image.sum(within) == hot).all() for image in images):
            remedy = "pass" if hot == 1 else f"divide it by {hot} and pass"
            raise InputError(
                f"{what} has shape {shape}, with a single {hot} along axis {axis} at each pixel. If it is one-hot, "
                f"{remedy} {option('class_axis', axis)}. If these are volumes, add an axis with [:, None] and pass "
                f"{option('class_axis', 1)}."
            )
        if may_lack_background and _channels_never_overlap(stacks, axis, hot, options.ignore):
            divide = "" if hot == 1 else f"divide it by {hot}, "
            raise InputError(
                f"{what} has shape {shape}, with at most one {hot} along axis {axis} at each pixel. If it is one-hot, "
                f"{divide}add a channel for the background and pass {option('class_axis', axis)}. If these are "
                f"volumes, pass {option('task', 'binary')}."
            )


def _channels_never_overlap(stacks: Stacks, axis: int, hot: int, ignore: Sequence[Label]) -> bool:
    """As in one-hot masks that have no channel for the background."""
    if len({stack.shape[axis] for stack in stacks}) > 1:
        return False

    def fits(value: Any) -> bool:
        return value.item() in (0, hot, *ignore) or bool(np.isnan(value))

    marked, pixels = np.zeros(stacks[0].shape[axis]), 0
    for image in (image for stack in stacks for image in np.moveaxis(stack, axis, 1)):
        brightest = image.max()
        if not fits(brightest):
            return False
        if brightest != 0:
            on = (image == hot).reshape(len(image), -1)
            if on.sum(0).max() > 1 or not all(map(fits, np.unique(image[(image != 0) & (image != hot)]))):
                return False
            marked += on.sum(1)
        pixels += np.prod(image.shape[1:])
    pairs = (marked.sum() ** 2 - (marked**2).sum()) / 2
    return bool(pairs > _CHANCE_OVERLAPS * pixels)


def refuse_colours(stacks: Stacks, ignore: Sequence[Label], what: str) -> None:
    """Pictures with a colour for each class would pass for volumes of three or four slices."""
    if stacks[0].ndim != 4 or any(stack.dtype.kind not in "iuf" for stack in stacks):
        return
    axes = [axis for axis in (1, -1) if all(stack.shape[axis] in COLOUR_CHANNELS for stack in stacks)]
    for image in (image for axis in axes for stack in stacks for image in np.moveaxis(stack, axis, -1)):
        if image.max(initial=0) < BRIGHT:
            continue
        coloured = image[(image != image[..., :1]).any(axis=-1)]
        if any(value >= BRIGHT and value not in ignore for value in np.unique(coloured).tolist()):
            raise InputError(
                f"{what} has shape {stacks[0].shape} and looks like pictures with a colour for each class. Give each "
                f"colour a class number first. If these are volumes, add an axis with [:, None] and pass "
                f"{option('class_axis', 1)}."
            )


def _may_be_batches(shapes: Sequence[tuple[int, ...]]) -> bool:
    """A loop's batches all have one shape, but for a shorter last one."""
    if len(shapes) < 2:
        return False
    first, *others, last = shapes
    alike = all(shape == first for shape in others) and last[1:] == first[1:] and last <= first
    return alike and sum(size > 1 for size in first[1:]) > 1 and first[0] > 1


def _shapes_in(column: Any) -> list[tuple[int, ...]]:
    return [tuple(getattr(mask, "shape", ())) for mask in column] if is_list_of_masks(column) else []


def refuse_batches_with_classes_last(columns: Sequence[Any], class_axis: int) -> None:
    """With the classes first, only volumes fit. With them last, batches of images fit just as well."""
    shapes = max(map(_shapes_in, columns), key=lambda own: len(own[0]) if own else 0)
    if shapes and class_axis in (-1, len(shapes[0])) and _may_be_batches([shape[:-1] for shape in shapes]):
        raise InputError(
            f"A list of {len(shapes):,} arrays, the first of shape {shapes[0]}, could be batches of images or volumes. "
            "Join batches with np.concatenate, or give a Tally one at a time. Join volumes with np.stack, or move "
            f"the classes of each to its first axis and pass {option('class_axis', 1)}."
        )


def refuse_batches(column: Any, what: str) -> None:
    """A loop's batches would pass for volumes."""
    if _may_be_batches(shapes := _shapes_in(column)):
        raise InputError(
            f"{what} is a list of {len(shapes):,} arrays, the first of shape {shapes[0]}, which could be batches of "
            "images or volumes. Join batches with np.concatenate, or give a Tally one at a time. Join volumes with "
            f"np.stack, or give each as volume[None] and pass {option('class_axis', 1)}. If an axis runs over the "
            f"classes, name it with {option('class_axis')}."
        )


def without_lone_channel(stacks: Stacks, axes: int) -> Stacks:
    """Masks such as (N, 1, H, W), beside others that have one axis fewer."""
    for axis in (1, -1):
        if stacks[0].ndim == axes + 1 and all(stack.shape[axis] == 1 for stack in stacks):
            return [stack.squeeze(axis) for stack in stacks]
    return stacks


def classes_last(scores: Stacks, masks: Stacks, axis: int | None, what: str) -> Stacks:
    """The scores with the masks' axes, and then one for the classes. `axis` is where that is now, if it was named."""
    pairs = list(zip(scores, masks, strict=True))
    if all(own.shape == mask.shape for own, mask in pairs):
        return [own[..., None] for own in scores]

    def misfits(at: int) -> list[tuple[Array, Array]]:
        return [(x, mask) for x, mask in pairs if x.ndim <= at or x.shape[:at] + x.shape[at + 1 :] != mask.shape]

    tried = (1, masks[0].ndim) if axis is None else (axis,)
    fitting = [at for at in tried if not misfits(at)]
    if len(fitting) == 1:
        if len({own.shape[fitting[0]] for own in scores}) > 1:
            raise InputError(f"The images of {what} differ in their number of classes.")
        return [np.moveaxis(own, fitting[0], -1) for own in scores]
    own, mask = pairs[0] if fitting else min(map(misfits, tried), key=len)[0]
    remedy = f"Pass {option('class_axis', 1)} for PyTorch's layout, or {option('class_axis', -1)} for Keras's."
    if not fitting:
        remedy = f"Give it the masks' height and width, and name that axis with {option('class_axis')}."
    raise InputError(
        f"{what} has shape {own.shape} and the masks {mask.shape}, which does not show which axis runs over the "
        f"classes. {remedy}"
    )


def laid_end_to_end(stacks: Stacks, columns: int | None = None) -> Array:
    """A value for each pixel, or a row of so many columns."""
    parts = [stack.reshape(-1) if columns is None else stack.reshape(-1, columns) for stack in stacks]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
