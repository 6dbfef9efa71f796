"""Answers about slices that take no separate pass over the counts for each one, since there may be many."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, sum_by
from offdiag.lazy import cached_property
from offdiag.tally.sample import Sample, Slices
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table, number_rows

# Where a subtraction leaves less than this share of a weight, too much of what is left is rounding.
LEAST_LEFT = 1e-6


class SliceTotals(Slices):
    def cells(self, whole: Sample) -> Table:
        """Every slice's cells as they were counted, with its place among the slices in the key "slice"."""
        tables = {}
        for name in (name for name in self._state.tables if name.startswith("cells")):
            table, entries = self._unsliced[name], [self._entries_of(name)[codes] for codes in self._codes.values()]
            places = np.empty(len(table), np.intp)
            places[np.concatenate(entries)] = np.repeat(np.arange(len(entries)), list(map(len, entries)))
            tables[name] = Table({"slice": places, **table.keys}, table.values)
        return replace(whole, state=replace(self._state, tables=tables), counted={}).raw("cells")

    @cached_property
    def _totals(self) -> dict[str, tuple[Table, Array]]:
        """Each table summed over the slices, and the place there of each of its entries."""
        return {name: (x.grouped(), number_rows(list(x.keys.values()))[0]) for name, x in self._unsliced.items()}

    def total_less(self, key: Any) -> State:
        """`without`, found where possible by taking the slice from the total."""
        if ROWS in self._state.tables:
            return self.without(key)
        tables = {}
        for name, (total, places) in self._totals.items():
            entries = self._entries_of(name)[self._codes[key]]
            own = self._state.tables[name].take(entries)
            taken = {**own.values, "count": own.count}
            left = {x: column - sum_by(places[entries], taken[x], len(total)) for x, column in total.values.items()}
            kept = left["count"] > 0
            if total.weighted and (kept & (left["square"] < LEAST_LEFT * total.square)).any():
                return self.without(key)
            tables[name] = Table(total.keys, left).take(kept)
        return self._of(tables)
