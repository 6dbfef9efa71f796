"""The range of an integer column, in the form that the counting kernels take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from offdiag.arrays import Array

SAMPLED_ROWS = 1024


@dataclass(frozen=True)
class Range:
    """The kernels see a value as an unsigned word, and count its offset from `low`, which must fit in `bits`."""

    kind: np.dtype
    low: int
    high: int

    @property
    def bits(self) -> int:
        return max(1, (self.high - self.low).bit_length())

    @property
    def low_word(self) -> int:
        return self.low % (1 << 8 * self.kind.itemsize)

    def words(self, column: Array) -> Array:
        """Copies the column only if it has another type, or gaps between its values."""
        column = np.ascontiguousarray(column, self.kind)
        return (column if column.flags.aligned else column.copy()).view(f"u{self.kind.itemsize}")

    def restored(self, offsets: Array) -> Array:
        """The values at these offsets. Unsigned words wrap around, which restores negative values too."""
        word = np.dtype(f"u{self.kind.itemsize}")
        words = offsets.view(word) if offsets.itemsize == word.itemsize else offsets.astype(word)
        return (words + word.type(self.low_word) if self.low else words).view(self.kind)


def likely_ranges(groups: Sequence[Sequence[Array]]) -> Iterator[list[Range]]:
    """A range for each group of columns: from a sample, and then, if that was too narrow, from all the rows.

    A sample nearly always shows the range, which saves a pass. The kernels say when it did not.
    """
    sampled = [sampled_range(columns) for columns in groups]
    yield sampled
    if (exact := [_range(columns) for columns in groups]) != sampled:
        yield exact


def sampled_range(columns: Sequence[Array]) -> Range:
    # An odd stride does not keep in step with the rows of an image, or with batches of the usual sizes.
    return _range([column[:: len(column) // SAMPLED_ROWS | 1].copy() for column in columns])


def _range(columns: Sequence[Array]) -> Range:
    low, high = min(int(column.min()) for column in columns), max(int(column.max()) for column in columns)
    # Starting at 0 costs little when the lowest value is near it, and a rare 0 then needs no second pass.
    low = 0 if 0 < low <= (high - low) // 4 else low
    return Range(np.result_type(*columns).newbyteorder("="), low, high)
