"""Columns in memory: a pandas or Polars frame, an Arrow table or a dict."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from offdiag.errors import InputError
from offdiag.inputs.containers import as_numbers, check_indexes, library_of, row_count, take_rows, unwrap
from offdiag.inputs.label_sets import holds_sets
from offdiag.read.source import Chunk, FrameSource, Grouping, Storage

_NUMBER_TYPES = ("int", "uint", "float", "bfloat", "halffloat", "double", "decimal")


class Memory(FrameSource):
    engine = "memory"

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self._values = {key: list(each) if isinstance(each, Iterator) else each for key, each in columns.items()}
        super().__init__((key, _storage(values)) for key, values in self._values.items())

    def _whole(self, aliases: Sequence[str]) -> Chunk:
        columns = {alias: self._values[self.column(alias).key] for alias in aliases}
        check_indexes({self.column(alias).name: values for alias, values in columns.items()})
        return columns

    def _unwrapped(self, aliases: Sequence[str]) -> Chunk:
        columns = {alias: _plain(values, self.column(alias).name) for alias, values in self._whole(aliases).items()}
        if len(set(map(row_count, columns.values()))) > 1:
            lengths = ", ".join(f"{self.column(x).name!r} has {row_count(own):,}" for x, own in columns.items())
            raise InputError(f"The columns of the data must pair up row by row, but {lengths}.")
        return columns

    def grouped(self, grouping: Grouping) -> Chunk:
        """Each row is a group of its own, since counting groups them faster than anything else could."""
        groups = self._unwrapped([*grouping.keys, *grouping.ranged])
        for alias in grouping.ranged:
            numbers = as_numbers(groups[alias], self.column(alias).name).astype(float)
            with np.errstate(invalid="ignore"):
                groups |= {f"{alias}_low": numbers, f"{alias}_high": numbers, f"{alias}_fraction": np.abs(numbers) % 1}
        return groups | {"rows": np.ones(row_count(groups), np.int64)}

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        if rows is None:
            yield self._whole(aliases)
            return
        columns = self._unwrapped(aliases)
        for start in range(0, row_count(columns), rows):
            yield take_rows(columns, slice(start, start + rows))

    def head(self, aliases: Sequence[str], rows: int) -> Chunk:
        # A dict may hold other things beside its columns.
        whole = {alias: self._values[self.column(alias).key] for alias in aliases}
        return {x: take_rows(_plain(own, x), slice(rows)) if _is_column(own) else [] for x, own in whole.items()}

    def has_more_than(self, rows: int) -> bool:
        return any(row_count(values) > rows for values in self._values.values() if _is_column(values))


def _plain(values: Any, name: str) -> Any:
    """Unwrapped, except that a column of structs stays one column."""
    return values if library_of(values) == "polars" else unwrap(values, name)


def _is_column(values: Any) -> bool:
    return hasattr(values, "__len__") and getattr(values, "ndim", 1) > 0 and not isinstance(values, str | Mapping)


def _storage(values: Any) -> Storage:
    if not _is_column(values) or isinstance(values, set | frozenset):
        return "typed"
    if isinstance(values, list | tuple | range):
        first = next((value for value in values if value is not None), None)
        return "list" if holds_sets([first]) else "number" if isinstance(first, int | float | np.number) else "typed"
    if getattr(values, "ndim", 1) > 1:
        return "list"
    kind = str(values.dtype if hasattr(values, "dtype") else getattr(values, "type", "")).lower()
    if kind.removeprefix("torch.").startswith(_NUMBER_TYPES) and not kind.startswith("interval"):
        return "number"
    return (
        "list" if "list" in kind or kind.startswith("array") or (kind == "object" and holds_sets(values)) else "typed"
    )
