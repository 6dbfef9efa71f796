"""Dask data frames, on whichever scheduler the user has set up.

Narwhals is dropping its own support for Dask, so it is run on each pandas partition instead.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import narwhals as nw
import pandas as pd
from dask.dataframe.dispatch import concat

from offdiag.arrays import object_array
from offdiag.errors import InputError, quoted
from offdiag.inputs.containers import is_row
from offdiag.inputs.label_sets import holds_sets
from offdiag.sources.engine import Columns, Counter, Engine, Grouping, gathered
from offdiag.sources.naming import aliases, label_fields, position
from offdiag.tally.state import State

PARTS_A_MERGE = 8
_ITEMS = r"""( *(['"\d-]|np\.|True|False).*)?"""
PRINTED_LIST = re.compile(rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\({_ITEMS}\)|set\(\)", re.DOTALL)


class Dask(Engine):
    name = "Dask"

    def select(self, data: Any, wanted: Sequence[str]) -> Any:
        frame = data[[data.columns[position(each)] for each in wanted]]
        frame.columns = list(wanted)
        return frame

    @property
    def schema(self) -> nw.Schema:
        return nw.Schema(nw.from_native(self.native._meta, eager_only=True).schema)

    def grouped(self, grouping: Grouping) -> Columns:
        groups = _reduced(self.native, partial(_group_rows, grouping), partial(_group_groups, grouping))
        for name in aliases(*label_fields(self.named)):
            _refuse_printed_lists(groups[name])
        return dict(groups.items())

    def first(self, column: str) -> Any:
        for partition in self.native[column].dropna().partitions:
            if len(found := partition.map_partitions(pd.Series.head, 1, meta=partition._meta).compute()):
                return found
        return []

    def faulty_ids(self, column: str, most: int) -> Any:
        return _reduced(self.native[[column]].shuffle(column), partial(_faulty, most), concat).head(most)[column]

    def fold(self, columns: Sequence[str], rows: int, counter: Counter) -> State:
        state: State = _reduced(self.native[list(columns)], partial(_count_partition, counter, rows), gathered)
        return state


def _reduced(frame: Any, each: Callable[[Any], Any], merged: Callable[[list[Any]], Any]) -> Any:
    """Summarise every partition and merge the summaries on the workers, a few at a time."""
    step = dask.delayed(each)
    parts = [step(partition) for partition in frame.to_delayed()]
    step = dask.delayed(merged)
    while len(parts) > 1:
        parts = [step(parts[at : at + PARTS_A_MERGE]) for at in range(0, len(parts), PARTS_A_MERGE)]
    return parts[0].compute()


def _count_partition(counter: Counter, rows: int, partition: Any) -> State:
    starts = range(0, len(partition), rows)
    return gathered(counter(dict(partition.iloc[at : at + rows].items())) for at in starts)


def _faulty(most: int, ids: Any) -> Any:
    """Equal ids have been brought into one partition."""
    return ids[ids.duplicated() | ids.isna().any(axis=1)].drop_duplicates().head(most)


def _group_rows(grouping: Grouping, partition: Any) -> Any:
    lists = {name: _hashable(column) for name, column in partition.items() if name in grouping.keys}
    return grouping.of_rows(nw.from_native(partition.assign(**lists).reset_index(drop=True)).lazy()).to_native()


def _group_groups(grouping: Grouping, parts: list[Any]) -> Any:
    # Dask's concat unites the categories of partitions, where that of pandas would drop them.
    return grouping.of_groups(nw.from_native(concat(parts, ignore_index=True)).lazy()).to_native()


def _hashable(column: Any) -> Any:
    """Lists as tuples and sets as frozensets, which pandas can group by."""
    if not holds_sets(column):
        return column.array
    rows = [(frozenset if isinstance(x, set | frozenset) else tuple)(x) if is_row(x) else None for x in column]
    return object_array(rows)


def _refuse_printed_lists(labels: Any) -> None:
    """By default Dask turns a column of Python lists into text, and each list would pass for one class."""
    if not isinstance(labels.dtype, pd.StringDtype):
        return
    texts = labels.dropna()
    if len(texts) and all(map(PRINTED_LIST.fullmatch, texts)):
        raise InputError(
            f"The labels are text such as {quoted(texts.iloc[0])}, which is what Dask makes of lists. Build the "
            f"frame after dask.config.set({{'dataframe.convert-string': False}}), or, if these are the names "
            f"of classes, make the column categorical."
        )
