"""Counts the distinct pairs of two integer columns, reading each once."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.kernels import COMPILED, kernel
from offdiag.kernels.threads import row_blocks, spread_out, thread_count

WORTH_A_KERNEL = 2048
MOST_DENSE_BITS = 11
MOST_SPARSE_CLASSES = 1 << 26
# The kernels count in 32 bits, so longer columns go through in parts.
MOST_ROWS = 2**32 - 1
BLOCK = 1 << 16
ROWS_FOR_A_THREAD = 1_000_000

Pairs = tuple[Array, Array, Array]


def count_pairs(first: Array, second: Array) -> Pairs | None:
    """The distinct pairs and their counts; None where the values are too few or too far apart to gain."""
    kind = np.promote_types(first.dtype, second.dtype).newbyteorder("=")
    if len(first) < WORTH_A_KERNEL or kind.kind not in "iub":
        return None
    if len(first) > MOST_ROWS:
        head = count_pairs(first[:MOST_ROWS], second[:MOST_ROWS])
        tail = count_pairs(first[MOST_ROWS:], second[MOST_ROWS:])
        return head and tail and _summed(*(np.concatenate(parts) for parts in zip(head, tail, strict=True)))
    # A sample nearly always shows the range, which saves a pass. The kernels say when it did not.
    for stride in (max(1, len(first) // 1024) | 1, 1):
        samples = first[::stride], second[::stride]
        low, high = min(int(x.min()) for x in samples), max(int(x.max()) for x in samples)
        # Starting at 0 costs little when the lowest value is near it, and a rare 0 then needs no second pass.
        low = 0 if 0 < low <= (high - low) // 4 else low
        bits = max(1, (high - low).bit_length())
        if bits <= MOST_DENSE_BITS and 4**bits <= 8 * len(first):
            counted = _dense(first, second, kind, low, bits)
        elif high - low < min(MOST_SPARSE_CLASSES, 8 * len(first)):
            counted = _sparse(first, second, kind, low, 1 << bits)
        else:
            return None
        if counted is not None:
            # The kernels give offsets from `low`. Unsigned words wrap around, which restores negative labels too.
            word = np.dtype(f"u{kind.itemsize}")
            start = word.type(low % 256**kind.itemsize)
            rows, columns = (x.view(word) if x.itemsize == word.itemsize else x.astype(word) for x in counted[:2])
            return (rows + start).view(kind), (columns + start).view(kind), counted[2]
    return None


def _summed(first: Array, second: Array, counts: Array) -> Pairs:
    order = np.lexsort((second, first))
    starts = np.union1d(run_starts(first[order]), run_starts(second[order]))
    return first[order[starts]], second[order[starts]], np.add.reduceat(counts[order], starts)


def _blocks(first: Array, second: Array, kind: np.dtype, rows: int) -> Iterator[tuple[Array, Array]]:
    """The columns as contiguous unsigned words. Any conversion is done a block at a time."""
    word = f"u{kind.itemsize}"
    for start in range(0, len(first), rows):
        yield (
            np.ascontiguousarray(first[start : start + rows], kind).view(word),
            np.ascontiguousarray(second[start : start + rows], kind).view(word),
        )


def _dense(first: Array, second: Array, kind: np.dtype, low: int, bits: int) -> Pairs | None:
    ready = COMPILED and all(x.dtype == kind and x.flags.c_contiguous for x in (first, second))

    def count(part: slice) -> Array | None:
        table = np.zeros(4**bits, np.uint32)
        blocks = _blocks(first[part], second[part], kind, len(first) if ready else max(BLOCK, len(table)))
        return table if all(kernel.count_dense(*x, low % 256**kind.itemsize, bits, table) for x in blocks) else None

    threads = min(thread_count(), len(first) // ROWS_FOR_A_THREAD) if len(first) >= ROWS_FOR_A_THREAD else 1
    tables = spread_out(count, row_blocks(len(first), elements=-(-len(first) // threads)), len(first))
    if len(fitted := [table for table in tables if table is not None]) < len(tables):
        return None
    table: Array = reduce(operator.iadd, fitted)
    cells = (table != 0).nonzero()[0]
    return cells >> bits, cells & ((1 << bits) - 1), table[cells].astype(np.int64)


def _sparse(first: Array, second: Array, kind: np.dtype, low: int, size: int) -> Pairs | None:
    """Most rows are right, so the diagonal is counted in place and only the errors are sorted."""
    diagonal, errors, found = np.zeros(size, np.uint32), np.empty(len(first), np.int64), 0
    for block in _blocks(first, second, kind, 16 * BLOCK):
        more = kernel.split_errors(*block, low % 256**kind.itemsize, diagonal, errors[found:])
        if more < 0:
            return None
        found += more
    errors = errors[:found]
    errors.sort()
    starts, hits = run_starts(errors), (diagonal != 0).nonzero()[0]
    cells = errors[starts]
    counts = np.concatenate([diagonal[hits], np.diff(starts, append=found)])
    return np.concatenate([hits, cells >> 32]), np.concatenate([hits, cells & 0xFFFFFFFF]), counts
