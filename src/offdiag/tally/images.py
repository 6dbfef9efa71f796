"""Counts the cells of each image in two stacks of masks, without making a column as long as the pixels."""

from __future__ import annotations

import math

import numpy as np

from offdiag.arrays import Array
from offdiag.inputs.coding import encode_integers
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.tally.pairs import count_pairs
from offdiag.tally.table import Table

# Smaller images are counted several at a time, since a call for each would cost more than its pixels do.
PIXELS_WORTH_A_CALL = 4096
PIXELS_A_BLOCK = 1 << 16


def cells_by_image(truth: Array, pred: Array) -> list[Array]:
    """The image, the truth, the prediction and the pixels of each non-empty cell, for stacks of integers."""
    pixels = math.prod(truth.shape[1:])
    blocks = row_blocks(len(truth), pixels, pixels if pixels >= PIXELS_WORTH_A_CALL else PIXELS_A_BLOCK)

    def count_block(block: slice) -> tuple[Array, ...]:
        images, *cells = _cells(truth[block], pred[block])
        return images + block.start, *cells

    # Threads gain only where the kernel, and not Python, takes most of each call.
    parts = spread_out(count_block, blocks, truth.size if pixels >= PIXELS_A_BLOCK else 0)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _cells(truth: Array, pred: Array) -> tuple[Array, ...]:
    if len(truth) == 1 and (pairs := count_pairs(truth.reshape(-1), pred.reshape(-1))):
        return np.zeros(len(pairs[0]), np.intp), *pairs
    true, said = encode_integers(truth.reshape(-1)), encode_integers(pred.reshape(-1))
    images = np.arange(len(truth)).repeat(truth[0].size)
    cells = Table({"image": images, "truth": true.codes, "pred": said.codes}, {}).grouped()
    return cells.keys["image"], true.values[cells.keys["truth"]], said.values[cells.keys["pred"]], cells.count
