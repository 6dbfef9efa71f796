"""Turns the scores of masks into predicted masks a few images at a time, so that the scores need not be kept."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from offdiag.arrays import Array, Label
from offdiag.errors import InputError, listed, option
from offdiag.inputs.batch import ScoreKind
from offdiag.inputs.coding import NEGATIVE, encode, vocabulary
from offdiag.inputs.mask_shapes import Stacks, laid_end_to_end
from offdiag.inputs.options import Options
from offdiag.inputs.predictions import predict
from offdiag.inputs.scores import check_not_probabilities, check_sums, missing_rows, read_scores
from offdiag.kernels.threads import row_blocks

SCORES_A_BLOCK = 1 << 20


def channel_classes(truth: Array, channels: int, options: Options, what: str) -> tuple[Label, ...]:
    """Channel k speaks for class k, unless `labels` says otherwise. A lone channel decides between two classes."""
    if options.labels is not None:
        return options.labels
    classes = tuple(range(max(channels, 2)))
    numeric = truth.dtype.kind in "biuf"
    beyond = truth[(truth < 0) | (truth > classes[-1])] if numeric else truth
    if strays := set(encode(beyond, "y_true").values.tolist()) - {*classes, *options.ignore}:
        raise InputError(
            f"{what} speaks for the classes 0 to {classes[-1]}, but the true masks hold {listed(strays)}. Pass "
            f"{option('labels')} with the classes in the order of the channels, or {option('ignore')} for void pixels."
        )
    return classes


def kept_scores(
    scores: Stacks, truth: Array, options: Options, what: str
) -> tuple[Array | dict[Label, Array], tuple[Label, ...]]:
    """A row for each pixel, and the classes of the channels where they go by their numbers.

    A table's columns go to the classes that occur, in order. That would give a void value an absent class's channel.
    """
    channels = scores[0].shape[-1]
    rows = laid_end_to_end(scores, channels)
    if channels == 1 or options.labels is not None or truth.dtype.kind not in "biuf":
        return rows, ()
    classes = channel_classes(truth, channels, options, what)
    if set(classes) <= {*encode(truth, "y_true").values.tolist(), *options.ignore}:
        return rows, classes
    return dict(zip(classes, rows.T, strict=True)), classes


def decided(scores: Stacks, kind: ScoreKind, classes: tuple[Label, ...], options: Options, what: str) -> Array:
    """The class of each pixel, from scores with the classes last. It is missing where a score is."""
    return np.concatenate([_decided(block, kind, classes, options, what) for block in _blocks(scores)])


def _blocks(scores: Stacks) -> Iterator[Array]:
    for stack in scores:
        for block in row_blocks(len(stack), stack[0].size, SCORES_A_BLOCK):
            yield stack[block].reshape(-1, stack.shape[-1])


def _decided(block: Array, kind: ScoreKind, classes: tuple[Label, ...], options: Options, what: str) -> Array:
    scores = read_scores(block, kind, what)
    gaps = missing_rows(scores)
    if gaps is None:
        check_sums(scores)
    if kind == "logits" and scores.values.ndim == 1 and len(block) >= 20:
        # Probabilities that are cut at 0 would make every pixel foreground.
        check_not_probabilities(scores.values)
    own = replace(options, labels=classes)
    pred = predict(what, None, scores, classes, own, multilabel=False, streaming=True).pred
    values, codes = pred.values.tolist(), pred.codes  # type: ignore[union-attr]
    if len(values) == 1:
        others = [label for label in classes if label not in (*values, *options.ignore)]
        values, codes = [*values, *(others or classes)[:1]], (codes == NEGATIVE).view(np.int8)
    labels = vocabulary(values, "labels")
    if labels.dtype.kind == "i" and labels.min() >= 0:
        labels = labels.astype(np.min_scalar_type(labels.max()))
    if gaps is None:
        return labels[codes]
    blank = np.array(np.nan if labels.dtype.kind in "biu" else None)
    return np.where(gaps, blank, labels[codes])
