"""Dask data frames, on whichever scheduler the user has set up.

Narwhals is dropping its own support for Dask, so it is run on each pandas partition instead.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import dask
import narwhals as nw
import pandas as pd
from dask.dataframe.dispatch import concat

from offdiag.arrays import object_array
from offdiag.inputs.containers import is_row
from offdiag.inputs.label_sets import holds_sets
from offdiag.read import cells
from offdiag.read.engines.group_by import group_rows, regroup, storage_of
from offdiag.read.source import Chunk, Column, Count, FrameSource, Grouping, Merger, position

PARTS_A_MERGE = 8


class Dask(FrameSource):
    engine = "Dask"
    remote = True

    def __init__(self, data: Any) -> None:
        self._data = data
        empty = data._meta.set_axis([f"c{at}" for at in range(len(data.columns))], axis=1)
        kinds = nw.from_native(empty, eager_only=True).schema.values()
        # Only its values show what a column of Python objects holds, and they may be long lists.
        storages = (
            "list" if dtype == "object" else storage_of(kind) for dtype, kind in zip(empty.dtypes, kinds, strict=True)
        )
        super().__init__(zip(data.columns, storages, strict=True))

    def _select(self, aliases: Sequence[str]) -> Any:
        keys = {alias: self._data.columns[position(alias)] for alias in aliases}
        narrow = self._data[list(dict.fromkeys(keys.values()))]
        return narrow.map_partitions(partial(_aliased, keys), meta=_aliased(keys, narrow._meta), enforce_metadata=False)

    def grouped(self, grouping: Grouping) -> Chunk:
        frame = self._select(grouping.aliases)
        return dict(_reduced(frame, partial(_group_rows, grouping), partial(_group_groups, grouping)).items())

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        for partition in self._select(aliases).to_delayed():
            yield from _chunks_of(partition.compute(), rows)

    def head(self, aliases: Sequence[str], rows: int) -> Chunk:
        return self._first_rows(self._select(aliases), rows)

    def first(self, column: Column) -> str:
        alias = self.alias(column, "shown")
        return "".join(map(cells.as_text, self._first_rows(self._select([alias]).dropna(), 1)[alias]))

    def _first_rows(self, frame: Any, rows: int) -> Chunk:
        """Of the first partition that has any."""
        heads = (dask.delayed(pd.DataFrame.head)(partition, rows).compute() for partition in frame.to_delayed())
        return dict(next(filter(len, heads), frame._meta).items())

    def has_more_than(self, rows: int) -> bool:
        return len(self._data) > rows

    def faulty_ids(self, alias: str, most: int) -> Any:
        ids = self._select([alias])
        ids = ids.map_partitions(partial(_with_hashable, [alias]), meta=ids._meta, enforce_metadata=False)
        return _reduced(ids.shuffle(alias), partial(_faulty, most), concat).head(most)[alias]

    def fold(
        self, aliases: Sequence[str], rows: int | None, counter: Callable[[Chunk], Count], merged: Merger[Count]
    ) -> Count:
        total: Count = _reduced(self._select(aliases), partial(_count_partition, counter, merged, rows), merged)
        return total


def _aliased(keys: dict[str, Any], partition: Any) -> Any:
    return partition[list(keys.values())].set_axis(list(keys), axis=1)


def _reduced(frame: Any, each: Callable[[Any], Any], merged: Callable[[list[Any]], Any]) -> Any:
    """Summarise every partition and merge the summaries on the workers, a few at a time."""
    step = dask.delayed(each)
    parts = [step(partition) for partition in frame.to_delayed()]
    step = dask.delayed(merged)
    while len(parts) > 1:
        parts = [step(parts[at : at + PARTS_A_MERGE]) for at in range(0, len(parts), PARTS_A_MERGE)]
    return parts[0].compute()


def _chunks_of(partition: Any, rows: int | None) -> Generator[Chunk]:
    step = rows or max(len(partition), 1)
    return (dict(partition.iloc[start : start + step].items()) for start in range(0, len(partition), step))


def _count_partition(
    counter: Callable[[Chunk], Count], merged: Merger[Count], rows: int | None, partition: Any
) -> Count:
    return merged(map(counter, _chunks_of(partition, rows)))


def _faulty(most: int, ids: Any) -> Any:
    """Equal ids have been brought into one partition."""
    return ids[ids.duplicated() | ids.isna().any(axis=1)].drop_duplicates().head(most)


def _group_rows(grouping: Grouping, partition: Any) -> Any:
    return group_rows(_with_hashable(grouping.keys, partition).reset_index(drop=True), grouping).to_native()


def _with_hashable(names: Sequence[str], partition: Any) -> Any:
    return partition.assign(**{name: _hashable(partition[name]) for name in names})


def _group_groups(grouping: Grouping, parts: list[Any]) -> Any:
    # Dask's concat unites the categories of partitions, where that of pandas would drop them.
    groups = concat(parts, ignore_index=True)
    # It lists them as they come, which would pass for an order that somebody chose.
    for name in (name for name in grouping.keys if all(_has_sorted_categories(part[name]) for part in parts)):
        groups[name] = groups[name].cat.reorder_categories(groups[name].cat.categories.sort_values())
    return regroup(nw.from_native(groups).lazy(), grouping).to_native()


def _has_sorted_categories(column: Any) -> bool:
    return column.dtype == "category" and not column.cat.ordered and column.cat.categories.is_monotonic_increasing


def _hashable(column: Any) -> Any:
    """Lists as tuples and sets as frozensets, which pandas can group by."""
    if not holds_sets(column):
        return column.array
    rows = [(frozenset if isinstance(x, set | frozenset) else tuple)(x) if is_row(x) else None for x in column]
    return object_array(rows)
