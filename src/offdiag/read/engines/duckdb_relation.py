"""DuckDB relations, read with neither pandas nor Arrow, which need not be installed."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from typing import Any

from offdiag.arrays import Label
from offdiag.read.engines.group_by import Frame
from offdiag.read.engines.lazy import LazySource
from offdiag.read.source import Chunk, Column, FrameSource, position
from offdiag.read.workspace import CASTS, Workspace, as_lists, storage_of


class DuckDB(LazySource, FrameSource):
    engine = "DuckDB"

    def __init__(self, data: Any) -> None:
        # Positions in a join count its key twice, and those in a projection do not.
        self._data, self._types = data.project("*"), data.types
        super().__init__(zip(data.columns, map(storage_of, data.types), strict=True))

    def select(self, aliases: Sequence[str]) -> Any:
        casts = [CASTS.get(kind.id, "") for kind in self._types]
        return self._data.project(", ".join(f"#{position(x) + 1}{casts[position(x)]} AS {x}" for x in aliases))

    def collect(self, frame: Frame) -> Chunk:
        return as_lists(frame.to_native())

    def orders(self, column: Column) -> Iterable[tuple[Label, ...]]:
        kind = self._types[self.columns.index(column)]
        return [tuple(dict(kind.children)["values"])] if kind.id == "enum" else []

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        # A relation streams only through Arrow, so its rows go through a file.
        with Workspace() as space:
            path = space.new_file()
            self.select(aliases).write_parquet(str(path))
            spooled = f"read_parquet({space.path_literal(path)}, file_row_number = true, hive_partitioning = false)"
            yield from space.chunks(space.view(f"SELECT *, file_row_number AS rowid FROM {spooled}"), aliases, rows)
