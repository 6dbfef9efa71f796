"""DuckDB relations, read with neither pandas nor Arrow, which need not be installed."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import duckdb
import numpy as np

from offdiag.arrays import Label
from offdiag.errors import InputError
from offdiag.inputs.coding import order_of
from offdiag.read.engines.group_by import Frame
from offdiag.read.engines.lazy import LazySource
from offdiag.read.source import Chunk, Column, FrameSource, position
from offdiag.read.workspace import CASTS, Workspace, as_lists, storage_of


class DuckDB(LazySource, FrameSource):
    engine = "DuckDB"

    def __init__(self, data: Any) -> None:
        # Positions in a join count its key twice, and those in a projection do not.
        with _query_errors():
            self._data, self._types = data.project("*"), data.types
        super().__init__(zip(data.columns, map(storage_of, data.types), strict=True))

    def select(self, aliases: Sequence[str]) -> Any:
        casts = [CASTS.get(kind.id, "") for kind in self._types]
        return self._data.project(", ".join(f"(#{position(x) + 1}){casts[position(x)]} AS {x}" for x in aliases))

    def collect(self, frame: Frame) -> Chunk:
        with _query_errors():
            return as_lists(frame.to_native())

    def orders(self, column: Column) -> Iterable[tuple[Label, ...]]:
        kind = self._types[self.columns.index(column)]
        # DuckDB makes an ENUM of any pandas categorical, ordered or not.
        return [order_of(dict(kind.children)["values"], ranked=False)] if kind.id == "enum" else []

    def chunks(self, aliases: Sequence[str], rows: int | None) -> Generator[Chunk]:
        # A relation streams only through Arrow, so its rows go through a file.
        with _query_errors(), Workspace() as space:
            path = space.new_file()
            try:
                self.select(aliases).write_parquet(str(path))
            except duckdb.PermissionException:
                yield from _fetched(self.select(aliases), rows)
                return
            spooled = f"read_parquet({space.path_literal(path)}, file_row_number = true, hive_partitioning = false)"
            yield from space.chunks(space.view(f"SELECT *, file_row_number AS rowid FROM {spooled}"), aliases, rows)


def _fetched(relation: Any, rows: int | None) -> Generator[Chunk]:
    """The rows as Python objects, which is slower, for a connection that may not write files."""
    rest = relation.iter_rows()
    kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
    while records := list(islice(rest, rows)):
        columns = zip(kinds.items(), zip(*records, strict=True), strict=True)
        yield {name: _in_own_precision(values, kind) for (name, kind), values in columns}


def _in_own_precision(values: Sequence[Any], kind: str) -> Any:
    """Python widens single precision, in which thresholds are compared."""
    if kind.startswith("FLOAT["):
        return [row if row is None else np.array(row, np.float32) for row in values]
    return np.array(values, np.float32) if kind == "FLOAT" else list(values)


@contextmanager
def _query_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if "RecordBatchReader" in str(error):
            raise InputError(
                "The DuckDB relation reads an Arrow stream, which gives its rows only once, and these are needed "
                "again. Make the relation from reader.read_all(), or store its rows in a table first."
            ) from error
        raise InputError(f"The DuckDB relation cannot be read. {str(error).splitlines()[0][:300]}") from error
