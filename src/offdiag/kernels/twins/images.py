"""Counting the pixels of each image."""

from __future__ import annotations

import numpy as np

from offdiag.arrays import Array
from offdiag.kernels.twins.counting import count_dense

PIXELS_A_BLOCK = 1 << 20


def count_images(
    truth: Array, pred: Array, sizes: Array, low: int, bits: int, cells: Array, pixels: Array, filled: Array
) -> int:
    """List each image's non-empty cells in order, as `count_dense` numbers them, and the pixels of each.

    `filled` gets the number of cells of each image. Gives how many images were counted before the room in `cells`
    might have run out, or -1 if a label is out of range.
    """
    start = found = 0
    for image, size in enumerate(sizes.tolist()):
        if found + min(size, 4**bits) >= len(cells):
            return image
        table = np.zeros(4**bits, np.uint32)
        for first in range(start, start + size, PIXELS_A_BLOCK):
            block = slice(first, min(first + PIXELS_A_BLOCK, start + size))
            if not count_dense(truth[block], pred[block], low, bits, table):
                return -1
        own = (table != 0).nonzero()[0]
        cells[found : found + len(own)], pixels[found : found + len(own)], filled[image] = own, table[own], len(own)
        start, found = start + size, found + len(own)
    return len(sizes)
