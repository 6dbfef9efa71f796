"""Parts a state into its slices. There may be very many, so nothing here passes over all the counts for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from offdiag.arrays import Array, Label, offsets_of, sum_by
from offdiag.inputs.layout import Layout, slice_key
from offdiag.inputs.spelling import natural_key
from offdiag.lazy import cached_property
from offdiag.tally.classes import agreed_order
from offdiag.tally.on_demand import OnDemand
from offdiag.tally.sample import Sample
from offdiag.tally.state import ROWS, State
from offdiag.tally.table import Table, number_rows

# Where a subtraction leaves less than this share of a sum, too much of what is left is rounding.
LEAST_LEFT = 1e-6


def sliced_by(state: State, columns: Sequence[int]) -> State:
    """The state that counting would have given with only these columns of `by`, in this order."""
    assert state.layout is not None
    renamed = {slice_key(old): slice_key(new) for new, old in enumerate(columns)}

    def kept(arrays: Mapping[str, Array]) -> dict[str, Array]:
        return {renamed.get(key, key): x for key, x in arrays.items() if key in renamed or not key.startswith("by.")}

    tables = {name: Table(kept(table.keys), table.values) for name, table in state.tables.items()}
    return replace(
        state,
        layout=replace(state.layout, by=tuple(state.layout.by[at] for at in columns)),
        vocab=kept(state.vocab),
        tables={name: table if name == ROWS else table.grouped() for name, table in tables.items()},
        slice_orders=frozenset((columns.index(at), order) for at, order in state.slice_orders if at in columns),
    )


def _ranks(state: State, column: int) -> Array:
    """Where each value of a column of `by` is shown, by its code. A missing value, whose code is -1, comes last."""
    values = state.vocab[slice_key(column)]
    categories = agreed_order(frozenset(order for at, order in state.slice_orders if at == column))
    ranks = np.arange(len(values) + 1)
    if categories or values.dtype == object:
        places: dict[Label, int] = {value: place for place, value in enumerate(categories)}
        keys = [(places.get(x, len(places)), natural_key(x)) for x in values.tolist()]
        ranks[sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
    return ranks


class Slices(Mapping[Any, State]):
    """The state of each slice, in natural order or a categorical's. A key is a value, or a tuple of several."""

    def __init__(self, state: State) -> None:
        assert state.layout is not None
        self._state = state
        self._columns = {slice_key(at): _ranks(state, at) for at in range(len(state.layout.by))}
        self._numbered: dict[str, tuple[Array, Array]] = {}
        self._sorted: dict[str, tuple[Array, Array]] = {}
        name = next(name for name in state.tables if name.startswith("cells"))
        columns = []
        for column in self._columns:
            values = [*state.vocab[column].tolist(), None]
            columns.append([values[code] for code in state.tables[name].keys[column][self._number(name)[1]].tolist()])
        keys = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        self._place_of = {key: place for place, key in enumerate(keys)}

    def _number(self, name: str) -> tuple[Array, Array]:
        """For each entry of a table, the place of its slice; and one entry of each slice."""
        if name not in self._numbered:
            keys = self._state.tables[name].keys
            self._numbered[name] = number_rows([ranks[keys[column]] for column, ranks in self._columns.items()])
        return self._numbered[name]

    def entries(self, name: str, key: Any) -> Array:
        """Where a slice lies in one table."""
        place = self._place_of[key]
        if name not in self._sorted:
            places = self._number(name)[0]
            order = np.argsort(places.astype(np.min_scalar_type(len(self))), kind="stable")
            self._sorted[name] = order, offsets_of(np.bincount(places))
        order, offsets = self._sorted[name]
        return order[offsets[place] : offsets[place + 1]]

    def __getitem__(self, key: Any) -> State:
        if len(self._layout.models) <= 2:
            return self._of({name: table.take(self.entries(name, key)) for name, table in self._unsliced.items()})
        if key not in self._place_of:
            raise KeyError(key)
        # Each of many models has slices of its own, which must not copy the tables and scores of all the others.
        return self._of(OnDemand(self._unsliced, lambda name: self._part_of(name, key)))

    def _part_of(self, name: str, key: Any) -> Table:
        table, entries = self._unsliced[name], self.entries(name, key)
        if name != ROWS:
            return table.take(entries)
        keys = OnDemand(table.keys, lambda column: table.keys[column][entries])
        return Table(keys, OnDemand(table.values, lambda column: table.values[column][entries]))

    @cached_property
    def _unsliced(self) -> dict[str, Table]:
        """The tables less the keys of `by`. Those are the same all through a slice, so its entries stay distinct."""
        return {
            name: Table({key: codes for key, codes in table.keys.items() if key not in self._columns}, table.values)
            for name, table in self._state.tables.items()
        }

    def without(self, key: Any) -> State:
        """The state of all the other rows."""
        tables = {}
        for name, table in self._state.tables.items():
            kept = np.ones(len(table), bool)
            kept[self.entries(name, key)] = False
            keys = {
                column: codes for column, codes in table.keys.items() if name != ROWS or column not in self._columns
            }
            tables[name] = Table(keys, table.values).take(kept)
        return self._of(tables)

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
            entries = self.entries(name, key)
            own = self._state.tables[name].take(entries)
            taken = {**own.values, "count": own.count}
            left = {x: column - sum_by(places[entries], taken[x], len(total)) for x, column in total.values.items()}
            kept = left["count"] > 0
            sums = [x for x, column in left.items() if column.dtype.kind == "f"]
            if any((kept & (left[x] < LEAST_LEFT * total.values[x])).any() for x in sums):
                return self.without(key)
            tables[name] = Table(total.keys, left).take(kept)
        return self._of(tables)

    def cells(self, whole: Sample) -> Table:
        """Every slice's cells as they were counted, with its place among the slices in the key "slice"."""
        cells = {name: table for name, table in self._unsliced.items() if name.startswith("cells")}

        def with_places(name: str) -> Table:
            return Table({"slice": self._number(name)[0], **cells[name].keys}, cells[name].values)

        tables = OnDemand(cells, with_places)
        return replace(whole, state=replace(self._state, tables=tables), counted={}).raw("cells")

    @cached_property
    def _layout(self) -> Layout:
        assert self._state.layout is not None
        return replace(self._state.layout, by=())

    def _of(self, tables: Mapping[str, Table]) -> State:
        return State(self._layout, self._state.vocab, tables, self._state.sets, orders=self._state.orders)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._place_of)

    def __len__(self) -> int:
        return len(self._place_of)
