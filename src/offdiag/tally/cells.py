"""Counts rows by any number of integer keys, with their weights and repeat counts, reading each column once.

A row's cell is its keys packed side by side in one integer. The rows are cut into parts by their number alone,
and the parts are added in order, so a sum of weights does not depend on the threads.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from offdiag.arrays import Array, run_starts
from offdiag.inputs.weights import MOST_ROWS, WEIGHT_RANGE
from offdiag.kernels import kernel
from offdiag.kernels.threads import MOST_THREADS, row_blocks, spread_out, thread_count
from offdiag.tally.ranges import Range, likely_ranges
from offdiag.tally.table import Table, stacked

MOST_KEYS = 32
MOST_CELL_BITS = 63
# The dense tables of all the parts have at most this many cells between them.
MOST_DENSE_CELLS = 1 << 22
ROWS_FOR_A_PART = 1 << 19
# A column that is not in the kernels' form is converted this many rows at a time.
BLOCK = 1 << 18
# Sorted tables are cut into ranges of about this many entries, at cells found in a sample of one in SAMPLE_STEP.
ENTRIES_A_MERGE = 1 << 16
SAMPLE_STEP = 64
IN_ONE_PIECE: Final = ("C_CONTIGUOUS", "ALIGNED")


@dataclass(frozen=True)
class _Rows:
    columns: Sequence[Array]
    ranges: Sequence[Range]
    weights: Array | None
    counts: Array | None

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def amount_bits(self) -> int:
        """The last bit of a cell keeps apart the rows whose weight or count is 0."""
        return int(self.weights is not None or self.counts is not None)

    @property
    def cell_bits(self) -> int:
        return sum(own.bits for own in self.ranges) + self.amount_bits

    def blocks(self, part: slice) -> Iterator[_Block]:
        limits = (*WEIGHT_RANGE, MOST_ROWS // len(self))
        for start in range(part.start, stop := min(part.stop, len(self)), BLOCK):
            block = slice(start, min(start + BLOCK, stop))
            keys = [
                (own.words(column[block]), own.low_word, own.bits)
                for column, own in zip(self.columns, self.ranges, strict=True)
            ]
            weights = None if self.weights is None else np.require(self.weights[block], np.float64, IN_ONE_PIECE)
            yield keys, weights, None if self.counts is None else _whole(self.counts[block]), limits


# The arguments that both kernels start with.
_Block = tuple[list[tuple[Array, int, int]], Array | None, Array | None, tuple[float, float, int]]


def count_cells(columns: Sequence[Array], weights: Array | None, counts: Array | None) -> Table | None:
    """A table with a key for each column, named by its position, in the order of those keys.

    Rows that weigh nothing have entries of their own. None if some weight or count is not plainly valid,
    or if the keys are too many or too wide for one integer.
    """
    if len(columns) > MOST_KEYS:
        return None
    for ranges in likely_ranges([[column] for column in columns]):
        rows = _Rows(columns, ranges, weights, counts)
        if rows.cell_bits > MOST_CELL_BITS:
            return None
        is_dense = 1 << rows.cell_bits <= min(MOST_DENSE_CELLS, 4 * len(rows))
        if (table := _dense(rows) if is_dense else _sorted(rows)) is not None:
            return Table(_unpacked(table.keys["cell"], rows), table.values)
    return None


def _whole(counts: Array) -> Array:
    """As the kernels take them. One that is not a whole number becomes negative, which they refuse."""
    if counts.dtype.kind == "f":
        counts = counts.astype(np.float64)
        counts[(counts != np.floor(counts)) | (np.abs(counts) > MOST_ROWS)] = -1
    return np.require(counts, np.int64, IN_ONE_PIECE)


def _unpacked(cells: Array, rows: _Rows) -> dict[str, Array]:
    keys, shift = {}, rows.cell_bits
    for at, own in enumerate(rows.ranges):
        shift -= own.bits
        offsets = cells >> shift
        offsets &= (1 << own.bits) - 1
        keys[str(at)] = own.restored(offsets)
    return keys


def _dense(rows: _Rows) -> Table | None:
    size = 1 << rows.cell_bits

    def count_part(part: slice) -> list[Array] | None:
        seen = np.zeros(size, np.int64)
        totals = np.zeros(0 if rows.counts is None else size, np.int64)
        sums = np.zeros((0 if rows.weights is None else size, 2))
        fits = all(kernel.count_cells(*block, seen, totals, sums) for block in rows.blocks(part))
        return [seen, totals, sums] if fits else None

    parts = max(1, min(MOST_THREADS, MOST_DENSE_CELLS // size, len(rows) // max(ROWS_FOR_A_PART, 4 * size)))
    found = spread_out(count_part, row_blocks(len(rows), elements=-(-len(rows) // parts)), len(rows))
    if len(fitted := [tables for tables in found if tables is not None]) < len(found):
        return None
    seen, totals, sums = fitted[0]
    for more_seen, more_totals, more_sums in fitted[1:]:
        seen += more_seen
        totals += more_totals
        sums += more_sums
    cells = (seen != 0).nonzero()[0]
    values = {"count": (seen if rows.counts is None else totals)[cells]}
    if rows.weights is not None:
        values |= {"weight": sums[cells, 0], "square": sums[cells, 1]}
    return Table({"cell": cells}, values)


def _sorted(rows: _Rows) -> Table | None:
    """Each block is sorted and merged into the earlier ones, so memory follows the distinct cells."""
    parts, threads = row_blocks(len(rows), elements=BLOCK), thread_count()
    tables: list[Table] = []
    for start in range(0, len(parts), threads):
        own = parts[start : start + threads]
        for table in spread_out(lambda part: _sorted_block(next(rows.blocks(part))), own, len(rows)):
            if table is None:
                return None
            tables.append(table)
            # Merging only when the entries have grown several times over keeps the total work linear.
            if sum(map(len, tables[1:])) > 4 * max(len(tables[0]), BLOCK):
                tables = [_merged(tables)]
    return _merged(tables)


def _sorted_block(block: _Block) -> Table | None:
    keys, weights, counts, _ = block
    cells = np.empty(len(keys[0][0]), np.int64)
    if not kernel.pack_cells(*block, cells):
        return None
    if weights is None and counts is None:
        cells.sort()
        starts = run_starts(cells)
        return Table({"cell": cells[starts]}, {"count": np.diff(starts, append=len(cells))})
    values = {} if counts is None else {"count": counts}
    if weights is not None:
        mass = weights if counts is None else weights * counts
        values |= {"weight": mass, "square": mass * weights}
    return Table({"cell": cells}, values).grouped()


def _merged(tables: list[Table]) -> Table:
    """Sorted tables as one. They are merged a range of cells at a time, which keeps the working arrays small."""
    if len(tables) == 1:
        return tables[0]
    columns = [table.keys["cell"] for table in tables]
    sample = np.sort(np.concatenate([cells[::SAMPLE_STEP] for cells in columns]))
    step = max(1, ENTRIES_A_MERGE // SAMPLE_STEP)
    ends = [np.r_[0, cells.searchsorted(sample[step::step]), len(cells)] for cells in columns]

    def merge_range(at: int) -> Table:
        return stacked(
            [table.take(slice(*own[at : at + 2])) for table, own in zip(tables, ends, strict=True)]
        ).grouped()

    return stacked(spread_out(merge_range, range(len(ends[0]) - 1), sum(map(len, columns))))
