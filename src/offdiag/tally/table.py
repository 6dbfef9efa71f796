"""The one shape that every kind of state has: integer key columns, and amounts that add."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from offdiag.arrays import Array, for_kernel, run_starts, sum_by
from offdiag.inputs.label_sets import LabelSets
from offdiag.kernels import kernel
from offdiag.lazy import cached_property
from offdiag.tally.pairs import count_pairs


@dataclass(frozen=True)
class Table:
    """Each entry stands for the rows that share its keys."""

    keys: Mapping[str, Array]
    # "count" (absent if every entry is one row), "weight" and "square" if weighted, and any others.
    values: Mapping[str, Array]

    def __len__(self) -> int:
        return len(next(iter(self.keys.values())))

    @cached_property
    def count(self) -> Array:
        """The rows behind each entry."""
        return self.values["count"] if "count" in self.values else np.ones(len(self), np.int64)

    @cached_property
    def total(self) -> int:
        return int(self.values["count"].sum()) if "count" in self.values else len(self)

    @property
    def weighted(self) -> bool:
        return "weight" in self.values

    @cached_property
    def mass(self) -> Array:
        """What each entry counts for in a metric: its weight, or else its rows."""
        if self.weighted:
            return self.values["weight"]
        return self.count.astype(np.float64) if "count" in self.values else np.ones(len(self))

    @property
    def square(self) -> Array:
        return self.values["square"] if self.weighted else self.mass

    @property
    def amounts(self) -> dict[str, Array]:
        """The values that say how many rows there are and what they weigh."""
        return {name: column for name, column in self.values.items() if name in ("count", "weight", "square")}

    def occurring(self, key: str, size: int) -> Array:
        """Whether each of so many codes occurs in a key. Negative codes count from the end."""
        if (key, size) not in self._occurring:
            self._occurring[key, size] = kernel.occurring(for_kernel(self.keys[key]), size)
        return self._occurring[key, size]

    @cached_property
    def _occurring(self) -> dict[tuple[str, int], Array]:
        return {}

    def partition(self, key: str) -> Partition:
        """The entries divided by one key."""
        if key not in self._partitions:
            self._partitions[key] = Partition.of(self.keys[key])
        return self._partitions[key]

    @cached_property
    def _partitions(self) -> dict[str, Partition]:
        return {}

    def take(self, entries: Array | slice) -> Table:
        return Table(
            {name: column[entries] for name, column in self.keys.items()},
            {name: column[entries] for name, column in self.values.items()},
        )

    def scaled(self, factors: Array) -> Table:
        """With each row's weight multiplied by its entry's factor."""
        return Table(self.keys, {**self.values, "weight": self.mass * factors, "square": self.square * factors**2})

    def grouped(self, names: Iterable[str] | None = None) -> Table:
        """One entry for each distinct combination of the named keys."""
        keys = {name: self.keys[name] for name in (self.keys if names is None else names)}
        if len(keys) == 2 and not self.values and (pairs := count_pairs(*keys.values())):
            return Table(dict(zip(keys, pairs[:2], strict=True)), {"count": pairs[2]})
        groups, examples = number_rows(list(keys.values()))
        sums = {name: sum_by(groups, column, len(examples)) for name, column in self.values.items()}
        if "count" not in sums:
            sums["count"] = np.bincount(groups, minlength=len(examples))
        return Table({name: column[examples] for name, column in keys.items()}, sums)


@dataclass(frozen=True, eq=False)
class Partition:
    """A table's entries in groups, such as clusters, which are numbered from 0 in the order of their codes."""

    # For each entry, its group; and for each group, one of its entries.
    group: Array
    example: Array
    # Whether the entries come group by group. Each example is then its group's first entry.
    in_order: bool

    @classmethod
    def of(cls, codes: Array) -> Partition:
        if not len(codes) or (codes[1:] < codes[:-1]).any():
            return cls(*number_rows([codes]), in_order=False)
        starts = run_starts(codes)
        numbered = codes.dtype == np.intp and codes[0] == 0 and codes[-1] == len(starts) - 1
        group = codes if numbered else np.arange(len(starts)).repeat(np.diff(starts, append=len(codes)))
        return cls(group, starts, in_order=True)

    def __len__(self) -> int:
        return len(self.example)

    def sums(self, amounts: Array) -> Array:
        """Each group's total, as a float."""
        if self.in_order:
            return np.add.reduceat(amounts, self.example).astype(float, copy=False)
        return np.bincount(self.group, amounts, len(self))


def stacked(tables: Sequence[Table]) -> Table:
    """The entries of several tables with the same columns."""
    if len(tables) == 1:
        return tables[0]
    values = {
        name: np.concatenate([table.count if name == "count" else table.values[name] for table in tables])
        for name in dict.fromkeys(name for table in tables for name in table.values)
    }
    return Table({name: np.concatenate([table.keys[name] for table in tables]) for name in tables[0].keys}, values)


def number_rows(columns: Sequence[Array]) -> tuple[Array, Array]:
    """Number the distinct rows of integer columns, in sorted order. Also gives one example row of each."""
    if not len(columns[0]):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    packed, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        low = int(column.min())
        span = int(column.max()) - low + 1
        if size * span >= 2**62:
            packed, examples = _number(packed, size)
            size = len(examples)
        if size > 1:
            packed *= span
        packed += column
        if low:
            packed -= low
        size *= span
    return _number(packed, size)


def _number(packed: Array, size: int) -> tuple[Array, Array]:
    rows = len(packed)
    if size <= max(4 * rows, 4096):
        example = np.full(size, -1)
        example[packed] = np.arange(rows)
        occupied = example >= 0
        return (packed if occupied.all() else (occupied.cumsum() - 1).take(packed)), example[occupied]
    if size * rows < 2**62:
        # Sorting the values with their positions packed in is several times faster than argsort.
        bits = (rows - 1).bit_length()
        ordered = packed << bits
        ordered |= np.arange(rows)
        ordered.sort()
        order = ordered & ((1 << bits) - 1)
        ordered >>= bits
    else:
        order = packed.argsort()
        ordered = packed[order]
    starts = run_starts(ordered)
    groups, begins = np.empty(rows, np.intp), np.zeros(rows, np.intp)
    begins[starts[1:]] = 1
    groups[order] = begins.cumsum(out=begins)
    return groups, order[starts]


def distinct_sets(sets: LabelSets) -> tuple[Array, LabelSets]:
    """Each set's number among the distinct ones, and those. The numbering does not depend on the order."""
    if sets.unknown is not None:
        numbers, firsts = number_rows([distinct_sets(replace(sets, unknown=None))[0], distinct_sets(sets.unknown)[0]])
        return numbers, sets.take(firsts)
    numbers = np.empty(len(sets), np.intp)
    by_size = np.argsort(sets.sizes, kind="stable")
    examples, found = [], 0
    for chosen in np.split(by_size, run_starts(sets.sizes[by_size])[1:]):
        starts, size = sets.offsets[chosen], int(sets.sizes[chosen[0]])
        groups, firsts = number_rows([sets.members[starts + at] for at in range(size)] or [np.zeros_like(chosen)])
        numbers[chosen] = groups + found
        examples.append(chosen[firsts])
        found += len(firsts)
    return numbers, sets.take(np.concatenate(examples))
