"""Counts the cells of each image in two sets of masks, without making a column as long as the pixels."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array, offsets_of
from offdiag.inputs.coding import encode_integers
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.tally.pairs import count_pairs
from offdiag.tally.table import Table

# Smaller images are counted several at a time, since a call for each would cost more than its pixels do.
PIXELS_WORTH_A_CALL = 4096
PIXELS_A_BLOCK = 1 << 16


def cells_by_image(truth: Array, pred: Array, sizes: Array) -> list[Array]:
    """The image, the truth, the prediction and the pixels of each non-empty cell, for flat masks of integers."""
    pixels, starts = len(truth) // len(sizes), offsets_of(sizes)
    blocks = row_blocks(len(sizes), pixels or 1, pixels if pixels >= PIXELS_WORTH_A_CALL else PIXELS_A_BLOCK)

    def count_block(block: slice) -> tuple[Array, ...]:
        own = slice(starts[block.start], starts[min(block.stop, len(sizes))])
        images, *cells = _cells(truth[own], pred[own], sizes[block])
        return images + block.start, *cells

    # Threads gain only where the kernel, and not Python, takes most of each call.
    parts = spread_out(count_block, blocks, truth.size if pixels >= PIXELS_A_BLOCK else 0)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _cells(truth: Array, pred: Array, sizes: Array) -> tuple[Array, ...]:
    if len(sizes) == 1 and (pairs := count_pairs(truth, pred)):
        return np.zeros(len(pairs[0]), np.intp), *pairs
    true, said = encode_integers(truth), encode_integers(pred)
    images = np.arange(len(sizes)).repeat(sizes)
    cells = Table({"image": images, "truth": true.codes, "pred": said.codes}, {}).grouped()
    return cells.keys["image"], true.values[cells.keys["truth"]], said.values[cells.keys["pred"]], cells.count
