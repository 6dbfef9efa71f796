"""Reduces scores and one-hot masks to one code for each pixel, without waiting for the device.

The device decides nothing else. The host's own functions say what each code means and what is refused, from a few
pixels that stand for the rest.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from offdiag.arrays import Array, Label
from offdiag.errors import RowError
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.mask_scores import SCORES_A_BLOCK, decided
from offdiag.inputs.masks import labelled
from offdiag.inputs.options import Options
from offdiag.inputs.scores import sum_tolerance
from offdiag.kernels.threads import row_blocks
from offdiag.read.device.tensors import to_host, widened

# From this many values on, `looks_like_probabilities` no longer asks how many there are.
ENOUGH_VALUES = 50


@dataclass(frozen=True)
class OneHot:
    """A pixel's code is its channel. The next three codes are for no class, several, and a value other than 0 or 1."""

    codes: Any
    shape: tuple[int, ...]
    axis: int

    @classmethod
    def of(cls, masks: Any, axis: int) -> OneHot:
        channels, by_channel = masks.shape[axis], _by_channel(masks, axis)
        hot = by_channel == 1
        named = hot.sum(1, dtype=torch.int32)
        codes = _narrowed(hot.view(torch.uint8).argmax(1), channels + 2)
        faults = (named == 0, named > 1, ~(hot | (by_channel == 0)).all(1))
        for code, pixels in enumerate(faults, channels):
            codes.masked_fill_(pixels, code)
        return cls(codes, tuple(masks.shape), axis)

    def labels(self, options: Options, what: str) -> Array:
        """The label of each code. Raises what the host would raise for the whole masks."""
        channels, worst = self.shape[self.axis], to_host(self.codes.amax(1))
        if len(faults := worst[worst > channels]):
            pixel = np.full(channels, 1 if faults[0] == channels + 1 else 2, np.uint8)
            along_axis = pixel.reshape(-1, *[1] * (len(self.shape) - self.axis - 1))
            labelled(np.broadcast_to(along_axis, self.shape), self.axis, what, options)
        # One pixel of each class, and one of none if there are such.
        pixels = np.eye(channels + int(worst.max() == channels), channels, dtype=np.uint8)
        row = np.expand_dims(pixels, tuple(range(len(self.shape) - 2)))
        return labelled(np.moveaxis(row, -1, self.axis), self.axis, what, options).reshape(-1)


@dataclass(frozen=True)
class Decided:
    """A pixel's code is its best channel, or for a lone channel whether it reaches the cut. The next code is NaN."""

    codes: Any
    kind: ScoreKind
    # For each image, the places and the scores of the pixels that would show any fault in it.
    places: Any
    witnesses: Any

    @classmethod
    def of(cls, scores: Any, axis: int, kind: ScoreKind, threshold: float | None) -> Decided:
        scores = _by_channel(scores, axis)
        channels = scores.shape[1]
        if channels == 1:
            peak = widened(scores[:, 0])
            best = peak >= (threshold if threshold is not None else 0.5 if kind == "proba" else 0.0)
        else:
            # Like NumPy, this takes the first of equal scores, and gives NaN if any score is NaN.
            peak, best = scores.max(1)
        gaps = peak.isnan()
        codes = _narrowed(best, channels + 1).masked_fill_(gaps, max(channels, 2))
        places = torch.stack([_first(gaps), *_telling_pixels(scores, peak, kind)], 1)
        return cls(codes, kind, places, scores.gather(2, places[:, None].expand(-1, channels, -1)))

    @property
    def channels(self) -> int:
        return int(self.witnesses.shape[1])

    def labels(self, classes: tuple[Label, ...], options: Options, what: str) -> Array:
        """The label of each code. Raises what the host would raise for all the scores."""
        witnesses = to_host(self.witnesses).swapaxes(1, 2)
        self._check(witnesses, classes, options, what)
        pixels = np.eye(self.channels)
        if self.channels == 1:
            pixels, options = np.array([[-1.0], [1.0]]), replace(options, threshold=0.0)
        if np.isnan(witnesses).any():
            pixels = np.vstack([pixels, np.full(self.channels, np.nan)])
        return decided([pixels[None]], "scores", classes, options, what)

    def _check(self, witnesses: Array, classes: tuple[Label, ...], options: Options, what: str) -> None:
        places, (images, pixels) = to_host(self.places), self.codes.shape
        # The host judges a block of images at a time, and counts rows from the block's start.
        for block in row_blocks(images, pixels * self.channels, SCORES_A_BLOCK):
            own = places[block]
            rows, first = np.unique(own + pixels * np.arange(len(own))[:, None], return_index=True)
            size = min(len(own) * pixels, max(len(rows), ENOUGH_VALUES))
            sample = np.resize(witnesses[block].reshape(-1, self.channels)[first], (size, self.channels))
            try:
                decided([sample[None]], self.kind, classes, options, what)
            except RowError as error:
                raise RowError(error.column, error.problem, rows[error.row], error.remedy, error.aside) from None


def _telling_pixels(scores: Any, peak: Any, kind: ScoreKind) -> list[Any]:
    """For each check on this kind of score, the pixel of each image that decides it."""
    channels = scores.shape[1]
    if kind == "logits":
        return [_first(peak.isinf())] if channels > 1 else [peak.argmin(1), peak.argmax(1), _first(peak.frac() != 0)]
    if kind != "proba":
        return []
    outside = _first(((scores < 0) | (scores > 1 + 1e-6)).any(1))
    if channels == 1:
        return [outside]
    error = (scores.sum(1, dtype=torch.promote_types(scores.dtype, torch.float32)) - 1).abs()
    return [outside, _first(error > sum_tolerance(channels)), error.argmax(1)]


def _by_channel(tensor: Any, axis: int) -> Any:
    """As (images, channels, pixels)."""
    return tensor.movedim(axis, 1).flatten(2)


def _first(flags: Any) -> Any:
    """Each image's first flagged pixel, or else its first pixel."""
    return flags.view(torch.uint8).argmax(1)


def _narrowed(codes: Any, largest: int) -> Any:
    return codes.to(torch.uint8 if largest < 256 else torch.int32)
