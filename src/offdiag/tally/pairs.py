"""Counts the distinct pairs of two integer columns, reading each once."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.kernels import COMPILED, kernel
from offdiag.kernels.threads import row_blocks, spread_out, thread_count
from offdiag.tally.ranges import Range, likely_ranges

WORTH_A_KERNEL = 2048
SMALL_TABLE_BITS = 7
MOST_DENSE_BITS = 11
MOST_SPARSE_CLASSES = 1 << 26
# The kernels count in 32 bits, so longer columns go through in parts.
MOST_ROWS = 2**32 - 1
BLOCK = 1 << 16
ROWS_FOR_A_THREAD = 1_000_000

Pairs = tuple[Array, Array, Array]


def count_pairs(first: Array, second: Array) -> Pairs | None:
    """The distinct pairs and their counts; None where the values are too few or too far apart to gain."""
    if len(first) < WORTH_A_KERNEL or np.promote_types(first.dtype, second.dtype).kind not in "iub":
        return None
    if len(first) > MOST_ROWS:
        head = count_pairs(first[:MOST_ROWS], second[:MOST_ROWS])
        tail = count_pairs(first[MOST_ROWS:], second[MOST_ROWS:])
        return head and tail and _summed(*(np.concatenate(parts) for parts in zip(head, tail, strict=True)))
    for [span] in likely_ranges([[first, second]]):
        if span.bits <= MOST_DENSE_BITS and 4**span.bits <= 8 * len(first):
            counted = _dense(first, second, span)
        elif span.high - span.low < min(MOST_SPARSE_CLASSES, 8 * len(first)):
            counted = _sparse(first, second, span)
        else:
            return None
        if counted is not None:
            return span.restored(counted[0]), span.restored(counted[1]), counted[2]
    return None


def _summed(first: Array, second: Array, counts: Array) -> Pairs:
    order = np.lexsort((second, first))
    starts = np.union1d(run_starts(first[order]), run_starts(second[order]))
    return first[order[starts]], second[order[starts]], np.add.reduceat(counts[order], starts)


def _blocks(first: Array, second: Array, span: Range, rows: int) -> Iterator[tuple[Array, Array]]:
    """The columns as contiguous unsigned words. Any conversion is done a block at a time."""
    for start in range(0, len(first), rows):
        yield span.words(first[start : start + rows]), span.words(second[start : start + rows])


def _dense(first: Array, second: Array, span: Range) -> Pairs | None:
    ready, bits = COMPILED and all(x.dtype == span.kind and x.flags.c_contiguous for x in (first, second)), span.bits

    def count(part: slice) -> Array | None:
        table = np.zeros(4**bits, np.uint32)
        blocks = _blocks(first[part], second[part], span, len(first) if ready else max(BLOCK, len(table)))
        return table if all(kernel.count_dense(*x, span.low_word, bits, table) for x in blocks) else None

    # Small tables cost nothing to add up, so there are more parts, and a thread that starts late takes fewer.
    most_parts = thread_count() * (4 if bits <= SMALL_TABLE_BITS else 1) if len(first) >= ROWS_FOR_A_THREAD else 1
    parts = min(most_parts, max(1, len(first) // ROWS_FOR_A_THREAD))
    tables = spread_out(count, row_blocks(len(first), elements=-(-len(first) // parts)), len(first))
    if len(fitted := [table for table in tables if table is not None]) < len(tables):
        return None
    table: Array = reduce(operator.iadd, fitted)
    cells = (table != 0).nonzero()[0]
    counts, rows = table.take(cells).astype(np.int64), cells >> bits
    cells &= (1 << bits) - 1
    return rows, cells, counts


def _sparse(first: Array, second: Array, span: Range) -> Pairs | None:
    """Most rows are right, so the diagonal is counted in place and only the errors are sorted."""
    diagonal, errors, found = np.zeros(1 << span.bits, np.uint32), np.empty(len(first), np.int64), 0
    for block in _blocks(first, second, span, 16 * BLOCK):
        more = kernel.split_errors(*block, span.low_word, diagonal, errors[found:])
        if more < 0:
            return None
        found += more
    errors = errors[:found]
    errors.sort()
    starts, hits = run_starts(errors), (diagonal != 0).nonzero()[0]
    cells = errors[starts]
    counts = np.concatenate([diagonal[hits], np.diff(starts, append=found)])
    return np.concatenate([hits, cells >> 32]), np.concatenate([hits, cells & 0xFFFFFFFF]), counts
