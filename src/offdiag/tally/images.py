"""Counts the cells of each image in masks, without making a column as long as the pixels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from offdiag.arrays import Array, offsets_of
from offdiag.inputs.coding import encode_integers
from offdiag.kernels import COMPILED, kernel
from offdiag.kernels.threads import row_blocks, spread_out
from offdiag.tally.cells import count_cells
from offdiag.tally.pairs import MOST_DENSE_BITS, MOST_ROWS
from offdiag.tally.ranges import Range, likely_ranges
from offdiag.tally.table import number_rows

# Without the compiled kernel, a call for each smaller image would cost more than its pixels do.
PIXELS_WORTH_A_CALL = 4096
PIXELS_A_BLOCK = 1 << 18
PIXELS_A_PART = 1 << 22
# The dense table is searched after each image, so it may have at most this many cells for each pixel of one.
MOST_CELLS_A_PIXEL = 64
# The kernel lists about this many cells at a time.
CELLS_A_CALL = 1 << 17
# Masks that are not in the kernel's form are converted about this many pixels at a time.
PIXELS_TO_CONVERT = 1 << 20


def cells_by_image(sides: Sequence[Array], sizes: Array) -> list[Array]:
    """The image, each side's label and the pixels of each non-empty cell. The sides are flat masks of integers."""
    pixels = len(sides[0]) // len(sizes)
    if len(sides) == 2 and sizes.max() <= MOST_ROWS and (COMPILED or pixels >= PIXELS_WORTH_A_CALL):
        for [span] in likely_ranges([sides]):
            if span.bits > MOST_DENSE_BITS or 4**span.bits > MOST_CELLS_A_PIXEL * pixels:
                break
            if (cells := _dense(sides[0], sides[1], sizes, span)) is not None:
                return cells
    return _by_blocks(sides, sizes)


def _dense(truth: Array, pred: Array, sizes: Array, span: Range) -> list[Array] | None:
    sizes = sizes.astype(np.int64)
    starts, filled = offsets_of(sizes), np.empty(len(sizes), np.int64)
    ready = all(side.dtype == span.kind and side.flags.c_contiguous for side in (truth, pred))
    images_a_call = len(sizes) if ready else max(1, PIXELS_TO_CONVERT * len(sizes) // len(truth))
    room = CELLS_A_CALL + min(4**span.bits, int(sizes.max()))

    def count_part(part: slice) -> list[tuple[Array, Array]] | None:
        first, last, found = part.start, min(part.stop, len(sizes)), []
        cells, pixels = np.empty(room, np.int32), np.empty(room, np.int64)
        while first < last:
            images = slice(first, min(first + images_a_call, last))
            true, said = (span.words(side[starts[first] : starts[images.stop]]) for side in (truth, pred))
            done = kernel.count_images(
                true, said, sizes[images], span.low_word, span.bits, cells, pixels, filled[images]
            )
            if done < 0:
                return None
            listed = filled[first : first + done].sum()
            found.append((cells[:listed].copy(), pixels[:listed].copy()))
            first += done
        return found

    parts = spread_out(count_part, row_blocks(len(sizes), len(truth) // len(sizes), PIXELS_A_PART), len(truth))
    if None in parts:
        return None
    cells, pixels = map(np.concatenate, zip(*(found for part in parts for found in part or ()), strict=True))
    true, said = span.restored(cells >> span.bits), span.restored(cells & ((1 << span.bits) - 1))
    return [np.arange(len(sizes)).repeat(filled), true, said, pixels]


def _by_blocks(sides: Sequence[Array], sizes: Array) -> list[Array]:
    """For several models, and for labels that are too far apart for a dense table."""
    starts = offsets_of(sizes)

    def count_block(block: slice) -> list[Array]:
        own = slice(starts[block.start], starts[min(block.stop, len(sizes))])
        images, *cells = _cells([side[own] for side in sides], sizes[block])
        return [images + block.start, *cells]

    blocks = row_blocks(len(sizes), len(sides[0]) // len(sizes), PIXELS_A_BLOCK)
    parts = spread_out(count_block, blocks, len(sides[0]))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _cells(sides: list[Array], sizes: Array) -> list[Array]:
    # One image may be a whole volume, so its number is not written out for each pixel.
    images = np.broadcast_to(np.int32(0), sizes[0]) if len(sizes) == 1 else np.arange(len(sizes)).repeat(sizes)
    if (cells := count_cells([images, *sides], None, None)) is not None:
        return [*cells.keys.values(), cells.count]
    groups, examples = number_rows([images, *(encode_integers(side).codes for side in sides)])
    return [*(column[examples] for column in (images, *sides)), np.bincount(groups)]
