"""Masks that wait on their device as one code for each pixel, and how they are counted there."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from offdiag.arrays import Array, Label
from offdiag.errors import InputError
from offdiag.inputs.batch import Batch, Masks, Outputs
from offdiag.inputs.containers import lone_column, one_or_several, row_count
from offdiag.inputs.mask_scores import channel_classes
from offdiag.inputs.mask_shapes import BRIGHT, COLOUR_CHANNELS, HOT_VALUES, are_masks, refuse_colours, refuse_one_hot
from offdiag.inputs.masks import laid_flat
from offdiag.inputs.options import Options
from offdiag.read import Counted
from offdiag.read.device.cells import count_cells
from offdiag.read.device.channels import Decided, OneHot
from offdiag.read.device.tensors import tensors_in, to_host

_BESIDE_MASKS = ("sample_weight", "cluster", "id")


@dataclass(frozen=True)
class Numbers:
    """Masks of class numbers. A pixel's code is its label."""

    codes: Any
    shape: tuple[int, ...]

    def check(self, options: Options, what: str) -> None:
        """Without `class_axis`, masks that could be one-hot or coloured go to the host to be judged."""
        if options.class_axis is not None or len(self.shape) < 4:
            return
        masks = self.codes.reshape(self.shape)
        sums = ((masks == hot).sum(axis) for axis in (1, -1) for hot in HOT_VALUES if self.shape[axis] > 1)
        could_be_one_hot = masks.numel() and any(own.max().item() == 1 for own in sums)
        has_channels = any(self.shape[axis] in COLOUR_CHANNELS for axis in (1, -1))
        if could_be_one_hot or (has_channels and masks.numel() and masks.max().item() >= BRIGHT):
            stacks = [to_host(masks)]
            refuse_one_hot(stacks, options, what)
            refuse_colours(stacks, options.ignore, what)


@dataclass(frozen=True)
class HeldMasks:
    """The pixels stay until they are counted, since only then can the range of their labels be known."""

    # The batch without its masks and scores.
    rest: Batch
    shape: tuple[int, ...]
    truth: Numbers | OneHot
    predicted: Mapping[str, Numbers | OneHot | Decided]
    one_hot_classes: tuple[Label, ...]

    @property
    def tensors(self) -> list[Any]:
        return [*self._codes, *tensors_in(self.rest)]

    @property
    def _codes(self) -> list[Any]:
        return [side.codes for side in (self.truth, *self.predicted.values())]

    def count(self, count: Callable[[Batch], Counted], options: Options) -> Counted:
        """`count` counts a batch on the host."""
        options = options.among(self.rest.models)
        # A refusal may name a pixel, so it is made again from the pixels.
        with suppress(InputError):
            if cells := self._cells(options):
                return replace(count(cells), source=lambda: [self._pixels(options)])
        return count(self._pixels(options))

    def _cells(self, options: Options) -> Batch | None:
        """A row for each cell of each image. None if the pixels must be counted one by one."""
        rest, images = self.rest, self.shape[0]
        by = {name: self._for_each_image(column) for name, column in one_or_several(rest.by).items()}
        beside = {what: self._for_each_image(x) for what in _BESIDE_MASKS if (x := getattr(rest, what)) is not None}
        if rest.counts is not None or any(column is None for column in (*by.values(), *beside.values())):
            return None
        found = count_cells([torch.arange(images, device="cpu")[:, None], *self._codes])
        if found is None:
            return None
        (image, *codes), pixels = found
        truth, predicted, masks = self._labels(codes, np.bincount(image), options)
        whole = all(x.dtype.kind in "iub" for x in (truth, *predicted.values()))
        if "sample_weight" in beside and not (whole and len(predicted) == 1):
            # The host adds such weights pixel by pixel, which rounds differently.
            return None
        # In the order that the host gives its cells, so that sums round alike.
        order = np.lexsort([*reversed(predicted.values()), truth, image]) if whole else slice(None)
        models = {name: Outputs(pred[order]) for name, pred in predicted.items()}
        return Batch(truth[order], models, counts=pixels[order], by=by or None, masks=masks, distinct=whole, **beside)

    def _for_each_image(self, column: Any) -> Any:
        if are_masks(column):
            return None
        column = lone_column(column, "A column")
        return column if not isinstance(column, dict) and row_count(column) == self.shape[0] else None

    def _pixels(self, options: Options) -> Batch:
        """The flat batch that the host would have made of the whole input."""
        sizes = np.full(self.shape[0], np.prod(self.shape[1:]))
        truth, predicted, masks = self._labels([to_host(x).reshape(-1) for x in self._codes], sizes, options)
        # With a lone channel, masks are taken as they are.
        shape = (self.shape[0], 1, *self.shape[1:])
        models = {name: Outputs(pred.reshape(shape)) for name, pred in predicted.items()}
        batch = replace(self.rest, truth=truth.reshape(shape), models=models)
        return replace(laid_flat(batch, replace(options, class_axis=1), streaming=True), masks=masks)

    def _labels(self, codes: Sequence[Array], sizes: Array, options: Options) -> tuple[Array, dict[str, Array], Masks]:
        """The labels that the codes stand for. The checks come in the host's order."""
        truth = _given_labels(self.truth, codes[0], options, "y_true")
        predicted, classes, decided = dict(zip(self.predicted, codes[1:], strict=True)), self.one_hot_classes, False
        for name, side in self.predicted.items():
            if not isinstance(side, Decided):
                predicted[name] = _given_labels(side, predicted[name], options, self.rest.called("y_pred", name))
        for name, side in self.predicted.items():
            if isinstance(side, Decided):
                own, what = options.for_model(name), self.rest.called(side.kind, name)
                classes, decided = channel_classes(truth, side.channels, own, what), True
                predicted[name] = side.labels(classes, own, what)[predicted[name]]
        stated = () if options.labels else tuple(label for label in classes if label not in options.ignore)
        return truth, predicted, Masks(sizes, stated, decided)


def _given_labels(side: Numbers | OneHot, codes: Array, options: Options, what: str) -> Array:
    if isinstance(side, OneHot):
        return side.labels(options, what)[codes]
    side.check(options, what)
    return codes
